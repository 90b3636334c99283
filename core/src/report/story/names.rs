//! Short names for the hosts, fresh names and long terms of one execution.
//!
//! None can be mistaken for a name of the file: it contains a `#` or a `-`, or is checked against `ReservedNames`.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;

use cryptyc_ir::{Head, Protocol, RunId, Sort, TermId, Terms};
use cryptyc_kernel::replay::Derivation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Definition;
use super::view::TraceView;
use crate::lower::presentation::{Abbreviation, Notation, Presentation};
use crate::report::terms::TermPrinter;

const HONEST_HOST_NAMES: [&str; 12] =
    ["Alice", "Bob", "Carol", "Dave", "Frank", "Grace", "Heidi", "Ivan", "Judy", "Sam", "Trent", "Victor"];
const COMPROMISED_HOST_NAMES: [&str; 4] = ["Eve", "Mallory", "Oscar", "Trudy"];

/// A term with more characters than this is printed by the name that the file gives it.
const MAX_INLINE_LENGTH: usize = 22;
/// A use of a named term with more characters than this gets a name of its own.
const MAX_CALL_LENGTH: usize = 50;

/// A named term and its arguments.
type Call<'a> = (&'a str, Vec<TermId>);

/// Names that the file uses for something of its own.
pub struct ReservedNames<'p> {
    /// Among the conventional names of hosts.
    hosts: FxHashSet<&'static str>,
    /// An abbreviation may share its name with one of these.
    tags: FxHashSet<&'p str>,
}

impl<'p> ReservedNames<'p> {
    pub fn new(protocol: &Protocol, presentation: &'p Presentation) -> Self {
        let Presentation { symbols, variables, roles, labels, .. } = presentation;
        let names = (symbols.iter().flat_map(|symbol| symbol.public_key_name.iter().chain([&symbol.name])))
            .chain(variables)
            .chain(roles.iter().flat_map(|role| role.abbreviations.iter().map(|it| &it.name).chain([&role.name])))
            .chain(labels.iter().flatten().flatten());
        let find_host_name =
            |name: &String| HONEST_HOST_NAMES.into_iter().chain(COMPROMISED_HOST_NAMES).find(|host| host == name);
        let tags = symbols.iter().zip(&protocol.signature.symbols).filter(|(_, symbol)| symbol.sort == Sort::TUPLE);
        Self {
            hosts: names.filter_map(find_host_name).collect(),
            tags: tags.map(|(syntax, _)| syntax.name.as_str()).collect(),
        }
    }
}

pub struct TraceNames<'a> {
    pub view: &'a TraceView<'a>,
    /// The names of hosts and of fresh names, and the numerals of integers.
    atoms: FxHashMap<TermId, String>,
    abbreviations: FxHashMap<TermId, String>,
    calls: FxHashMap<TermId, Call<'a>>,
    used_names: FxHashSet<String>,
    /// The abbreviations that have been printed, and so belong in the legend.
    printed_abbreviations: RefCell<BTreeSet<TermId>>,
}

impl<'a> TraceNames<'a> {
    pub fn new(view: &'a TraceView<'a>, reserved: &ReservedNames) -> Self {
        let used_names = reserved.hosts.iter().map(|&name| name.to_owned()).collect();
        let (abbreviations, calls, printed_abbreviations) = Default::default();
        let atoms = FxHashMap::with_capacity_and_hasher(14, Default::default());
        let mut names = Self { view, atoms, abbreviations, calls, used_names, printed_abbreviations };
        names.name_hosts();
        names.name_fresh_values();
        names.abbreviate_terms(reserved);
        names.printed_abbreviations.take();
        names
    }

    pub fn is_abbreviated(&self, term: TermId) -> bool {
        self.abbreviations.contains_key(&term) || self.calls.contains_key(&term)
    }

    pub fn print_actor(&self, run: RunId) -> String {
        self.view.runs[run].actor.map(|actor| self.print_term(actor)).unwrap_or_default()
    }

