//! The intermediate representation (IR): what a protocol means, with no names, types or source positions.
//!
//! A front end lowers its language to a [`Protocol`]: a [`Signature`] that says what the Dolev-Yao attacker can
//! compute, roles as acyclic control-flow graphs, and goals as the [`Clause`]s that would violate them. The solver and
//! the kernel read nothing else, so a primitive is a row of the signature and neither has code for it.
//!
//! The kernel's rules are sound only for a protocol that passes [`Protocol::validate`].

pub mod closed;
mod goal;
mod ids;
mod linear;
mod role;
mod signature;
mod sort;
mod term;
mod trace;
mod validate;

pub use goal::{Agreement, ArgumentPattern, Clause, ClauseKind, EventScope, Goal, LabelPattern, Pattern, Premise};
pub use ids::{EventName, ExtractionId, GoalId, PoolId, RoleId, RuleId, RunId, StepId, SymbolId, TermId, VariableId};
pub use linear::{Integer, Linear};
use oxc_index::IndexVec;
pub use role::{ATTACKER_SOCKET, Action, Label, LoadMode, Role, RoleKind, Step, Transaction};
pub use signature::{Access, Extraction, Interpretation, Rule, Signature, Storage, Symbol};
pub use sort::Sort;
pub use term::{Head, Terms, cancel_pairs};
pub use trace::{Case, Event, Run, Trace};
pub use validate::{Defect, ValidProtocol};

/// The greatest depth of a term under a substitution. It bounds every recursion over terms.
pub const MAX_TERM_DEPTH: u32 = 800;

#[derive(Clone, Debug, Default)]
pub struct Protocol {
    pub signature: Signature,
    pub roles: IndexVec<RoleId, Role>,
    /// The steps of each role are contiguous, in preorder of its dominator tree.
    pub steps: IndexVec<StepId, Step>,
    pub goals: IndexVec<GoalId, Goal>,
}

impl Protocol {
    /// The role that contains `step`.
    #[inline]
    pub fn get_role(&self, step: StepId) -> &Role {
        &self.roles[self.steps[step].role]
    }

    /// Whether every run that executes `later` has executed `earlier`. A step dominates itself.
    #[inline]
    pub fn dominates(&self, earlier: StepId, later: StepId) -> bool {
        earlier <= later && later < self.steps[earlier].subtree_end
    }

    /// `step`, and then each step that dominates it, up to the start of its role.
    pub fn iter_dominators(&self, step: StepId) -> impl Iterator<Item = StepId> {
        std::iter::successors(Some(step), |&step| self.steps[step].parent)
    }

    /// Every step that `step` dominates, in an order that is consistent with each execution.
    pub fn iter_subtree(&self, step: StepId) -> impl DoubleEndedIterator<Item = StepId> + ExactSizeIterator + use<> {
        (step.index()..self.steps[step].subtree_end.index()).map(StepId::new)
    }

    /// The steps whose immediate dominator is `step`.
    pub fn iter_children(&self, step: StepId) -> impl Iterator<Item = StepId> {
        let end = self.steps[step].subtree_end;
        let within = move |next: StepId| (next < end).then_some(next);
        std::iter::successors(within(step + 1), move |&next| within(self.steps[next].subtree_end))
    }

    /// The children of `step` that are no `Join`. A run executes at most one of them.
    pub fn iter_arms(&self, step: StepId) -> impl Iterator<Item = StepId> {
        self.iter_children(step).filter(|&child| !matches!(self.steps[child].action, Action::Join { .. }))
    }

    /// True only if no run executes both steps, which are in ascending order. The relation is transitive.
    pub fn are_exclusive(&self, earlier: StepId, later: StepId) -> bool {
        let Some(branch) = self.iter_dominators(earlier).find(|&step| self.dominates(step, later)) else { return true };
        branch != earlier && self.iter_arms(branch).any(|arm| self.dominates(arm, later))
    }

    /// The steps after which a run can execute `step`.
    pub fn get_predecessors(&self, step: StepId) -> &[StepId] {
        match &self.steps[step].action {
            Action::Join { predecessors, .. } => predecessors,
            _ => self.steps[step].parent.as_slice(),
        }
    }

    /// The ends of an edge of the happens-before order from `earlier` to `later`, which may be in different runs: one
    /// transaction precedes another as a whole. `None` stands for a point that is no step.
    pub fn widen_edge(&self, earlier: Option<StepId>, later: Option<StepId>) -> [Option<StepId>; 2] {
        let [from, to] = [earlier, later].map(|step| self.steps[step?].transaction);
        if from.is_some() && from == to && earlier < later {
            return [earlier, later];
        }
        [from.map(|it| it.last).or(earlier), to.map(|it| it.first).or(later)]
    }

    /// Whether a run that executes `step` must also execute `later`, if it is on its path, within one transaction.
    pub fn precedes_in_transaction(&self, step: StepId, later: StepId) -> bool {
        self.steps[step].transaction.is_some_and(|it| it.has_commit && step < later && later <= it.last)
    }

    /// Whether a constraint system can have `step` in a second run without knowing that it precedes `step` in the first:
    /// it completes a transaction that the second run has entered, or releases that run's lock.
    pub fn may_coincide(&self, step: StepId) -> bool {
        matches!(self.steps[step].action, Action::Store { .. })
            || self.steps[step].transaction.is_some_and(|it| it.has_commit)
    }

    /// Appends a step. The steps of a role must be appended in preorder, and followed by `finish_role`.
    pub fn push_step(&mut self, role: RoleId, parent: Option<StepId>, action: Action) -> StepId {
        let subtree_end = self.steps.next_idx() + 1;
        self.steps.push(Step { role, parent, subtree_end, action, transaction: None })
    }

    /// Appends the role whose steps were just appended, and computes their `subtree_end`.
    pub fn finish_role(&mut self, role: Role) -> RoleId {
        for step in (role.start.index()..self.steps.len()).rev().map(StepId::new) {
            if let Some(parent) = self.steps[step].parent {
                self.steps[parent].subtree_end = self.steps[parent].subtree_end.max(self.steps[step].subtree_end);
            }
        }
        self.roles.push(role)
    }
}
