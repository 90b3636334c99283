//! Forward queries on the control-flow graph of a role, whose steps are stored as a dominator tree.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use cryptyc_ir::{Action, Head, Protocol, RoleKind, StepId};
use rustc_hash::{FxHashMap, FxHashSet};

/// The maximum number of final steps that are tried for one role.
const MAX_FINAL_STEPS: usize = 16;

/// Whether a run executes `step` only when a test has failed.
pub fn is_else_arm(protocol: &Protocol, step: StepId) -> bool {
    let is_mismatch = |&step: &StepId| matches!(protocol.steps[step].action, Action::Mismatch { .. });
    match &protocol.steps[step].action {
        Action::Join { predecessors, .. } => predecessors.iter().all(is_mismatch),
        _ => is_mismatch(&step),
    }
}

pub struct Paths<'p> {
    protocol: &'p Protocol,
    goal_count: usize,
    /// The `Join` that follows each of its predecessors.
    joins: FxHashMap<StepId, StepId>,
    /// The heads of the records from which continuations start.
    scope_records: FxHashSet<Head>,
}

impl<'p> Paths<'p> {
    pub fn new(protocol: &'p Protocol, goal_count: usize) -> Self {
        let mut joins = FxHashMap::default();
        for (id, step) in protocol.steps.iter_enumerated() {
            if let Action::Join { predecessors, .. } = &step.action {
                joins.extend(predecessors.iter().map(|&predecessor| (predecessor, id)));
            }
        }
        let mut scope_records = FxHashSet::default();
        for role in protocol.roles.iter().filter(|role| role.kind == RoleKind::Continuation) {
            let steps = protocol.iter_subtree(role.start).skip(1).take(2);
            let records = steps.map_while(|step| match protocol.steps[step].action {
                Action::Load { pattern, .. } => Some(role.terms.get_head(pattern)),
                _ => None,
            });
            scope_records.extend(records);
        }
        Self { protocol, goal_count, joins, scope_records }
    }

    /// Whether no step of its segment follows `step`.
    pub fn is_last(&self, step: StepId) -> bool {
        self.protocol.steps[step].subtree_end == step + 1 && !self.joins.contains_key(&step)
    }

    /// Whether a run gets to the end of its segment with `step`, and not by `stop`.
    pub fn completes_segment(&self, step: StepId) -> bool {
        self.is_last(step) && !matches!(self.protocol.steps[step].action, Action::Stop)
    }

    /// Whether a run is at the closing brace of its role after `step`.
    pub fn is_final(&self, step: StepId) -> bool {
        self.completes_segment(step) && !self.transfers_scope(step)
    }

    /// Whether `step` stores or loads a record from which a continuation starts.
    fn transfers_scope(&self, step: StepId) -> bool {
        let (record, terms) = (self.protocol.steps[step].action.get_record(), &self.protocol.get_role(step).terms);
        record.is_some_and(|record| self.scope_records.contains(&terms.get_head(record)))
    }

    /// Whether `step` is the first of a transaction that is executed either whole or not at all.
    pub fn starts_atomic_block(&self, step: StepId) -> bool {
        self.protocol.steps[step].transaction.is_some_and(|it| it.has_commit && it.first == step)
    }

    /// Whether a run can block at `step`.
    pub fn is_fallible(&self, step: StepId) -> bool {
        match self.protocol.steps[step].action {
            _ if self.starts_atomic_block(step) => true,
            Action::Load { .. } => !self.transfers_scope(step),
            Action::Input { .. }
            | Action::Match { .. }
            | Action::Mismatch { .. }
            | Action::Join { .. }
            | Action::Assume(_)
            | Action::Absent { .. } => true,
            Action::Stop
            | Action::Compute { .. }
            | Action::Multiply { .. }
            | Action::Xor { .. }
            | Action::Now { .. }
            | Action::Store { .. }
            | Action::Start { .. }
            | Action::Connect { .. }
            | Action::New { .. }
            | Action::Output { .. }
            | Action::Event { .. }
            | Action::Goal(_)
            | Action::Skip => false,
        }
    }

    /// The steps to which to extend a run that has stopped at `step`. A `Join` precedes the arms that lead to it.
    pub fn list_extensions(&self, step: StepId) -> Vec<StepId> {
        let mut steps: Vec<_> =
            self.joins.get(&step).copied().into_iter().chain(self.protocol.iter_children(step)).collect();
        steps.sort_by_key(|&step| !matches!(self.protocol.steps[step].action, Action::Join { .. }));
        steps
    }

    /// Lists steps that can follow `from` in its segment and satisfy `is_selected`. Paths that enter a loop come first,
    /// then those with fewer `else` arms, and among them those with an agreement goal.
    pub fn list_last_steps(&self, from: StepId, is_selected: impl Fn(StepId) -> bool) -> Vec<StepId> {
        let (protocol, mut final_steps, mut roots) = (self.protocol, vec![], BTreeSet::new());
        let mut next_root = Some(from);
        while let Some(root) = next_root {
            for step in protocol.iter_subtree(root) {
                if final_steps.len() == MAX_FINAL_STEPS {
                    break;
                }
                final_steps.extend(is_selected(step).then_some(step));
                roots.extend(self.joins.get(&step).filter(|&&join| !protocol.dominates(root, join)));
            }
            next_root = roots.pop_first();
        }
        let is_else = |&step: &StepId| is_else_arm(protocol, step);
        let is_agreement_goal = |step: StepId| match protocol.steps[step].action {
            Action::Goal(goal) => goal.index() < self.goal_count && protocol.goals[goal].agreement.is_some(),
            _ => false,
        };
        final_steps.sort_by_cached_key(|&last| {
            let else_count = protocol.iter_dominators(last).filter(is_else).count();
            (!self.transfers_scope(last), else_count, Reverse(protocol.iter_dominators(last).any(is_agreement_goal)))
        });
        final_steps
    }
}
