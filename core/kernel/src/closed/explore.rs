//! Enumerates the reachable states breadth first, and decides each goal from their graph.

use cryptyc_ir::GoalId;
use cryptyc_ir::closed::{Address, Goal, Program, Register};
use oxc_index::{IndexVec, index_vec};

use super::fairness::{Edge, Graph, Lasso, find_lasso, trace_path};
use super::replay::replay_lasso;
use super::state_set::StateSet;
use super::{Counterexample, Limit, Limits, Machine, Value, Values};

/// The fuel between two calls of an exploration's `poll`.
const POLL_INTERVAL: u64 = 2_000_000;

#[derive(Clone, Debug)]
pub enum Verdict {
    Holds,
    Violated(Counterexample),
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Exploration {
    pub verdicts: IndexVec<GoalId, Verdict>,
    /// Whether the transitions from every reachable state were executed.
    pub is_complete: bool,
    /// What left a goal `Unknown`.
    pub limit: Option<Limit>,
    pub state_count: usize,
    /// For each `Assert`, `Probe` and `Finish`, whether one of those transitions executes it.
    pub is_executed: IndexVec<Address, bool>,
    /// Those of the counterexamples, if there are any.
    pub values: Values,
    /// The values that the prologue sets.
    pub registers: IndexVec<Register, Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub state_count: usize,
    /// How much is consumed of the nearest limit.
    pub percent: u32,
}

pub(super) struct Explorer<'a> {
    pub program: &'a Program,
    pub limits: Limits,
    pub machine: Machine<'a>,
    pub states: StateSet,
    /// For each state, the reverse of the edge that first led to it.
    parents: Vec<Edge>,
    /// It omits the edges from a state in which the condition of every `Eventually` is true.
    graph: Graph,
    /// For each `Eventually`, whether its condition is false in each state of `graph`.
    conditions: Vec<(GoalId, Address, Vec<bool>)>,
    /// For each `Invariant`, the first state with a transition that violates it.
    violations: IndexVec<GoalId, Option<u32>>,
    is_executed: IndexVec<Address, bool>,
    poll: &'a mut dyn FnMut(Progress) -> bool,
    next_poll: u64,
}

/// Decides the goals of `program`. It ends early if all are violated, or if `poll` returns true.
pub fn explore(program: &Program, limits: Limits, poll: &mut dyn FnMut(Progress) -> bool) -> Exploration {
    let mut result = Exploration {
        verdicts: index_vec![Verdict::Unknown; program.goals.len()],
        is_complete: false,
        limit: None,
        state_count: 0,
        is_executed: index_vec![false; program.code.len()],
        values: Values::new(limits),
        registers: IndexVec::new(),
    };
    let machine = match Machine::new(program, limits) {
        Ok(machine) => machine,
        Err(limit) => return Exploration { limit: Some(limit), ..result },
    };
    let conditions = program.goals.iter_enumerated().filter_map(|(id, goal)| match *goal {
        Goal::Eventually(condition) => Some((id, condition, vec![])),
        Goal::Invariant => None,
    });
    let mut explorer = Explorer {
        program,
        limits,
        machine,
        states: StateSet::new(),
        parents: vec![Edge::NONE],
        graph: Graph::default(),
        conditions: conditions.collect(),
        violations: index_vec![None; program.goals.len()],
        is_executed: result.is_executed.clone(),
        poll,
        next_poll: POLL_INTERVAL,
    };
    result.limit = explorer.expand_states().err();
    result.is_complete = result.limit.is_none() && explorer.graph.len() == explorer.states.len();
    // The graph is analysed with fuel of its own, so that what was found before a limit stands.
    explorer.states.drop_index();
    explorer.machine.reset_fuel();
    explorer.next_poll = POLL_INTERVAL;
    for goal in program.goals.indices() {
        match explorer.find_counterexample(goal) {
            Ok(Some(counterexample)) => result.verdicts[goal] = Verdict::Violated(counterexample),
            Ok(None) if result.is_complete => result.verdicts[goal] = Verdict::Holds,
            Ok(None) => {}
            Err(Limit::Cancelled) => result.limit = Some(Limit::Cancelled),
            Err(limit) => result.limit = result.limit.or(Some(limit)),
        }
    }
    if result.verdicts.iter().any(|verdict| matches!(verdict, Verdict::Violated(_))) {
        (result.values, result.registers) = (explorer.machine.evaluator.values, explorer.machine.registers);
    }
    Exploration { state_count: explorer.states.len(), is_executed: explorer.is_executed, ..result }
}

