//! The constraints that a graph has whoever delivers its messages: equations, joins and mismatches.

use cryptyc_ir::{Action, StepId};
use cryptyc_kernel::certificate::{Choice, Inference, StepInstance, Value};
use smallvec::SmallVec;

use super::{Bindings, Graph, Scope};
use crate::fault::Fault;

/// One case of a commutation, of a linear equation or of a join.
#[derive(Clone, Copy, Debug)]
pub enum Decision {
    /// The commutation with this index has its arguments in the same order, or with `true`, in the opposite order.
    Order(u32, bool),
    Predecessor(StepInstance, StepId),
    /// The values are equal. They have these indices among the summands of a `Cancel`.
    Equate([Value; 2], Option<[u32; 2]>),
}

impl Graph<'_> {
    /// Appends the cases of an equation that unification has left unsolved. It must be solved before values are compared.
    pub fn list_equation_cases(&mut self, decisions: &mut impl Extend<Decision>) -> Option<Inference> {
        self.list_commutation_cases(decisions).or_else(|| self.has_xor().then(|| self.list_xor_cases(decisions))?)
    }

    fn list_commutation_cases(&mut self, decisions: &mut impl Extend<Decision>) -> Option<Inference> {
        while let Some(&(left, right)) = self.unifier.commutations.get(self.next_commutation as usize) {
            let [ours, theirs] = [left, right].map(|side| self.unifier.get_terms(side.frame).get_arguments(side.term));
            let list_pairs = |is_crossed: bool| {
                [0, 1].map(|index| (Value { term: ours[index], ..left }, theirs[index ^ usize::from(is_crossed)]))
            };
            let unifier = &mut self.unifier;
            let is_solved = |is_crossed| {
                list_pairs(is_crossed)
                    .iter()
                    .all(|&(value, term)| unifier.resolve(value) == unifier.evaluate(right.frame, term))
            };
            if ![false, true].into_iter().any(is_solved) {
                let scope = Scope::Existing(right.frame);
                let is_possible = |&is_crossed: &bool| {
                    !(is_crossed && Fault::SkippedOrder.is_planted())
                        && list_pairs(is_crossed)
                            .iter()
                            .all(|&(value, term)| unifier.may_unify(value, term, scope, false))
                };
                decisions.extend(
                    [false, true]
                        .into_iter()
                        .filter(is_possible)
                        .map(|is_crossed| Decision::Order(self.next_commutation, is_crossed)),
                );
                return Some(Inference::Commute(left, right));
            }
            self.next_commutation += 1;
        }
        None
    }

    /// The executed joins of which no predecessor is executed yet.
    pub fn list_open_joins(&mut self) -> SmallVec<StepInstance, 4> {
        self.consume_fuel(self.tests.len());
        let is_open = |event: &StepInstance| match self.get_action(event.step) {
            Action::Join { predecessors, .. } => !predecessors.iter().any(|&step| self.has_executed(event.frame, step)),
            _ => false,
        };
        self.tests.iter().copied().filter(is_open).collect()
    }

    /// The cases of `join` whose last step does not clash at a glance.
    pub fn list_join_cases(&mut self, join: StepInstance) -> SmallVec<Decision, 2> {
        let mut predecessors: SmallVec<_, 2> = self.protocol.get_predecessors(join.step).iter().copied().collect();
        predecessors.retain(|&step| match *self.get_action(step) {
            _ if !self.can_execute(join.frame, step)
                || (step + 1 == join.step && Fault::SkippedPredecessor.is_planted()) =>
            {
                false
            }
            Action::Match { value, pattern, .. } => self.unifier.may_unify(
                Value { frame: join.frame, term: value },
                pattern,
                Scope::Existing(join.frame),
                false,
            ),
            _ => true,
        });
        predecessors.into_iter().map(|step| Decision::Predecessor(join, step)).collect()
    }

    /// Returns `None` on a clash.
    pub fn apply_decision(&mut self, decision: Decision) -> Option<()> {
        match decision {
            Decision::Order(index, is_crossed) => {
                let (left, right) = self.unifier.commutations[index as usize];
                self.next_commutation = index + 1;
                let mut others: SmallVec<_, 2> = self.unifier.iter_arguments(right).collect();
                others.rotate_left(usize::from(is_crossed));
                self.unifier.iter_arguments(left).zip(others).try_for_each(|(left, right)| self.unify(left, right))
            }
            Decision::Predecessor(join, step) => self.execute(join.frame, step).map(drop),
            Decision::Equate([left, right], _) => self.unify(left, right),
        }
    }

    /// Applies the rule `Mismatch` until it changes nothing, and reports each application. Returns `None` on a clash.
    pub fn propagate_mismatches(&mut self, report: &mut impl FnMut(Inference)) -> Option<()> {
        let (protocol, mut index) = (self.protocol, 0);
        while let Some(&event @ StepInstance { frame, step }) = self.tests.get(index) {
            index += 1;
            let Action::Mismatch { value, pattern, .. } = *self.get_action(step) else { continue };
            let (terms, mut bindings) = (self.unifier.get_terms(frame), Bindings::new());
            let get_fixed = |term| protocol.is_bound_at(term, step).then_some(Value { frame, term });
            if self.unifier.match_pattern((terms, pattern), Value { frame, term: value }, &get_fixed, &mut bindings) {
                let conflicts: SmallVec<_, 2> = self.unifier.iter_sort_conflicts(terms, &bindings).collect();
                match conflicts[..] {
                    _ if conflicts.is_empty() || Fault::UnsortedMismatch.is_planted() => {
                        report(Inference::Mismatch(event));
                        return None;
                    }
                    [(value, sort)] if self.unifier.get_sort(value).intersects(sort) => {
                        report(Inference::Mismatch(event));
                        self.unifier.restrict(value, !sort);
                        index = 0;
                    }
                    _ => {}
                }
            }
        }
        Some(())
    }

    pub fn has_mismatch(&self) -> bool {
        self.tests.iter().any(|event| matches!(self.get_action(event.step), Action::Mismatch { .. }))
    }
}

impl From<Decision> for Choice {
    fn from(decision: Decision) -> Self {
        match decision {
            Decision::Order(_, is_crossed) => Self::Order(is_crossed),
            Decision::Predecessor(_, step) => Self::Predecessor(step),
            Decision::Equate(_, indices) => indices.map_or(Self::Only, |[first, second]| Self::Pair(first, second)),
        }
    }
}
