//! Evaluates the goals on an execution.

use cryptyc_ir::{
    Action, ArgumentPattern, Clause, ClauseKind, EventName, EventScope, GoalId, Label, LabelPattern, PoolId, Premise,
    Protocol, RunId, TermId,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Execution;

#[derive(Clone, Copy, Debug)]
pub struct Violation {
    pub goal: GoalId,
    /// The index of the event that states the goal.
    pub event: usize,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Earlier goals have consumed each of the `event_count` earlier events with the label.
    Unmatched { event_count: usize },
    /// The attacker knows `secret`, perhaps only `after_leak`.
    Known { secret: TermId, after_leak: bool },
    /// The run satisfies a clause that has no `Known` premise.
    Reached,
}

type GroundLabel = (EventName, SmallVec<TermId, 4>);

/// An `Action::Event` of the trace.
struct RecordedEvent {
    label: GroundLabel,
    index: usize,
    is_repeatable: bool,
}

/// The events so far with one label.
#[derive(Default)]
struct EventCount {
    total: usize,
    has_repeatable: bool,
    consumed: SmallVec<(PoolId, usize), 1>,
}

/// The first violation of each goal, preferring one that needs no leak. An external goal has none.
pub(super) fn find_violations(protocol: &Protocol, execution: &mut Execution) -> Vec<Violation> {
    let goals = execution.trace.events.iter().filter_map(|event| match protocol.steps[event.step].action {
        Action::Goal(goal) => Some(&protocol.goals[goal]),
        _ => None,
    });
    if goals.flat_map(|goal| &goal.clauses).any(|clause| clause.includes_leak) {
        execution.knowledge.add_leak(execution.trace.events.len());
    }
    let recorded = execution.list_recorded_events(protocol);
    let (mut counts, mut violations) = (FxHashMap::<GroundLabel, EventCount>::default(), vec![]);
    for (index, event) in execution.trace.events.iter().enumerate() {
        match protocol.steps[event.step].action {
            Action::Event { ref label, is_repeatable } => {
                let count = counts.entry(execution.evaluate_label(event.run, label)).or_default();
                count.total += 1;
                count.has_repeatable |= is_repeatable;
            }
            Action::Goal(id) if !protocol.goals[id].is_external => {
                let goal = &protocol.goals[id];
                let mut cause =
                    goal.clauses.iter().find_map(|clause| execution.evaluate_clause(clause, index, &recorded));
                if let (Some(_), Some(agreement)) = (cause, &goal.agreement) {
                    let count = counts.entry(execution.evaluate_label(event.run, &agreement.label)).or_default();
                    cause = (!count.consume(agreement.pool)).then_some(Cause::Unmatched { event_count: count.total });
                }
                violations.extend(cause.map(|cause| Violation { goal: id, event: index, cause }));
            }
            _ => {}
        }
    }
    violations
        .sort_by_key(|violation| (violation.goal, matches!(violation.cause, Cause::Known { after_leak: true, .. })));
    violations.dedup_by_key(|violation| violation.goal);
    violations
}

impl EventCount {
    /// Takes one event for a goal of `pool`, if one is left.
    fn consume(&mut self, pool: PoolId) -> bool {
        let index = self.consumed.iter().position(|entry| entry.0 == pool).unwrap_or_else(|| {
            self.consumed.push((pool, 0));
            self.consumed.len() - 1
        });
        let is_left = self.has_repeatable || self.consumed[index].1 < self.total;
        self.consumed[index].1 += usize::from(is_left);
        is_left
    }
}

impl Execution {
    fn get_used_value(&self, run: RunId, term: TermId) -> TermId {
        self.get_value(run, term).expect("executing a step evaluates its terms")
    }

    fn evaluate_label(&self, run: RunId, label: &Label) -> GroundLabel {
        (label.name, label.arguments.iter().map(|&term| self.get_used_value(run, term)).collect())
    }

    /// Sorted by the names of their labels.
    fn list_recorded_events(&self, protocol: &Protocol) -> Vec<RecordedEvent> {
        let events = self.trace.events.iter().enumerate().filter_map(|(index, event)| {
            let Action::Event { ref label, is_repeatable } = protocol.steps[event.step].action else { return None };
            Some(RecordedEvent { label: self.evaluate_label(event.run, label), index, is_repeatable })
        });
        let mut events: Vec<_> = events.collect();
        events.sort_by_key(|event| event.label.0);
        events
    }

    /// The events among `recorded` that match `label`, whose terms are those of `run`.
    fn iter_matching_events<'a>(
        &self,
        recorded: &'a [RecordedEvent],
        run: RunId,
        label: &LabelPattern,
    ) -> impl Iterator<Item = &'a RecordedEvent> {
        let events = recorded[recorded.partition_point(|event| event.label.0 < label.name)..].iter();
        events.take_while(|event| event.label.0 == label.name).filter(move |event| {
            event.label.1.len() == label.arguments.len()
                && event.label.1.iter().zip(&label.arguments).all(|(&argument, &pattern)| match pattern {
                    ArgumentPattern::Any => true,
                    ArgumentPattern::Equal(term) => argument == self.get_used_value(run, term),
                    ArgumentPattern::Contains(term) => self.holds_in_tuples(argument, self.get_used_value(run, term)),
                })
        })
    }

    /// Whether `whole` is `part`, or holds it through tuples alone.
    fn holds_in_tuples(&self, whole: TermId, part: TermId) -> bool {
        let (terms, mut pending, mut visited) = (&self.trace.terms, vec![whole], FxHashSet::default());
        while let Some(term) = pending.pop_if(|term| *term != part) {
            if terms.is_tuple(term) && visited.insert(term) {
                pending.extend(terms.get_arguments(term));
            }
        }
        !pending.is_empty()
    }

    /// How the event at `index` violates `clause`, if it does.
    fn evaluate_clause(&self, clause: &Clause, index: usize, recorded: &[RecordedEvent]) -> Option<Cause> {
        let (run, knowledge, mut cause) = (self.trace.events[index].run, &self.knowledge, Cause::Reached);
        let is_after_leak = self.trace.leak_index.is_some_and(|leak| leak <= index);
        let holds = |premise: &Premise| match *premise {
            Premise::HasSort(term, sort) => {
                self.trace.terms.get_sort(self.get_used_value(run, term)).is_subset_of(sort)
            }
            Premise::Known(term) => {
                let secret = self.get_used_value(run, term);
                let after_leak = !knowledge.contains_before_leak(secret);
                cause = Cause::Known { secret, after_leak };
                knowledge.contains(secret) && (clause.includes_leak || !after_leak)
            }
            Premise::Unknown(term) => {
                let derivation = knowledge.get_derivation(self.get_used_value(run, term));
                derivation.is_none_or(|(_, time)| time > index + usize::from(is_after_leak))
            }
            Premise::NoEvent { ref label, scope, only_repeatable } => {
                !self.iter_matching_events(recorded, run, label).any(|event| {
                    (scope == EventScope::Execution || event.index < index) && (event.is_repeatable || !only_repeatable)
                })
            }
            Premise::HasEvent(ref label) => self
                .iter_matching_events(recorded, run, label)
                .any(|event| event.index < index || clause.get_kind() == ClauseKind::Known),
            Premise::Leaks(_)
            | Premise::HasRecord(_)
            | Premise::Linear(_)
            | Premise::NotSubterm(..)
            | Premise::NotExecuted { .. } => false,
        };
        ((clause.includes_leak || !is_after_leak) && clause.premises.iter().all(holds)).then_some(cause)
    }
}
