//! Prints the terms and runs of a symbolic case.
//!
//! A value of the goal's own run has its name in the source text. A value of the second run is `name#2`, and so on.

use std::borrow::Cow;

use cryptyc_ir::{
    Action, Case, Event, EventScope, Head, Linear, Premise, RoleKind, RunId, Sort, StepId, TermId, Terms,
};
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::ProofRenderer;
use super::state::print_sum;
use crate::diagnostic::listed;
use crate::lower::presentation::{EventKind, OracleSyntax, Presentation, WILDCARD};
use crate::lower::state_syntax::RecordSyntax;
use crate::prove::outline::Statement;
use crate::report::terms::TermPrinter;

/// The most items that one sentence lists.
const MAX_LISTED_ITEMS: usize = 8;

pub(super) struct CasePrinter<'a> {
    pub renderer: &'a ProofRenderer<'a>,
    case: &'a Case,
    /// The terms of `case`, followed by the other instances of its roles' terms.
    terms: Terms,
    /// For each run, the value of each term of its role whose variables have one.
    values: IndexVec<RunId, IndexVec<TermId, Option<TermId>>>,
    names: FxHashMap<TermId, String>,
    /// For each run, its number among the runs of participants, counted from 1. The run of the goal is always 1.
    run_numbers: IndexVec<RunId, usize>,
}

impl TermPrinter for CasePrinter<'_> {
    fn get_presentation(&self) -> &Presentation {
        &self.renderer.presentation
    }

    fn get_terms(&self) -> &Terms {
        &self.terms
    }

    fn get_name(&self, term: TermId) -> Option<Cow<'_, str>> {
        match (self.names.get(&term), self.terms.get_head(term)) {
            (Some(name), _) => Some(name.into()),
            (None, Head::Name(name, run)) => {
                Some(self.qualify_name(self.get_presentation().get_variable_name(name), RunId::from_raw(run)).into())
            }
            (None, _) => None,
        }
    }
}

/// Joins `items` with "and", and counts those beyond `MAX_LISTED_ITEMS` without printing them.
pub(super) fn list_items<T>(items: &[T], print: impl Fn(&T) -> String) -> String {
    let mut texts: Vec<_> = items.iter().take(MAX_LISTED_ITEMS).map(print).collect();
    texts.extend((items.len() > MAX_LISTED_ITEMS).then(|| format!("{} more", items.len() - MAX_LISTED_ITEMS)));
    listed(&texts, "and")
}

impl<'a> CasePrinter<'a> {
    pub fn new(renderer: &'a ProofRenderer<'a>, case: &'a Case) -> Self {
        Self::with_premises(renderer, case, &[])
    }

    pub fn for_statement(renderer: &'a ProofRenderer<'a>, statement: &'a Statement) -> Self {
        Self::with_premises(renderer, &statement.case, &statement.premises)
    }

    fn with_premises(renderer: &'a ProofRenderer<'a>, case: &'a Case, premises: &[Premise]) -> Self {
        let (values, names) = Default::default();
        let run_numbers = case.trace.runs.iter_enumerated().scan(0, |count, (id, run)| {
            *count += usize::from(id == 0 || renderer.presentation.roles[run.role].oracle.is_none());
            Some(*count)
        });
        let run_numbers = run_numbers.collect();
        let mut printer = Self { renderer, case, terms: case.trace.terms.clone(), values, names, run_numbers };
        for run in case.trace.runs.indices() {
            printer.instantiate_role(run);
            printer.name_variables(run);
        }
        printer.name_state_values(premises);
        printer.name_rule_variables();
        let anonymous = case
            .trace
            .terms
            .iter()
            .filter(|&term| printer.terms.is_variable(term) && !printer.names.contains_key(&term));
        let anonymous: Vec<_> = anonymous.zip(1..).map(|(term, number)| (term, format!("_{number}"))).collect();
        printer.names.extend(anonymous);
        printer.name_abbreviations();
        printer
    }

    fn qualify_name(&self, name: &str, run: RunId) -> String {
        if run == 0 { name.to_owned() } else { format!("{name}#{}", self.run_numbers[run]) }
    }