impl Explorer<'_> {
    fn expand_states(&mut self) -> Result<(), Limit> {
        self.states.insert_state(&self.machine.store, self.limits.states)?;
        let (mut edges, mut open_goal_count) = (vec![], self.program.goals.len());
        while self.graph.len() < self.states.len() && open_goal_count > 0 {
            let source = self.graph.len() as u32;
            self.machine.store.load_state(self.states.iter_entries(source));
            let mut keeps_edges = false;
            for (_, condition, is_false) in &mut self.conditions {
                keeps_edges |= *is_false.push_mut(!self.machine.has_path(*condition)?);
            }
            self.machine.start_paths(self.program.entry);
            while let Some(instance) = self.machine.find_next_path()? {
                self.machine.marks.iter().for_each(|&address| self.is_executed[address] = true);
                for goal in self.machine.iter_violations() {
                    open_goal_count -= usize::from(self.violations[goal].is_none());
                    self.violations[goal].get_or_insert(source);
                }
                let target = self.states.insert_state(&self.machine.store, self.limits.states)?;
                if target as usize == self.parents.len() {
                    self.parents.push(Edge { instance, state: source });
                }
                edges.extend(keeps_edges.then_some(Edge { instance, state: target }));
            }
            self.graph.add_state(&mut edges);
            self.consume_fuel(self.machine.store.count_entries() as u64)?;
            if self.count_bytes() > self.limits.bytes {
                return Err(Limit::Bytes);
            }
        }
        Ok(())
    }

    /// The tables with one entry for each state are bounded by the limit on states instead.
    fn count_bytes(&self) -> usize {
        let graph_bytes = 8 * self.graph.count_edges() + self.conditions.len() * self.graph.len();
        self.states.count_bytes() + self.machine.get_values().bytes + graph_bytes
    }

    pub fn consume_fuel(&mut self, fuel: u64) -> Result<(), Limit> {
        self.machine.consume_fuel(fuel);
        let consumed_fuel = self.machine.get_fuel();
        if consumed_fuel >= self.next_poll {
            let (state_count, Limits { states, bytes, fuel, .. }) = (self.states.len(), self.limits);
            let shares = [(state_count as u64, states as u64), (self.count_bytes() as u64, bytes as u64)];
            let shares = shares.into_iter().chain([(consumed_fuel, fuel)]);
            let percent = shares.map(|(consumed, limit)| 100 * consumed / limit).fold(0, u64::max).min(100) as u32;
            if (self.poll)(Progress { state_count, percent }) {
                return Err(Limit::Cancelled);
            }
            self.next_poll = consumed_fuel + POLL_INTERVAL;
        }
        if consumed_fuel > self.limits.fuel { Err(Limit::Fuel) } else { Ok(()) }
    }

    fn find_counterexample(&mut self, goal: GoalId) -> Result<Option<Counterexample>, Limit> {
        let lasso = match self.conditions.binary_search_by_key(&goal, |condition| condition.0) {
            Ok(index) => {
                let (graph, is_false) =
                    (std::mem::take(&mut self.graph), std::mem::take(&mut self.conditions[index].2));
                let lasso = find_lasso(&graph, &is_false, &mut |fuel| self.consume_fuel(fuel));
                self.graph = graph;
                lasso?
            }
            Err(_) => self.violations[goal]
                .map(|state| Lasso { stem: trace_path(0, state, |it| self.parents[it as usize]), cycle: vec![] }),
        };
        lasso.map(|lasso| replay_lasso(self, goal, &lasso)).transpose()
    }
}