    /// The definitions of the abbreviations that have been printed, each after those that it uses.
    pub fn into_legend(self) -> Vec<Definition> {
        let mut legend = vec![];
        // A definition prints only terms that come earlier in the table, so each is visited once.
        while let Some(term) = { self.printed_abbreviations.borrow_mut().pop_last() } {
            legend.push(Definition { name: self.abbreviations[&term].clone(), term: self.print_definition(term) });
        }
        legend.reverse();
        legend
    }

    /// Actors are named first, but for those of runs with no message. A host gets the name with the initial of its variable if that is unused.
    fn name_hosts(&mut self) {
        let view = self.view;
        let is_unnamed_host = |term| matches!(view.terms.get_head(term), Head::Atom(_)) && view.is_host(term);
        let mut bindings: Vec<_> = view.iter_bindings().filter(|(_, binding)| is_unnamed_host(binding.value)).collect();
        bindings.sort_by_key(|&(run, binding)| {
            let role = &view.protocol.roles[view.get_role(run)];
            (!view.runs[run].has_message, role.actor != Some(binding.variable), role.is_server)
        });
        let by_initial = bindings.iter().map(|(_, binding)| (binding.value, Some(binding.name)));
        let bound_hosts = bindings.iter().map(|(_, binding)| binding.value);
        let in_order = bound_hosts.chain(view.terms.iter().filter(|&term| is_unnamed_host(term)));
        for (host, variable) in by_initial.chain(in_order.map(|host| (host, None))) {
            if self.atoms.contains_key(&host) {
                continue;
            }
            // Under key-compromise impersonation, the compromised actor follows the protocol.
            let is_attacker = view.is_compromised(host) && !view.is_actor(host);
            let candidates = if is_attacker { &COMPROMISED_HOST_NAMES[..] } else { &HONEST_HOST_NAMES };
            let mut unused = candidates.iter().copied().filter(|&name| !self.used_names.contains(name));
            let name = match variable {
                Some(variable) => unused.find(|name| variable.eq_ignore_ascii_case(&name[..1])).map(String::from),
                None => Some(unused.next().map_or_else(|| format!("host-{}", self.atoms.len() + 1), String::from)),
            };
            if let Some(name) = name {
                self.used_names.insert(name.clone());
                self.atoms.insert(host, name);
            }
        }
    }

    /// A name that no run generated is named after the first variable that is bound to it.
    fn name_fresh_values(&mut self) {
        let (view, mut first_variables) = (self.view, FxHashMap::default());
        for (_, binding) in view.iter_bindings().filter(|(_, binding)| !binding.is_wildcard()) {
            let private_key = self.get_private_key(binding.value);
            let (value, name) = private_key.map_or((binding.value, binding.name), |key| (key, "key"));
            first_variables.entry(value).or_insert(name);
        }
        let prefix = if view.has_attacker { "fake" } else { "some" };
        for term in view.terms.iter() {
            let name = match view.terms.get_head(term) {
                Head::Atom(_)
                    if let Some(integer) = view.execution.get_trace().get_integer(&view.protocol.signature, term) =>
                {
                    self.atoms.insert(term, integer.to_string());
                    continue;
                }
                Head::Name(variable, run) => {
                    let number = view.runs.get(RunId::from_raw(run)).map_or(0, |run| run.number);
                    format!("{}#{number}", view.presentation.get_variable_name(variable))
                }
                _ if view.is_attacker_name(term) => {
                    format!("{prefix}-{}", first_variables.get(&term).unwrap_or(&"value"))
                }
                _ => continue,
            };
            let name = self.reserve_unique_name(name);
            self.atoms.insert(term, name);
        }
    }

