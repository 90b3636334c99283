//! The premises about events: those that must not happen, and those that must.

use cryptyc_ir::{
    Action, ArgumentPattern, Clause, ClauseKind, EventName, EventScope, Label, LabelPattern, Premise, StepId,
};
use cryptyc_kernel::certificate::{Choice, Frame, Inference, StepInstance, Value};
use smallvec::SmallVec;

use super::{Cases, Constraint, Move, System};
use crate::fault::Fault;
use crate::graph::Vertex;

/// No event matches a label, whose terms are those of `frame`.
#[derive(Clone, Debug)]
pub struct Absence {
    pub name: EventName,
    pub arguments: SmallVec<ArgumentPattern, 4>,
    pub frame: Frame,
    pub only_repeatable: bool,
    /// If present, only the events before this step count.
    pub before: Option<StepInstance>,
}

impl Absence {
    /// The absence of the events that match the root's agreement, whose label is `label`.
    pub fn from_agreement(label: &Label, only_repeatable: bool, before: Option<StepInstance>) -> Self {
        let arguments = label.arguments.iter().copied().map(ArgumentPattern::Equal).collect();
        Self { name: label.name, arguments, frame: 0, only_repeatable, before }
    }
}

/// Some event matches `label`, whose terms are those of `frame`.
#[derive(Clone, Copy, Debug)]
pub struct EventRequirement<'p> {
    label: &'p LabelPattern,
    pub frame: Frame,
    /// The index of the `HasEvent` among the premises of its clause.
    pub premise: usize,
    /// The step that the event precedes, if it must.
    before: Option<StepInstance>,
}

impl<'p> System<'p> {
    /// Assumes the `NoEvent` and `HasEvent` premises of `clause` for the run `run`, with their terms in `frame`.
    pub(super) fn assume_event_premises(&mut self, clause: &'p Clause, run: Frame, frame: Frame, is_root: bool) {
        let step = StepInstance { frame: run, step: clause.step };
        for (index, premise) in clause.premises.iter().enumerate() {
            match *premise {
                Premise::NoEvent { ref label, scope, only_repeatable } => {
                    let is_last_step = is_root && self.can_end_at(clause);
                    let is_bounded = scope == EventScope::BeforeStep && !is_last_step;
                    let before = (is_bounded && !Fault::UnscopedAbsence.is_planted()).then_some(step);
                    let arguments = label.arguments.iter().copied().collect();
                    self.absences.push(Absence { name: label.name, arguments, frame, only_repeatable, before });
                }
                // The kernel does not assume it of a consumer.
                Premise::HasEvent(ref label) if is_root || !self.is_certifying => {
                    let before = (clause.get_kind() == ClauseKind::Step).then_some(step);
                    let requirement = EventRequirement { label, frame, premise: index, before };
                    self.constraints.push((Constraint::Event(requirement), false));
                }
                _ => {}
            }
        }
    }

    /// Whether an execution that violates `clause` can end with its step.
    pub fn can_end_at(&self, clause: &Clause) -> bool {
        clause.get_kind() == ClauseKind::Step
            && !self.protocol.steps[clause.step].transaction.is_some_and(|it| it.has_commit)
    }

    /// Applies the rule `Event` wherever it adds something. Returns `None` on a clash.
    pub(super) fn check_absences(&mut self) -> Option<()> {
        let event_count = if self.absences.is_empty() { 0 } else { self.graph.events.len() };
        self.graph.consume_fuel(event_count / 4);
        for index in 0..event_count {
            let event = self.graph.events[index].0;
            let Action::Event { label, is_repeatable } = self.graph.get_action(event.step) else { continue };
            for position in 0..self.absences.len() {
                let absence = &self.absences[position];
                if absence.name != label.name || (absence.only_repeatable && !is_repeatable) {
                    continue;
                }
                let (before, vertex) = (absence.before.map(Vertex::from_step), Vertex::from_step(event));
                if self.matches_arguments(position, label, event.frame)
                    && before.is_none_or(|before| !self.graph.reaches(before, vertex))
                {
                    self.record(Inference::Event(event));
                    self.graph.add_edge(before?, vertex);
                }
            }
        }
        Some(())
    }

    /// Whether the arguments of `label` in `frame` match those of the absence at `position`.
    fn matches_arguments(&mut self, position: usize, label: &Label, frame: Frame) -> bool {
        let (absence, unifier) = (&self.absences[position], &mut self.graph.unifier);
        unifier.consume_fuel(2 + label.arguments.len());
        label.arguments.iter().zip(&absence.arguments).all(|(&term, &pattern)| {
            let (argument, frame) = (Value { frame, term }, absence.frame);
            match pattern {
                _ if Fault::WildcardAbsence.is_planted() => true,
                ArgumentPattern::Any => true,
                ArgumentPattern::Equal(term) => unifier.is_equal(argument, Value { frame, term }),
                ArgumentPattern::Contains(term) => {
                    let mut components = unifier.list_components(argument).into_iter();
                    components.any(|component| unifier.is_equal(component, Value { frame, term }))
                }
            }
        })
    }

    pub(super) fn list_event_sources(&mut self, requirement: EventRequirement, constraint: u32, cases: &mut Cases) {
        let (protocol, flow) = (self.protocol, self.flow);
        for step in flow.iter_event_steps(requirement.label.name).filter(|_| !Fault::SkippedEvent.is_planted()) {
            let may_match = |system: &mut Self, scope| {
                requirement
                    .iter_equations(&protocol.steps[step].action)
                    .all(|(value, term)| system.graph.unifier.may_unify(value, term, scope, false))
            };
            let add = |run| cases.moves.push(Move::new(constraint, Choice::Event(step), run));
            let is_truncated = self.list_runs(step, &|_| true, may_match, add);
            cases.add_truncation(self.get_truncation(step, is_truncated));
        }
    }

    /// Makes `run`, or else a new run, execute `step` with a label that satisfies `requirement`.
    pub(super) fn assume_event_source(
        &mut self,
        requirement: EventRequirement,
        step: StepId,
        run: Option<Frame>,
    ) -> Option<()> {
        let frame = run.unwrap_or_else(|| self.add_run(step, Some(requirement.frame), false));
        let mut equations = requirement.iter_equations(self.graph.get_action(step));
        equations.try_for_each(|(value, term)| self.graph.unify(value, Value { frame, term }))?;
        let event = self.graph.execute(frame, step)?;
        requirement.before.into_iter().for_each(|before| self.graph.add_edge(event, Vertex::from_step(before)));
        Some(())
    }
}

impl EventRequirement<'_> {
    /// Each required value, with the argument of the event `action` that must equal it.
    fn iter_equations(self, action: &Action) -> impl Iterator<Item = (Value, cryptyc_ir::TermId)> {
        let Action::Event { label, .. } = action else { unreachable!("`action` is that of an event") };
        let pairs = self.label.arguments.iter().zip(&label.arguments);
        pairs.filter_map(move |(pattern, &term)| Some((Value { frame: self.frame, term: pattern.get_term()? }, term)))
    }
}
