//! A depth-first traversal of a role, which applies the unifier of each `match` on the way.

use super::unify::{Checkpoint, UnificationTable, Unifiers};
use crate::limits::Exhausted;
use crate::model::{Action, Protocol, RoleId, StepId};

/// A `match` on a `dh` can have several unifiers, and the steps after it are visited once for each.
const MAX_MEAN_VISITS_PER_STEP: usize = 64;

pub(super) struct RoleWalk<'p> {
    protocol: &'p Protocol,
    start: Checkpoint,
    pending: Vec<Task>,
    remaining_visits: usize,
}

enum Task {
    Step(StepId, Checkpoint),
    Match(StepId, Box<Unifiers>),
}

impl<'p> RoleWalk<'p> {
    pub fn new(protocol: &'p Protocol, role: RoleId, table: &UnificationTable) -> Self {
        let pending = vec![Task::Step(protocol.roles[role].start, table.save())];
        let remaining_visits = MAX_MEAN_VISITS_PER_STEP * protocol.iter_steps(role).len();
        Self { protocol, start: table.save(), pending, remaining_visits }
    }

    /// Returns the next step, with the matches on its path applied to `table`. After the last, restores `table`.
    pub fn advance(&mut self, table: &mut UnificationTable) -> Result<Option<StepId>, Exhausted> {
        while let Some(task) = self.pending.pop() {
            let step = match task {
                Task::Step(step, checkpoint) => {
                    table.restore(checkpoint);
                    if let Action::Match { value, pattern, .. } = self.protocol.steps[step].action {
                        self.pending.push(Task::Match(step, Box::new(table.start_unification(value, pattern))));
                        continue;
                    }
                    step
                }
                Task::Match(step, mut unifiers) => {
                    if !unifiers.apply_next(table)? {
                        continue;
                    }
                    self.pending.push(Task::Match(step, unifiers));
                    step
                }
            };
            self.remaining_visits = self.remaining_visits.checked_sub(1).ok_or(Exhausted)?;
            let first_successor = self.pending.len();
            self.pending.extend(self.protocol.iter_successors(step).map(|next| Task::Step(next, table.save())));
            self.pending[first_successor..].reverse();
            return Ok(Some(step));
        }
        table.restore(self.start);
        Ok(None)
    }
}
