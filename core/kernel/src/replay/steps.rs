//! Executes the steps of a trace. Whether the attacker can supply the inputs is not checked here, and nor is state.

use cryptyc_ir::{Action, Head, Premise, Protocol, RunId, Signature, StepId, TermId, Terms, Trace};
use oxc_index::{IndexVec, index_vec};
use smallvec::SmallVec;

use super::ReplayError;

/// Returns the value of each term that a run has bound or used.
pub(super) fn execute_steps(
    protocol: &Protocol,
    trace: &mut Trace,
) -> Result<IndexVec<RunId, Vec<Option<TermId>>>, ReplayError> {
    let Trace { terms, runs, events, leak_index, .. } = trace;
    let mut values = IndexVec::with_capacity(runs.len());
    for (id, run) in runs.iter_enumerated() {
        let role = &protocol.roles.get(run.role).ok_or(ReplayError::InvalidRun(id))?.terms;
        let mut row = vec![None; role.len()];
        for &(variable, value) in &run.values {
            let is_valid = role.contains(variable) && role.is_variable(variable) && terms.contains(value);
            if !is_valid || !terms.get_sort(value).is_subset_of(role.get_sort(variable)) {
                return Err(ReplayError::InvalidRun(id));
            }
            row[variable.index()] = Some(value);
        }
        values.push(row);
    }
    let mut last_steps: IndexVec<RunId, Option<StepId>> = index_vec![None; runs.len()];
    for (index, event) in events.iter().enumerate() {
        let out_of_order = ReplayError::OutOfOrder(index);
        let (step, run) = protocol.steps.get(event.step).zip(runs.get(event.run)).ok_or(out_of_order)?;
        let role = &protocol.roles[run.role];
        let is_next = match last_steps[event.run].replace(event.step) {
            Some(last) => protocol.get_predecessors(event.step).contains(&last),
            None => event.step == role.start,
        };
        if !is_next || (role.kind.is_honest() && leak_index.is_some_and(|leak| leak <= index)) {
            return Err(out_of_order);
        }
        let mut evaluator = Evaluator {
            signature: &protocol.signature,
            role: &role.terms,
            run: event.run,
            values: &mut values[event.run],
            terms,
        };
        if let Some(actor) = role.actor.filter(|_| event.step == role.start) {
            evaluator.evaluate(actor).ok_or(out_of_order)?;
        }
        if !evaluator.execute(protocol, &step.action).ok_or(out_of_order)? {
            return Err(ReplayError::FailedTest(index));
        }
    }
    last_steps.position(Option::is_none).map_or(Ok(values), |run| Err(ReplayError::InvalidRun(run)))
}

pub(super) struct Evaluator<'a> {
    pub signature: &'a Signature,
    pub role: &'a Terms,
    pub run: RunId,
    pub values: &'a mut [Option<TermId>],
    pub terms: &'a mut Terms,
}

impl Evaluator<'_> {
    /// Evaluates the terms of `action`, and returns whether its test passes. `None` if a variable has no value.
    fn execute(&mut self, protocol: &Protocol, action: &Action) -> Option<bool> {
        match action {
            Action::Start { parameters: terms } | Action::Join { binders: terms, .. } => {
                self.evaluate_all(terms).map(drop)?
            }
            Action::Connect { host: term, .. }
            | Action::New { name: term }
            | Action::Output { message: term, .. }
            | Action::Input { pattern: term, .. }
            | Action::Store { record: term }
            | Action::Load { pattern: term, .. }
            | Action::Now { variable: term } => {
                self.evaluate(*term)?;
            }
            Action::Match { value, pattern, .. } => return Some(self.evaluate(*value)? == self.evaluate(*pattern)?),
            Action::Mismatch { value, pattern, binders } => {
                let value = self.evaluate(*value)?;
                return Some(!self.match_pattern(*pattern, binders, value));
            }
            Action::Xor { variable, operands } => {
                let operands = self.evaluate_all(operands)?;
                return Some(
                    self.evaluate(*variable)? == self.terms.apply(self.signature, self.signature.xor?, &operands),
                );
            }
            Action::Compute { variable, value } => {
                value.iter_variables().chain([*variable]).try_for_each(|term| self.evaluate(term).map(drop))?
            }
            Action::Multiply { variable, factors } => {
                self.evaluate_all(&[*variable, factors[0], factors[1]]).map(drop)?
            }
            Action::Assume(sum) => sum.iter_variables().try_for_each(|term| self.evaluate(term).map(drop))?,
            Action::Event { label, .. } => self.evaluate_all(&label.arguments).map(drop)?,
            Action::Goal(goal) => {
                let goal = &protocol.goals[*goal];
                goal.agreement
                    .iter()
                    .try_for_each(|agreement| self.evaluate_all(&agreement.label.arguments).map(drop))?;
                for premise in goal.clauses.iter().flat_map(|clause| &clause.premises) {
                    match premise {
                        Premise::HasSort(term, _)
                        | Premise::Known(term)
                        | Premise::Unknown(term)
                        | Premise::Leaks(term) => self.evaluate(*term).map(drop)?,
                        Premise::HasRecord(_)
                        | Premise::Linear(_)
                        | Premise::NotSubterm(..)
                        | Premise::NotExecuted { .. } => return None,
                        Premise::NoEvent { label, .. } | Premise::HasEvent(label) => {
                            label.iter_terms().try_for_each(|term| self.evaluate(term).map(drop))?
                        }
                    }
                }
            }
            Action::Skip | Action::Stop | Action::Absent { .. } => {}
        }
        Some(true)
    }

    /// Whether some values of `binders`, which have none before, make `pattern` equal to `value`. They keep those values.
    pub fn match_pattern(&mut self, pattern: TermId, binders: &[TermId], value: TermId) -> bool {
        binders.iter().for_each(|binder| self.values[binder.index()] = None);
        self.bind(pattern, value, &mut Default::default());
        self.evaluate(pattern) == Some(value)
    }

    /// Gives each unbound variable of `pattern` the only value with which `pattern` can equal `value`, if it has one.
    fn bind(&mut self, pattern: TermId, value: TermId, visited: &mut rustc_hash::FxHashSet<TermId>) {
        if self.values[pattern.index()].is_some() || !visited.insert(pattern) {
            return;
        }
        let arguments: SmallVec<_, 4> = self.terms.get_arguments(value).iter().copied().collect();
        match self.role.view(pattern) {
            (Head::Variable(..), _) if self.terms.get_sort(value).is_subset_of(self.role.get_sort(pattern)) => {
                self.values[pattern.index()] = Some(value);
            }
            // Each binder also occurs outside the commutative symbols.
            (Head::Symbol(symbol), _) if self.signature.symbols[symbol].is_commutative => {}
            (_, patterns) => {
                patterns.iter().zip(arguments).for_each(|(&pattern, value)| self.bind(pattern, value, visited))
            }
        }
    }

    fn evaluate_all(&mut self, terms: &[TermId]) -> Option<SmallVec<TermId, 4>> {
        terms.iter().map(|&term| self.evaluate(term)).collect()
    }

    pub fn evaluate(&mut self, term: TermId) -> Option<TermId> {
        if self.values[term.index()].is_none() {
            self.values[term.index()] = Some(match self.role.view(term) {
                (Head::Symbol(symbol), arguments) => {
                    let arguments = self.evaluate_all(arguments)?;
                    self.terms.apply(self.signature, symbol, &arguments)
                }
                (Head::Name(name, _), _) => self.terms.add_name(name, self.run.raw()),
                (Head::Variable(..) | Head::Atom(_), _) => return None,
            });
        }
        self.values[term.index()]
    }
}