    /// What the attacker does with `run`, if that is a run of an oracle.
    pub fn get_oracle(&self, run: RunId) -> Option<&'a OracleSyntax> {
        self.renderer.presentation.roles[self.case.trace.runs[run].role].oracle.as_ref()
    }

    fn instantiate_role(&mut self, id: RunId) {
        let (protocol, run) = (&self.renderer.lowered.protocol, &self.case.trace.runs[id]);
        let role_terms = &protocol.roles[run.role].terms;
        let mut values: IndexVec<TermId, _> = oxc_index::index_vec![None; role_terms.len()];
        run.values.iter().for_each(|&(variable, value)| values[variable] = Some(value));
        for term in role_terms.iter() {
            match role_terms.view(term) {
                (Head::Name(name, _), _) => values[term] = Some(self.terms.add_name(name, id.raw())),
                (Head::Symbol(symbol), arguments) => {
                    let arguments: Option<Vec<_>> = arguments.iter().map(|&argument| values[argument]).collect();
                    values[term] = arguments.map(|arguments| self.terms.apply(&protocol.signature, symbol, &arguments));
                }
                (Head::Variable(..) | Head::Atom(_), _) => {}
            }
        }
        self.values.push(values);
    }

    /// The variables of `run` that the source text names, each with its value.
    fn iter_bindings(&self, run: RunId) -> impl Iterator<Item = (&'a str, TermId)> + use<'a> {
        let (renderer, run) = (self.renderer, &self.case.trace.runs[run]);
        let bindings = run.values.iter().filter_map(move |&(variable, value)| {
            let Head::Variable(variable, _) = renderer.lowered.protocol.roles[run.role].terms.get_head(variable) else {
                return None;
            };
            Some((renderer.presentation.get_variable_name(variable), value))
        });
        bindings.filter(|&(name, _)| name != WILDCARD)
    }

    fn name_variables(&mut self, run: RunId) {
        let is_named = run == 0 || self.get_oracle(run).is_none();
        for (name, value) in self.iter_bindings(run).filter(|_| is_named) {
            let is_foreign_name = matches!(self.terms.get_head(value), Head::Name(_, creator) if creator != 0);
            if self.terms.is_variable(value) || (run == 0 && is_foreign_name) {
                let name = self.qualify_name(name, run);
                self.names.entry(value).or_insert(name);
            }
        }
    }

    /// Names what a run reads after its cell, and what it computes after its sum. An earlier value is `old_counter`.
    fn name_state_values(&mut self, premises: &[Premise]) {
        let (renderer, mut counts) = (self.renderer, FxHashMap::<String, usize>::default());
        let (protocol, cell_reads) = (&renderer.lowered.protocol, &renderer.presentation.state.cell_reads);
        let mut add_name = |printer: &mut Self, value: TermId, name: String| {
            if printer.terms.is_variable(value) && !printer.names.contains_key(&value) {
                let name = match *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(0) {
                    prime_count @ ..4 => name + &"'".repeat(prime_count),
                    number => format!("{name}'{number}"),
                };
                printer.names.insert(value, name);
            }
        };
        let mut events = self.case.trace.events.clone();
        events.sort_by_key(|event| (event.run, event.step));
        for Event { run, step } in events {
            let get_values = |terms: &[TermId]| terms.iter().map(|&term| self.values[run][term]).collect::<Vec<_>>();
            let list_locations = |load: StepId| {
                let record = protocol.steps[load].action.get_record().and_then(|record| self.get_value(run, record));
                let locations = record.map(|record| self.print_locations(record)).unwrap_or_default();
                locations.iter().map(|location| self.qualify_name(location, run)).collect()
            };
            let (values, names): (_, Vec<String>) = match protocol.steps[step].action {
                Action::Now { variable } => (get_values(&[variable]), vec![self.qualify_name("now", run)]),
                Action::Join { ref binders, .. } if let Some(&load) = cell_reads.get(&step) => {
                    (get_values(binders), list_locations(load))
                }
                Action::Load { pattern, .. } => (
                    get_values(protocol.get_role(step).terms.get_arguments(pattern).get(2..).unwrap_or_default()),
                    list_locations(step),
                ),
                Action::Compute { variable, ref value } => {
                    let sum = value.substitute(|term| self.get_value(run, term).map(Linear::from_variable));
                    (get_values(&[variable]), Vec::from_iter(sum.map(|sum| print_sum(self, &sum))))
                }
                Action::Xor { variable, ref operands } => {
                    let operands: Option<Vec<_>> =
                        get_values(operands).into_iter().map(|it| Some(self.print_term(it?))).collect();
                    (get_values(&[variable]), Vec::from_iter(operands.map(|it| format!("xor({})", it.join(", ")))))
                }
                _ => continue,
            };
            for (value, name) in values.into_iter().zip(names) {
                value.into_iter().for_each(|value| add_name(self, value, name.clone()));
            }
        }
        for premise in premises {
            if let &Premise::HasRecord(record) = premise
                && let Some(RecordSyntax::Cells { names, .. } | RecordSyntax::Pass { names, .. }) =
                    self.get_record_syntax(record).cloned()
            {
                let values = self.terms.get_arguments(record)[2..].to_vec();
                values.into_iter().zip(names).for_each(|(value, name)| add_name(self, value, format!("old_{name}")));
            }
        }
    }

    /// Names the values that only a rewrite rule names: `_coins` for its variable `coins`, and then `_coins2`.
    fn name_rule_variables(&mut self) {
        let (renderer, mut counts) = (self.renderer, FxHashMap::<_, usize>::default());
        for (id, run) in self.case.trace.runs.iter_enumerated() {
            let hints = renderer.presentation.roles[run.role].rule_variables.iter();
            let hints: Vec<_> =
                hints.filter_map(|(term, name)| Some((name.as_str(), self.values[id][*term]?))).collect();
            for (name, value) in hints.into_iter().chain(self.iter_bindings(id)) {
                if self.terms.is_variable(value) && !self.names.contains_key(&value) {
                    let count = *counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
                    self.names.insert(value, if count == 1 { format!("_{name}") } else { format!("_{name}{count}") });
                }
            }
        }
    }

    /// Names the compound terms that a `let` or a key parameter of the goal's run stands for.
    fn name_abbreviations(&mut self) {
        let (Some(root), Some(values)) = (self.case.trace.runs.first(), self.values.first()) else { return };
        let events = self.case.trace.events.iter().filter(|event| event.run == 0);
        let executed: rustc_hash::FxHashSet<_> = events.map(|event| event.step).collect();
        for abbreviation in &self.renderer.presentation.roles[root.role].abbreviations {
            if let Some(value) = values[abbreviation.term]
                && abbreviation.arguments.is_empty()
                && executed.contains(&abbreviation.scope)
                && !self.terms.get_arguments(value).is_empty()
            {
                self.names.entry(value).or_insert_with(|| abbreviation.name.clone());
            }
        }
    }

    /// The value in `run` of `term`, which is a term of its role.
    pub fn get_value(&self, run: RunId, term: TermId) -> Option<TermId> {
        self.values[run][term]
    }

    pub fn quote_term(&self, term: TermId) -> String {
        format!("`{}`", self.print_term(term))
    }

    /// Such as "a run of `Responder` at `b`".
    pub fn describe_role(&self, run: RunId) -> String {
        let role = self.case.trace.runs[run].role;
        let (declaration, name) =
            (&self.renderer.lowered.protocol.roles[role], &self.renderer.presentation.roles[role].name);
        match declaration.actor.and_then(|actor| self.get_value(run, actor)) {
            _ if !declaration.kind.is_honest() => "the attacker".to_owned(),
            Some(actor) => format!("a run of `{name}` at {}", self.quote_term(actor)),
            None => format!("a run of `{name}`"),
        }
    }

    /// Such as "run 2 (`Responder`)".
    pub fn describe_run(&self, run: RunId) -> String {
        let role = self.case.trace.runs[run].role;
        match self.renderer.lowered.protocol.roles[role].kind {
            RoleKind::Continuation => {
                format!("run {} (`{}`, continued)", self.run_numbers[run], self.renderer.presentation.roles[role].name)
            }
            RoleKind::Participant => {
                format!("run {} (`{}`)", self.run_numbers[run], self.renderer.presentation.roles[role].name)
            }
            RoleKind::Oracle | RoleKind::Reveal | RoleKind::Observer => "the attacker".to_owned(),
        }
    }

    /// Such as "applies `unblind` to `x` and `r`", if `run` is a run of an oracle. The subject is the attacker.
    pub fn describe_oracle_call(&self, run: RunId) -> Option<String> {
        let quote = |&term: &TermId| self.get_value(run, term).map_or_else(|| "`_`".into(), |it| self.quote_term(it));
        Some(match self.get_oracle(run)? {
            OracleSyntax::Destructor { name, arguments } => {
                format!("applies `{name}` to {}", list_items(arguments, quote))
            }
            OracleSyntax::Reveal { handle, .. } => {
                let (name, values, value) = self.split_handle(self.get_value(run, *handle)?)?;
                format!("takes {} from the reveal `{}`", self.quote_term(value), self.print_label(name, values))
            }
            OracleSyntax::PublicKey => "looks up a public key".into(),
        })
    }

    /// Such as " with `a#2` = `b`", for the variables of `run` that the case constrains. Empty if there are none.
    pub fn describe_bindings(&self, run: RunId) -> String {
        let has_own_name = |name, value| self.names.get(&value) == Some(&self.qualify_name(name, run));
        let bindings = self
            .iter_bindings(run)
            .filter(|&(name, value)| !self.terms.is_variable(value) || !has_own_name(name, value));
        let bindings: Vec<_> = bindings.collect();
        let print = |&(name, value): &(&'a str, TermId)| match self.terms.get_head(value) {
            Head::Name(_, creator) if has_own_name(name, value) => {
                format!("`{name}` generated by run {}", self.run_numbers[RunId::from_raw(creator)])
            }
            _ => format!("`{}` = {}", self.qualify_name(name, run), self.quote_term(value)),
        };
        if bindings.is_empty() { String::new() } else { format!(" with {}", list_items(&bindings, print)) }
    }

    /// The last step that `run` has executed.
    pub fn find_last_step(&self, run: RunId) -> Option<StepId> {
        self.case.trace.events.iter().filter(|event| event.run == run).map(|event| event.step).max()
    }

    /// The variables of the case that stand for compromised hosts.
    pub fn list_compromised_hosts(&self) -> Vec<TermId> {
        let terms = &self.case.trace.terms;
        terms.iter().filter(|&term| terms.get_sort(term) == Sort::COMPROMISED_HOST).collect()
    }

    pub fn describe_premise(&self, premise: &Premise) -> String {
        match *premise {
            Premise::HasRecord(_) | Premise::Linear(_) | Premise::NotSubterm(..) | Premise::NotExecuted { .. } => {
                self.describe_state_premise(premise, false).unwrap_or_default()
            }
            Premise::HasSort(term, sort) => format!("{} {}", self.quote_term(term), describe_sort(sort)),
            Premise::Known(term) => format!("the attacker learns {}", self.quote_term(term)),
            Premise::Unknown(term) => format!("the attacker does not yet know {}", self.quote_term(term)),
            Premise::Leaks(term) => {
                format!("the attacker first learns a part of {} through this run", self.quote_term(term))
            }
            Premise::NoEvent { .. } | Premise::HasEvent(_) => {
                self.describe_event_premise(premise, Some).unwrap_or_default()
            }
        }
    }

    /// Describes `premise` if it is about events. `evaluate` leads from its terms to those of the case.
    pub fn describe_event_premise(
        &self,
        premise: &Premise,
        evaluate: impl Fn(TermId) -> Option<TermId>,
    ) -> Option<String> {
        let (label, scope, keyword) = match premise {
            Premise::HasEvent(label) => {
                return Some(format!("`begin {}` has happened", self.print_label_pattern(label, evaluate)));
            }
            Premise::NoEvent { label, scope, only_repeatable } => {
                (label, scope, if *only_repeatable { "begin!" } else { "begin" })
            }
            _ => return None,
        };
        let text = self.print_label_pattern(label, &evaluate);
        Some(match (self.get_presentation().event_kinds[label.name], scope) {
            (EventKind::Begin, _) => format!("no `{keyword} {text}` has happened"),
            (EventKind::Reveal, EventScope::BeforeStep) => format!("`{text}` is not revealed earlier"),
            (EventKind::Reveal, EventScope::Execution) => format!("`{text}` is never revealed"),
            (EventKind::TakenValue, _) => {
                format!("{} itself is never revealed", self.quote_term(evaluate(label.iter_terms().next()?)?))
            }
        })
    }
}

fn describe_sort(sort: Sort) -> String {
    const CLASSES: [(Sort, &str); 8] = [
        (Sort::HONEST_HOST, "an honest host"),
        (Sort::COMPROMISED_HOST, "a compromised host"),
        (Sort::PUBLIC_CONSTANT, "a public constant"),
        (Sort::NAME, "a fresh name"),
        (Sort::PUBLIC_KEY, "a public key"),
        (Sort::TUPLE, "a tuple"),
        (Sort::INTEGER, "an integer"),
        (Sort::OPAQUE, "a ciphertext, hash or long-term key"),
    ];
    let list_classes =
        |sort: Sort| Vec::from_iter(CLASSES.iter().filter(|class| sort.intersects(class.0)).map(|class| class.1));
    match (list_classes(sort), list_classes(!sort)) {
        (_, excluded) if excluded.is_empty() => "is any term".to_owned(),
        (included, excluded) if excluded.len() < included.len() => format!("is not {}", listed(&excluded, "or")),
        (included, _) => format!("is {}", listed(&included, "or")),
    }
}
