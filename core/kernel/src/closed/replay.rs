//! Executes a counterexample from the initial state, and checks it against the definition of its goal.

use std::collections::BTreeSet;

use cryptyc_ir::GoalId;
use cryptyc_ir::closed::Goal;

use super::explore::Explorer;
use super::fairness::Lasso;
use super::{Limit, Machine, Run, State};

/// An execution that the kernel has replayed, and that violates a goal.
#[derive(Clone, Debug)]
pub struct Counterexample {
    /// In order. Of a long execution they are those that `Limits::recorded_runs` selects.
    pub runs: Vec<Run>,
    pub run_count: usize,
    pub ending: Ending,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The last run executes an `Assert` of the goal with a failed operand.
    Violation,
    /// No transition leaves the last state.
    Deadlock,
    /// The runs from the index `start` on lead back to the state before them, and are fair if repeated for ever.
    Cycle { start: usize },
}

/// Panics if `lasso` does not violate `goal`, which would be a fault of the search.
pub(super) fn replay_lasso(explorer: &mut Explorer, goal: GoalId, lasso: &Lasso) -> Result<Counterexample, Limit> {
    let (program, window, start) = (explorer.program, explorer.limits.recorded_runs, lasso.stem.len());
    let (run_count, mut runs) = (start + lasso.cycle.len(), vec![]);
    let (mut first_of_cycle, mut starved) = (State::new(), BTreeSet::new());
    explorer.machine.store.load_state([]);
    let mut edges = lasso.stem.iter().chain(&lasso.cycle);
    for index in 0..=run_count {
        let machine = &mut explorer.machine;
        if let Goal::Eventually(condition) = program.goals[goal] {
            assert!(!machine.has_path(condition)?, "the condition is true after {index} runs");
            if index >= start {
                let mut enabled = BTreeSet::new();
                machine.start_paths(program.entry);
                while let Some(instance) = machine.find_next_path()? {
                    enabled.insert(instance);
                }
                starved.retain(|instance| enabled.contains(instance));
                if index == start {
                    (first_of_cycle, starved) = (machine.store.copy_state(), enabled);
                }
            }
        }
        let Some(edge) = edges.next() else { break };
        let is_edge = |machine: &Machine, instance| {
            instance == edge.instance && machine.store.has_state(explorer.states.iter_entries(edge.state))
        };
        let instance = machine.find_transition(is_edge)?.expect("each edge is a transition");
        starved.remove(&instance);
        if index < window || (start.saturating_sub(1)..start + window).contains(&index) || index + window >= run_count {
            runs.push(machine.record_run(index, instance));
        }
        explorer.consume_fuel(0)?;
    }
    let machine = &mut explorer.machine;
    if program.goals[goal] == Goal::Invariant {
        let is_violation = |machine: &Machine, _| machine.iter_violations().any(|violated| violated == goal);
        let instance = machine.find_transition(is_violation)?.expect("the last state has a violation");
        runs.push(machine.record_run(run_count, instance));
        return Ok(Counterexample { runs, run_count: run_count + 1, ending: Ending::Violation });
    }
    assert!(machine.store.has_state(first_of_cycle) && starved.is_empty(), "the execution is not fair, or not a cycle");
    let ending = if lasso.cycle.is_empty() { Ending::Deadlock } else { Ending::Cycle { start } };
    Ok(Counterexample { runs, run_count, ending })
}
