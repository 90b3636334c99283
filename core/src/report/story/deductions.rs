//! Describes the deductions by which the attacker derives a term, and the terms that it learns.

use std::ops::Range;

use cryptyc_ir::{Action, RunId, Sort, TermId};
use cryptyc_kernel::replay::Derivation;
use rustc_hash::{FxHashMap, FxHashSet};

use super::names::TraceNames;
use crate::lower::presentation::{Notation, OracleSyntax};
use crate::report::terms::TermPrinter;
use crate::report::wording::listed;

/// A longer list of terms ends in "more".
const MAX_LIST_LENGTH: usize = 8;

pub struct DeductionDescriber<'a> {
    names: &'a TraceNames<'a>,
    /// The number of the message that each output event of a participant sent.
    pub message_numbers: FxHashMap<usize, usize>,
    /// The index of each known term in the order of derivation.
    ranks: FxHashMap<TermId, usize>,
    /// For each run of an oracle, what the attacker supplied to it, with the index of the event.
    oracle_inputs: FxHashMap<RunId, Vec<(usize, TermId)>>,
    /// No term is explained twice.
    visited_terms: FxHashSet<TermId>,
    opened_containers: FxHashSet<TermId>,
}

/// A deduction, which may yield several terms at once.
#[derive(PartialEq, Eq)]
enum DeductionStep<'a> {
    Generate,
    Project { message_number: usize },
    Compute { key: Option<TermId> },
    Apply { destructor: &'a str, arguments: Vec<TermId> },
    Extract { container: TermId, keys: &'a [TermId] },
    Combine { operands: &'a [TermId] },
    Encrypt { key: TermId },
    Sign { key: TermId },
}

impl<'a> DeductionDescriber<'a> {
    pub fn new(names: &'a TraceNames<'a>) -> Self {
        let view = names.view;
        let ranks = view.execution.get_knowledge().list_known().iter().copied().zip(0..).collect();
        let mut oracle_inputs: FxHashMap<_, Vec<_>> = FxHashMap::default();
        // The input of a reveal is its handle, and taking it is a step of the story.
        let is_deduction = |&index: &usize| !view.is_participant_event(index) && !view.is_reveal_event(index);
        for index in (0..view.events.len()).filter(is_deduction) {
            let supplied = match view.get_action(index) {
                Action::Start { parameters } => &parameters[..],
                Action::Input { pattern, .. } => std::slice::from_ref(pattern),
                _ => continue,
            };
            let values = supplied.iter().map(|&term| (index, view.evaluate_term(index, term)));
            oracle_inputs.entry(view.events[index].run).or_default().extend(values);
        }
        let (message_numbers, visited_terms, opened_containers) = Default::default();
        Self { names, message_numbers, ranks, oracle_inputs, visited_terms, opened_containers }
    }

    /// The deductions that give the attacker `term`, except those that have been described already.
    pub fn describe_derivation(&mut self, term: TermId) -> Vec<String> {
        let terms = self.collect_dependencies(term);
        let mut steps: Vec<_> = terms.into_iter().filter_map(|term| Some((self.classify_term(term)?, term))).collect();
        // A step that needs no earlier one comes first, and the others keep the order in which they become possible.
        steps.sort_by_key(|(step, term)| match step {
            DeductionStep::Generate => (0, 0, 0),
            DeductionStep::Project { message_number } => (1, *message_number, self.ranks[term]),
            _ => (2, self.ranks[&self.find_enclosing_tuple(*term)], self.ranks[term]),
        });
        let describe_group = |group: &[(DeductionStep, TermId)]| {
            self.describe_step(&group[0].0, &group.iter().map(|&(_, term)| term).collect::<Vec<_>>())
        };
        steps.chunk_by(|(left, _), (right, _)| left == right).map(describe_group).collect()
    }

    fn find_derivation(&self, term: TermId) -> Option<&'a Derivation> {
        self.names.view.execution.get_knowledge().get_derivation(term).map(|(derivation, _)| derivation)
    }

    fn get_derivation(&self, term: TermId) -> &'a Derivation {
        self.find_derivation(term).expect("the kernel has derived the term")
    }

    /// The number of the message that is `term`, if the attacker learned it from the output of a participant.
    fn get_message_number(&self, term: TermId) -> Option<usize> {
        match self.get_derivation(term) {
            Derivation::Output(event_index) => self.message_numbers.get(event_index).copied(),
            _ => None,
        }
    }

    /// What the attacker supplied to the oracle whose output is the event at `output_index`.
    fn iter_oracle_inputs(&self, output_index: usize) -> impl Iterator<Item = TermId> {
        let inputs = self.oracle_inputs.get(&self.names.view.events[output_index].run).into_iter().flatten();
        inputs.filter(move |input| input.0 < output_index).map(|input| input.1)
    }

    /// The terms that the derivation of `goal` uses, with the fields of each tuple in place of the tuple.
    fn collect_dependencies(&mut self, goal: TermId) -> Vec<TermId> {
        let (terms, mut dependencies, mut pending) = (self.names.view.terms, vec![], vec![goal]);
        while let Some(term) = pending.pop() {
            if !self.visited_terms.insert(term) {
                continue;
            }
            if terms.is_tuple(term) {
                pending.extend(terms.get_arguments(term));
                continue;
            }
            dependencies.push(term);
            let enclosing = self.find_enclosing_tuple(term);
            match self.get_derivation(enclosing) {
                Derivation::Extracted { container, keys, .. } => {
                    // A container is opened once, so all of its new fields are described now.
                    if self.opened_containers.insert(*container) {
                        pending.extend(self.list_projected_fields(enclosing));
                    }
                    // The description of the extraction names the message that the container is a field of.
                    let is_intercepted = self.get_message_number(self.find_enclosing_tuple(*container)).is_some();
                    pending.extend(keys.iter().copied().chain((!is_intercepted).then_some(*container)));
                }
                Derivation::Rule { premises, .. } => pending.extend(premises.iter().copied()),
                Derivation::Combined(operands) => pending.extend(operands),
                Derivation::Composed | Derivation::Owned(_) | Derivation::Leaked => {
                    pending.extend(terms.get_arguments(term));
                }
                Derivation::Output(event_index) => pending.extend(self.iter_oracle_inputs(*event_index)),
                Derivation::Atom | Derivation::Projected(_) => {}
            }
        }
        dependencies
    }

    /// The terms other than tuples that the attacker first derived by projection from `tuple`.
    fn list_projected_fields(&self, tuple: TermId) -> Vec<TermId> {
        let (terms, mut fields, mut pending) = (self.names.view.terms, FxHashSet::default(), vec![tuple]);
        while let Some(term) = pending.pop() {
            let is_projected = |field| self.find_derivation(field) == Some(&Derivation::Projected(term));
            let arguments = terms.get_arguments(term).iter().copied();
            pending.extend(arguments.filter(|&field| is_projected(field) && fields.insert(field)));
        }
        fields.into_iter().filter(|&field| !terms.is_tuple(field)).collect()
    }

    /// The message or the body of a container from which `term` was projected, or else `term` itself.
    fn find_enclosing_tuple(&self, mut term: TermId) -> TermId {
        while let Derivation::Projected(tuple) = *self.get_derivation(term) {
            term = tuple;
        }
        term
    }

    /// The step that yields `term`, unless it is too simple to mention.
    fn classify_term(&self, term: TermId) -> Option<DeductionStep<'a>> {
        let (view, enclosing) = (self.names.view, self.find_enclosing_tuple(term));
        let arguments = view.terms.get_arguments(term);
        Some(match (self.get_derivation(enclosing), self.names.get_notation(term)) {
            (&Derivation::Output(event_index), _) => {
                match (self.get_message_number(enclosing), view.get_oracle(event_index)) {
                    (Some(message_number), _) => DeductionStep::Project { message_number },
                    (None, Some(OracleSyntax::Destructor { name, arguments })) => DeductionStep::Apply {
                        destructor: name,
                        arguments: arguments
                            .iter()
                            .map(|&argument| view.evaluate_term(event_index, argument))
                            .collect(),
                    },
                    (None, Some(OracleSyntax::Reveal { .. } | OracleSyntax::PublicKey)) => return None,
                    (None, None) => self.build_computation(self.iter_oracle_inputs(event_index)),
                }
            }
            (Derivation::Extracted { container, keys, .. }, _) => {
                DeductionStep::Extract { container: *container, keys }
            }
            (Derivation::Combined(operands), _) => DeductionStep::Combine { operands },
            _ if view.is_attacker_name(term) => DeductionStep::Generate,
            (_, Some(Notation::AsymmetricEncryption)) if view.terms.get_sort(arguments[1]) != Sort::PUBLIC_KEY => {
                DeductionStep::Sign { key: arguments[1] }
            }
            (_, Some(Notation::AsymmetricEncryption | Notation::SymmetricEncryption)) => {
                DeductionStep::Encrypt { key: arguments[1] }
            }
            (Derivation::Rule { premises, .. }, notation) if notation != Some(Notation::PublicKey) => {
                self.build_computation(premises.iter().copied())
            }
            (_, Some(Notation::KeyDerivation | Notation::KeyedHash | Notation::Xor)) => {
                self.build_computation(arguments.iter().copied())
            }
            _ => return None,
        })
    }

    fn build_computation(&self, mut operands: impl Iterator<Item = TermId>) -> DeductionStep<'a> {
        let is_secret_key = |&term: &TermId| {
            matches!(self.get_derivation(term), Derivation::Owned(_) | Derivation::Leaked) || self.is_revealed(term)
        };
        DeductionStep::Compute { key: operands.find(is_secret_key) }
    }

    /// Whether the attacker first has `term` as a revealed value, or as a field of one.
    fn is_revealed(&self, term: TermId) -> bool {
        let derivation = self.get_derivation(self.find_enclosing_tuple(term));
        matches!(derivation, &Derivation::Output(event_index) if self.names.view.is_reveal_event(event_index))
    }

    fn describe_step(&self, step: &DeductionStep, results: &[TermId]) -> String {
        let names = self.names;
        match *step {
            DeductionStep::Generate => format!("makes up {}", self.print_list(results)),
            DeductionStep::Project { message_number } => {
                format!("takes {} from message {message_number}", self.print_list(results))
            }
            DeductionStep::Compute { key: Some(key) } => {
                format!("computes {} with {}", self.print_list(results), self.describe_key(key))
            }
            DeductionStep::Compute { key: None } => {
                // An intermediate result is mentioned only if it is a Diffie-Hellman key or has a name.
                let operands: FxHashSet<_> =
                    results.iter().flat_map(|&term| names.view.terms.get_arguments(term)).collect();
                let is_mentioned = |&term: &TermId| {
                    !operands.contains(&term)
                        || names.get_notation(term) == Some(Notation::DiffieHellman)
                        || names.is_abbreviated(term)
                };
                let mentioned: Vec<_> = results.iter().copied().filter(is_mentioned).collect();
                format!("computes {}", self.print_list(&mentioned))
            }
            DeductionStep::Apply { destructor, ref arguments } => {
                let arguments: Vec<_> = arguments.iter().map(|&argument| self.describe_key(argument)).collect();
                format!("applies {destructor} to {}, and gets {}", listed(&arguments, "and"), self.print_list(results))
            }
            DeductionStep::Extract { container, keys: [] } => {
                let is_signature = names.get_notation(container) == Some(Notation::AsymmetricEncryption);
                let reason = if is_signature { ", which is only signed" } else { "" };
                format!("reads {} from {}{reason}", self.print_list(results), self.describe_container(container))
            }
            DeductionStep::Extract { container, keys } => {
                let keys: Vec<_> = keys.iter().map(|&key| self.describe_key(key)).collect();
                let (container, keys) = (self.describe_container(container), listed(&keys, "and"));
                format!("opens {container} with {keys}, and gets {}", self.print_list(results))
            }
            DeductionStep::Combine { operands } => {
                format!(
                    "xors {}{}, and gets {}",
                    self.print_list(operands),
                    self.describe_cancelled(operands),
                    self.print_list(results)
                )
            }
            DeductionStep::Encrypt { key } => {
                format!("encrypts {} under {}", self.print_bodies(results), self.describe_key(key))
            }
            DeductionStep::Sign { key } => {
                format!("signs {} with {}", self.print_bodies(results), self.describe_key(key))
            }
        }
    }

    /// A clause that lists the summands which occur in an even number of `operands`.
    fn describe_cancelled(&self, operands: &[TermId]) -> String {
        let terms = self.names.view.terms;
        let mut summands: Vec<_> = operands.iter().flat_map(|operand| terms.get_summands(operand)).copied().collect();
        summands.sort_unstable();
        let cancelled = summands.chunk_by(PartialEq::eq).filter(|copies| copies.len().is_multiple_of(2));
        match &cancelled.map(|copies| copies[0]).collect::<Vec<_>>()[..] {
            [] => String::new(),
            [only] => format!(", where {} cancels", self.names.print_term(*only)),
            several => format!(", where {} cancel", self.print_list(several)),
        }
    }

    fn describe_container(&self, container: TermId) -> String {
        let enclosing = self.find_enclosing_tuple(container);
        match self.get_message_number(enclosing) {
            Some(number) if enclosing == container => format!("message {number}"),
            Some(number) => format!("part of message {number}"),
            None => self.names.print_term(container),
        }
    }

    fn describe_key(&self, key: TermId) -> String {
        let text = self.names.print_term(key);
        match *self.get_derivation(key) {
            Derivation::Owned(host) if self.names.view.is_actor(host) => format!("the stolen key {text}"),
            Derivation::Owned(host) => format!("{}'s key {text}", self.names.print_term(host)),
            Derivation::Leaked => format!("the leaked key {text}"),
            _ if self.is_revealed(key) => format!("the revealed {text}"),
            _ => text,
        }
    }

    fn print_bodies(&self, ciphertexts: &[TermId]) -> String {
        let bodies: Vec<_> = ciphertexts.iter().map(|&term| self.names.view.terms.get_arguments(term)[0]).collect();
        self.print_list(&bodies)
    }

    fn print_list(&self, terms: &[TermId]) -> String {
        let mut items: Vec<_> = terms.iter().take(MAX_LIST_LENGTH).map(|&term| self.names.print_term(term)).collect();
        items.extend((terms.len() > MAX_LIST_LENGTH).then(|| "more".into()));
        listed(&items, "and")
    }
}

