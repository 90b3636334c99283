//! Finds an execution of a closed file in which each role runs, and the condition of each `eventually` becomes true.
//!
//! It is greedy: it takes a shortest path to a run of a role that has not run yet, for as long as there is one.

use cryptyc_ir::SymbolId;
use cryptyc_ir::closed::{Address, Goal, Program};
use cryptyc_kernel::closed::{Limit, Machine, Run, State, Value};
use cryptyc_solver::Driver;
use rustc_hash::FxHashSet;

use crate::limits::BRIEF_EXPLORATION;

/// The most runs in an example.
const MAX_RUNS: usize = 4 * BRIEF_EXPLORATION.recorded_runs;

/// A state of a breadth-first search, with the instance that leads to it from the node at the index `parent`.
struct SearchNode {
    state: State,
    instance: Value,
    parent: usize,
    depth: usize,
}

pub struct Example<'p> {
    /// It has the values of `runs`.
    pub machine: Machine<'p>,
    pub runs: Vec<Run>,
    /// The symbols of the roles that have run.
    roles: FxHashSet<SymbolId>,
    /// The conditions that have been false in every state so far.
    conditions: Vec<Address>,
    driver: Option<&'p dyn Driver>,
}

/// `None` if `driver` cancels the search, or if a constant of `program` is past a limit.
pub fn find_example<'p>(
    program: &'p Program,
    role_count: usize,
    driver: Option<&'p dyn Driver>,
) -> Option<Example<'p>> {
    let conditions = program.goals.iter().filter_map(|goal| match *goal {
        Goal::Eventually(condition) => Some(condition),
        Goal::Invariant => None,
    });
    let machine = Machine::new(program, BRIEF_EXPLORATION).ok()?;
    let mut example =
        Example { machine, runs: vec![], roles: FxHashSet::default(), conditions: conditions.collect(), driver };
    for seeks_condition in [false, true] {
        example.machine.reset_fuel();
        if example.extend_runs(program.entry, role_count, seeks_condition) == Err(Limit::Cancelled) {
            return None;
        }
    }
    Some(example)
}

impl Example<'_> {
    fn get_role(&self, instance: Value) -> Option<SymbolId> {
        self.machine.get_values().get_application(instance).map(|(role, _)| role)
    }

    fn get_last_state(&self) -> State {
        self.runs.last().map(|run| run.successor.clone()).unwrap_or_default()
    }

    /// The conditions of `self.conditions` that are false in the machine's state.
    fn list_false_conditions(&mut self) -> Result<Vec<Address>, Limit> {
        let mut conditions = vec![];
        for &condition in &self.conditions {
            conditions.extend((!self.machine.has_path(condition)?).then_some(condition));
        }
        Ok(conditions)
    }

    fn extend_runs(&mut self, entry: Address, role_count: usize, seeks_condition: bool) -> Result<(), Limit> {
        self.machine.store.load_state(self.get_last_state());
        self.conditions = self.list_false_conditions()?;
        while if seeks_condition { !self.conditions.is_empty() } else { self.roles.len() < role_count } {
            let Some(path) = self.find_path(entry, seeks_condition)? else { break };
            self.machine.store.load_state(self.get_last_state());
            for SearchNode { state, instance, .. } in path {
                self.machine.find_transition(|machine, other| {
                    other == instance && machine.store.has_state(state.iter().copied())
                })?;
                self.runs.push(self.machine.record_run(self.runs.len(), instance));
                self.roles.extend(self.get_role(instance));
                self.conditions = self.list_false_conditions()?;
            }
        }
        Ok(())
    }

    /// A shortest path from the last state to a run of a new role, or to a state in which a new condition is true.
    fn find_path(&mut self, entry: Address, seeks_condition: bool) -> Result<Option<Vec<SearchNode>>, Limit> {
        let root =
            SearchNode { state: self.get_last_state(), instance: Value::FAILED, parent: 0, depth: self.runs.len() };
        let (mut visited, mut nodes) = (FxHashSet::from_iter([root.state.clone()]), vec![root]);
        let mut index = 0;
        let mut last = 'search: loop {
            let Some(&SearchNode { ref state, depth, .. }) = nodes.get(index) else { return Ok(None) };
            if index.is_multiple_of(256) && self.driver.is_some_and(Driver::is_cancelled) {
                return Err(Limit::Cancelled);
            }
            self.machine.store.load_state(state.iter().copied());
            if seeks_condition && self.list_false_conditions()?.len() < self.conditions.len() {
                break index;
            }
            self.machine.start_paths(entry);
            while depth < MAX_RUNS
                && let Some(instance) = self.machine.find_next_path()?
            {
                let is_new =
                    !seeks_condition && self.get_role(instance).is_some_and(|role| !self.roles.contains(&role));
                let state = self.machine.store.copy_state();
                if visited.insert(state.clone()) || is_new {
                    self.machine.consume_fuel(2 * state.len() as u64);
                    nodes.push(SearchNode { state, instance, parent: index, depth: depth + 1 });
                }
                if is_new {
                    break 'search nodes.len() - 1;
                }
                if nodes.len() > BRIEF_EXPLORATION.states {
                    return Err(Limit::States);
                }
            }
            if self.machine.get_fuel() > BRIEF_EXPLORATION.fuel {
                return Err(Limit::Fuel);
            }
            index += 1;
        };
        let mut path = vec![];
        while last > 0 {
            last = path.push_mut(nodes.swap_remove(last)).parent;
        }
        path.reverse();
        Ok(Some(path))
    }
}
