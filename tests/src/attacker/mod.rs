//! A concrete Dolev-Yao attacker that acts at random: it starts runs, schedules their steps, advances the time, forges
//! and replays messages, applies destructors and takes reveals.
//!
//! It interprets the model on ground values, as the manual defines it. It shares nothing with the lowering, the type
//! checker, the solver or the kernel, so a violation of a proved goal is a fault of one of them.

mod evaluation;
mod goals;
mod inputs;
mod knowledge;
mod steps;
mod values;

use cryptyc_core::model::{Action, Attacker, Protocol, RoleId, StepId, TableId};
use cryptyc_core::terms::TermId;
use evaluation::Environment;
use fastrand::Rng;
use goals::{GroundLabel, StatedGoal};
use knowledge::Knowledge;
use rustc_hash::FxHashMap;
use steps::Run;
use values::{Arguments, Value, Values};

/// The most runs of each execution, in rotation. The last is used only for a file with a cell or a table.
const RUN_LIMITS: [usize; 8] = [2, 3, 1, 2, 3, 4, 6, 14];
/// How often a move is tried with other random choices, if it has no effect.
const ATTEMPTS_PER_MOVE: usize = 3;
/// Fuel counts the steps that are tried and the terms that are evaluated. An execution starts no move beyond the first
/// amount, and no execution starts once all have consumed the second on average.
const MAX_FUEL_PER_EXECUTION: usize = 2_500;
const MEAN_FUEL_PER_EXECUTION: usize = 500;

/// What the executions of one protocol did. The lists are indexed by goal.
#[derive(Clone, Debug, Default)]
pub struct Observations {
    /// The fewest runs of an execution that violated the goal.
    pub violations: Vec<Option<usize>>,
    /// How often a run got to the goal's statement with all of its honesty assumptions true.
    pub reached_counts: Vec<usize>,
    pub applied_rule_count: usize,
    pub taken_reveal_count: usize,
}

/// An entry of an execution's log. The log is the only state that runs share, so truncating it undoes steps.
enum Effect {
    Output(Value),
    /// `address` is the cell, applied to its arguments.
    Write {
        address: Value,
        value: Value,
    },
    Insert {
        table: TableId,
        fields: Arguments,
    },
    /// Removes the row that the entry at this index inserted.
    Remove(usize),
    Begin {
        label: GroundLabel,
        is_repeatable: bool,
    },
    Reveal {
        label: GroundLabel,
        value: Value,
    },
    /// The attacker takes the reveal at this index.
    Take(usize),
    Goal(StatedGoal),
}

/// What the attacker reads off the model once, for all executions.
struct Hints {
    /// The `Match` steps that test each variable as a whole.
    matches: FxHashMap<TermId, Vec<StepId>>,
    /// For the last step of each arm, its `Join` and its index among the predecessors.
    joins: FxHashMap<StepId, (StepId, usize)>,
    numerals: Vec<i128>,
    has_xor: bool,
}

struct Execution<'a> {
    model: &'a Protocol,
    hints: &'a Hints,
    rng: &'a mut Rng,
    values: Values,
    knowledge: Knowledge,
    log: Vec<Effect>,
    time: i128,
    /// The hosts that parameters range over. An entry that repeats is chosen more often.
    hosts: Vec<Value>,
    /// The probability, in sixteenths, that another run is scheduled after a step on the state.
    preemption_rate: u8,
    applied_rule_count: usize,
    consumed_fuel: usize,
}

/// Runs up to `execution_count` random executions of `model`. No execution violates an `eventually`.
pub fn run_executions(model: &Protocol, execution_count: usize, rng: &mut Rng) -> Observations {
    let (hints, goal_count) = (Hints::new(model), model.goals.len());
    let mut observations = Observations {
        violations: vec![None; goal_count],
        reached_counts: vec![0; goal_count],
        ..Observations::default()
    };
    let is_stateless = model.cells.is_empty() && model.tables.is_empty();
    let run_limits = &RUN_LIMITS[..RUN_LIMITS.len() - usize::from(is_stateless)];
    let mut remaining_fuel = MEAN_FUEL_PER_EXECUTION * execution_count;
    for &run_limit in run_limits.iter().cycle().take(execution_count) {
        if remaining_fuel == 0 {
            break;
        }
        let mut execution = Execution::new(model, &hints, rng);
        let run_count = execution.run_schedule(run_limit);
        remaining_fuel = remaining_fuel.saturating_sub(execution.consumed_fuel);
        let violated_goals = execution.list_violated_goals();
        // An integer that is out of range made a term fail, which it does not in the language.
        if execution.values.has_overflowed {
            continue;
        }
        for goal in violated_goals {
            let fewest = &mut observations.violations[goal.index()];
            *fewest = Some(fewest.map_or(run_count, |earlier| earlier.min(run_count)));
        }
        for effect in &execution.log {
            match effect {
                Effect::Goal(stated) => observations.reached_counts[stated.goal.index()] += 1,
                Effect::Take(_) => observations.taken_reveal_count += 1,
                _ => {}
            }
        }
        observations.applied_rule_count += execution.applied_rule_count;
    }
    observations
}