    fn abbreviate_terms(&mut self, reserved: &ReservedNames) {
        let (view, mut candidates) = (self.view, vec![]);
        for run in view.iter_honest_runs() {
            for abbreviation in &view.presentation.roles[view.get_role(run)].abbreviations {
                if view.runs[run].last_step.is_some_and(|last| view.protocol.dominates(abbreviation.scope, last)) {
                    let value = view.execution.get_value(run, abbreviation.term);
                    candidates.extend(value.map(|term| (term, run, abbreviation)));
                }
            }
        }
        // Subterms come first, since their names shorten the whole. A `let` precedes the named term that it is set to.
        candidates.sort_by_key(|&(term, _, abbreviation)| (term, !abbreviation.arguments.is_empty()));
        let (mut first_values, mut ambiguous_names) = (FxHashMap::default(), FxHashSet::default());
        for &(term, _, Abbreviation { name, .. }) in &candidates {
            if *first_values.entry(name).or_insert(term) != term || reserved.tags.contains(name.as_str()) {
                ambiguous_names.insert(name);
            }
        }
        for (term, run, abbreviation) in candidates {
            if !self.is_key_or_name(term) && self.get_name(term).is_none() {
                self.abbreviate_term(term, run, abbreviation, ambiguous_names.contains(&abbreviation.name));
            }
        }
    }

    /// Whether `term` is a declared constant or key, a fresh name, or the public key of one of those.
    fn is_key_or_name(&self, term: TermId) -> bool {
        let term = self.get_private_key(term).unwrap_or(term);
        let is_declared = self.get_notation(term) == Some(Notation::Function) && !self.view.terms.is_tuple(term);
        is_declared || matches!(self.view.terms.get_head(term), Head::Name(..))
    }

    fn abbreviate_term(&mut self, term: TermId, run: RunId, abbreviation: &'a Abbreviation, is_ambiguous: bool) {
        let (Abbreviation { name, arguments, .. }, length) =
            (abbreviation, self.print_definition(term).chars().count());
        if length <= MAX_INLINE_LENGTH {
            return;
        }
        if !arguments.is_empty() {
            let evaluate = |argument: &Option<TermId>| {
                self.view.execution.get_value(run, (*argument)?).filter(|&value| value < term)
            };
            let call = arguments.iter().map(evaluate).collect::<Option<Vec<_>>>().map(|values| (name.as_str(), values));
            if let Some(call) = call.filter(|call| self.print_call(call).chars().count() < length.min(MAX_CALL_LENGTH))
            {
                self.calls.insert(term, call);
                return;
            }
            if length <= MAX_CALL_LENGTH {
                return;
            }
        }
        let needs_number = !arguments.is_empty() || is_ambiguous;
        let name = if needs_number { format!("{name}#{}", self.view.runs[run].number) } else { name.clone() };
        let name = self.reserve_unique_name(name);
        self.abbreviations.insert(term, name);
    }

    fn print_call(&self, (name, arguments): &Call) -> String {
        let arguments: Vec<_> = arguments.iter().map(|&argument| self.print_term(argument)).collect();
        [name, "(", &arguments.join(", "), ")"].concat()
    }

    /// Returns `name`, with a numeric suffix if it is already used.
    fn reserve_unique_name(&mut self, name: String) -> String {
        let is_unused = |name: &String| !self.used_names.contains(name);
        let name = if is_unused(&name) {
            name
        } else {
            // Continuing from the number of names keeps the time linear, and the first suffixes short.
            let suffixes = (2..10).chain(self.used_names.len()..);
            suffixes.map(|suffix| format!("{name}-{suffix}")).find(is_unused).unwrap_or_default()
        };
        self.used_names.insert(name.clone());
        name
    }
}

impl TermPrinter for TraceNames<'_> {
    fn get_presentation(&self) -> &Presentation {
        self.view.presentation
    }

    fn get_terms(&self) -> &Terms {
        self.view.terms
    }

    /// The exponent from which the attacker computes the key.
    fn get_preferred_exponent(&self, term: TermId) -> Option<TermId> {
        match self.view.execution.get_knowledge().get_derivation(term)? {
            (Derivation::Rule { premises, .. }, _) => premises.first().copied(),
            _ => None,
        }
    }

    fn get_name(&self, term: TermId) -> Option<Cow<'_, str>> {
        let get_abbreviation =
            || self.abbreviations.get(&term).inspect(|_| _ = self.printed_abbreviations.borrow_mut().insert(term));
        let name = self.atoms.get(&term).or_else(get_abbreviation).map(Cow::from);
        name.or_else(|| Some(self.print_call(self.calls.get(&term)?).into()))
    }
}
