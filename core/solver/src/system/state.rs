//! The cases of the rules about state, with the runs that they involve.

use cryptyc_ir::{Linear, StepId};
use cryptyc_kernel::certificate::{Choice, Frame, StateRule, StepInstance, Value};
use smallvec::SmallVec;

use super::{Cases, Deduction, Move, Step, System};
use crate::graph::{Scope, StateCases, Vertex};

/// The negation of a premise of a lemma.
#[derive(Clone, Debug)]
pub enum Conclusion {
    /// The attacker knows the value before the step.
    Known(Value, StepInstance),
    Inequality(Linear<Value>),
    Subterm(Value, Value),
    /// The run of the first event executes it, before the second.
    Executed(StepInstance, StepInstance),
}

impl System<'_> {
    /// With `adds_frame`, the kernel instantiates the lemma's pattern, which takes the number of a frame. Returns
    /// `None` on a clash.
    pub fn assume_conclusion(&mut self, conclusion: Conclusion, adds_frame: bool) -> Option<()> {
        if adds_frame {
            self.add_frame(self.graph.unifier.get_terms(0));
        }
        match conclusion {
            Conclusion::Known(value, event) => self.add_deduction(Deduction {
                value,
                before: Vertex::from_step(event),
                is_late: false,
                owner: event.frame,
            }),
            Conclusion::Inequality(sum) => self.graph.add_inequality(sum),
            Conclusion::Subterm(part, whole) => self.graph.subterms.push((part, whole)),
            Conclusion::Executed(StepInstance { frame, step }, later) => {
                (self.graph.get_role(frame) == Some(self.protocol.steps[step].role)).then_some(())?;
                let earlier = self.graph.execute(frame, step)?;
                self.graph.add_edge(earlier, Vertex::from_step(later));
                self.graph.unifier.increment_version();
            }
        }
        Some(())
    }

    /// The steps for the `cases` of `rule`, and the `Cases::get_truncation` of those that involve a run.
    pub fn list_state_steps(&mut self, rule: StateRule, cases: StateCases) -> (SmallVec<Step, 4>, [bool; 2]) {
        let (mut steps, mut linked) = (SmallVec::new(), Cases::default());
        for (choice, is_viable) in cases {
            match self.graph.find_link(rule, choice) {
                Some((step, record, later)) => self.add_access_cases(step, record, later, &mut linked),
                None => steps.extend((is_viable || self.is_certifying).then_some(Step::State(rule, choice, None))),
            }
        }
        // A new pass of a loop is tried last, since it leaves the same question open.
        let is_new_pass = |next: &Move| {
            next.run.is_none()
                && matches!(next.choice, Choice::Event(step) if self.protocol.get_role(step).kind == cryptyc_ir::RoleKind::Continuation)
        };
        linked.moves.sort_by_key(|next| (is_new_pass(next), next.run.is_none()));
        steps.extend(linked.moves.iter().map(|next| Step::State(rule, next.choice, next.run)));
        (steps, linked.get_truncation())
    }

    /// Adds a case for each run that can execute `step` with `record`, before `later`.
    pub(super) fn add_access_cases(&mut self, step: StepId, record: Value, later: StepInstance, cases: &mut Cases) {
        let may_access = |system: &mut Self, scope| {
            !matches!(scope, Scope::Existing(frame) if !system.graph.can_order(StepInstance { frame, step }, later))
                && system.graph.may_access(step, record, scope)
        };
        let (constraint, choice) = (cases.constraint, Choice::Event(step));
        let is_truncated =
            self.list_runs(step, &|_| true, may_access, |run| cases.moves.push(Move::new(constraint, choice, run)));
        cases.add_truncation(self.get_truncation(step, is_truncated));
    }

    pub(super) fn apply_state_case(&mut self, rule: StateRule, choice: Choice, run: Option<Frame>) -> Option<()> {
        let link = self.graph.find_link(rule, choice);
        let run = run.or_else(|| link.map(|(step, _, cause)| self.add_run(step, Some(cause.frame), false)));
        self.graph.apply_state_case(rule, choice, run)
    }
}