impl Hints {
    fn new(model: &Protocol) -> Self {
        let mut numerals: Vec<_> = model.integers.iter().filter_map(|numeral| numeral.try_into().ok()).collect();
        numerals.extend([0, 1]);
        let mut hints =
            Self { matches: FxHashMap::default(), joins: FxHashMap::default(), numerals, has_xor: model.has_xor() };
        for (id, step) in model.steps.iter_enumerated() {
            match &step.action {
                Action::Match { value, .. } => hints.matches.entry(*value).or_default().push(id),
                Action::Join { predecessors, .. } => {
                    hints.joins.extend(predecessors.iter().enumerate().map(|(index, &last)| (last, (id, index))))
                }
                _ => {}
            }
        }
        hints
    }
}

impl<'a> Execution<'a> {
    /// Executions differ in their hosts and their scheduling, as in swarm testing (Groce and others, 2012).
    fn new(model: &'a Protocol, hints: &'a Hints, rng: &'a mut Rng) -> Self {
        let mut values = Values::default();
        let mut hosts: Vec<_> = (0..rng.usize(1..=2)).flat_map(|number| [values.add_honest_host(number); 3]).collect();
        if model.attacker != Attacker::Outsider && rng.bool() {
            hosts.extend([values.add_compromised_host(); 2]);
        }
        if rng.u8(..4) == 0 {
            hosts.extend(values.add_constant_hosts(model));
        }
        let (time, preemption_rate) = (rng.i128(0..3), [0, 3, 8][rng.usize(..3)]);
        let (knowledge, log) = Default::default();
        Self {
            model,
            hints,
            rng,
            values,
            knowledge,
            log,
            time,
            hosts,
            preemption_rate,
            applied_rule_count: 0,
            consumed_fuel: 0,
        }
    }

    /// Returns the number of runs that it started.
    fn run_schedule(&mut self, run_limit: usize) -> usize {
        let (mut runs, mut run_count) = (Vec::<Run>::new(), 0);
        // An attacker that takes every reveal excuses most goals.
        let reveal_rate = [0, 4, 12][self.rng.usize(..3)];
        for _ in 0..8 + 5 * run_limit {
            if self.consumed_fuel >= MAX_FUEL_PER_EXECUTION {
                break;
            }
            let can_start = run_count < run_limit && !self.model.roles.is_empty();
            if can_start && self.rng.usize(..=runs.len().min(2)) == 0 {
                let role = RoleId::new(self.rng.usize(..self.model.roles.len()));
                let mut run = Run::new(self.model.roles[role].start, Environment::new(self.model));
                if self.try_move(&mut run) {
                    run_count += 1;
                    runs.push(run);
                }
            } else if let Some(index) = self.rng.choice(0..runs.len()) {
                self.try_move(&mut runs[index]);
            } else {
                break;
            }
            runs.retain(|run| !run.has_ended());
            if self.rng.u8(..16) < reveal_rate {
                self.take_random_reveal();
            }
            self.apply_random_rule();
            if self.rng.u8(..6) == 0 {
                let delay = if self.rng.bool() { 0 } else { self.choose_numeral().saturating_abs() };
                self.time = self.time.saturating_add(delay).saturating_add(1);
            }
        }
        run_count
    }

    /// Returns whether `run` has advanced. The attacker then learns what it has output.
    fn try_move(&mut self, run: &mut Run) -> bool {
        let log_length = self.log.len();
        let has_advanced = (0..ATTEMPTS_PER_MOVE).any(|_| self.advance_run(run));
        for index in log_length..self.log.len() {
            if let Effect::Output(message) = self.log[index] {
                self.learn_value(message);
            }
        }
        has_advanced
    }

    fn take_random_reveal(&mut self) {
        let reveals = self.log.iter().enumerate().filter_map(|(index, effect)| match effect {
            Effect::Reveal { value, .. } => Some((index, *value)),
            _ => None,
        });
        if let Some((index, value)) = self.rng.choice(reveals.collect::<Vec<_>>()) {
            self.log.push(Effect::Take(index));
            self.learn_value(value);
        }
    }
}