/// What the attacker derives before any participant sends a message.
pub fn list_initial_knowledge(names: &TraceNames) -> Vec<String> {
    list_learned_before_next_output(names, 0)
}

/// What the attacker derives after `event_count` events, and before the next message, the next revealed value or the
/// leak. In between, only its own deductions add to what it knows.
pub fn list_learned_before_next_output(names: &TraceNames, event_count: usize) -> Vec<String> {
    let (view, leak_index) = (names.view, get_leak_index(names));
    let is_output = |&index: &usize| {
        matches!(view.get_action(index), Action::Output { .. })
            && (view.get_message(index).is_some() || view.is_reveal_event(index))
    };
    let end = (event_count..leak_index).find(is_output).unwrap_or(leak_index) + 1;
    list_learned(names, event_count.min(end)..end)
}

pub fn list_learned_after_leak(names: &TraceNames) -> Vec<String> {
    list_learned(names, get_leak_index(names) + 1..usize::MAX)
}

/// The number of events that precede the leak.
fn get_leak_index(names: &TraceNames) -> usize {
    names.view.execution.get_trace().leak_index.unwrap_or(names.view.events.len())
}

/// The terms that the attacker derives within `times`, except tuples and what anyone can compose.
fn list_learned(names: &TraceNames, times: Range<usize>) -> Vec<String> {
    let (view, knowledge) = (names.view, names.view.execution.get_knowledge());
    let count_before = |time| {
        knowledge
            .list_known()
            .partition_point(|&term| knowledge.get_derivation(term).is_some_and(|entry| entry.1 < time))
    };
    let is_notable = |&term: &TermId| match knowledge.get_derivation(term).map(|entry| entry.0) {
        _ if view.terms.is_tuple(term) || names.split_handle(term).is_some() => false,
        Some(&Derivation::Output(index)) => !matches!(view.get_oracle(index), Some(OracleSyntax::PublicKey)),
        Some(Derivation::Atom) => view.is_attacker_name(term),
        Some(Derivation::Composed) => names.get_notation(term) == Some(Notation::KeyDerivation),
        Some(Derivation::Rule { .. }) => names.get_notation(term) != Some(Notation::PublicKey),
        _ => true,
    };
    let learned = &knowledge.list_known()[count_before(times.start)..count_before(times.end)];
    learned.iter().copied().filter(is_notable).map(|term| names.print_term(term)).collect()
}
