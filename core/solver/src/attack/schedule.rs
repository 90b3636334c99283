//! Shares one amount of fuel among the goals of a protocol.
//!
//! The unit of work is a job: one time slice of one goal's search under one bound. Which jobs there are depends only on
//! the results of earlier ones, so the outcome is the same on any number of threads.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};

use cryptyc_ir::{GoalId, ValidProtocol};
use cryptyc_kernel::flow::Flow;
use cryptyc_kernel::replay::Attack;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{AttackProblem, Options, Outcome, Target};
use crate::Progress;
use crate::graph::{Invariants, has_state};
use crate::limits::{MAX_ATTACK_RUNS, MAX_REWRITE_DEPTH, POLL_INTERVAL, get_attack_fuel};
use crate::proof::Prover;
use crate::routing::MessageRouting;
use crate::search::{DepthFirstSearch, Problem, StopReason, Subtree};

/// The fuel of a job doubles with each round that leaves a bound unfinished, within these limits.
const MIN_SLICE: u64 = 8_000;
const MAX_SLICE: u64 = 256_000;
/// The fuel of each job in a protocol with state. A job repeats the descent to its subtree, which is long there.
const STATE_SLICE: u64 = 4_000_000;
/// The first jobs get this much for each step of the longest role, so that one trace can decide all of its goals.
const SLICE_PER_STEP: u64 = 40;
/// The most jobs between two checks of the fuel.
const MAX_BATCH_SIZE: usize = 32;
/// The size of a batch times the steps of the longest role stays below this.
const MAX_BATCH_STEPS: usize = 64_000;
/// A search uses the driver's threads once it has consumed this much.
const PARALLEL_THRESHOLD: u64 = 1_000_000;
/// What a goal gets once another has an attack: this much fuel, and this many more runs than that attack has.
const SECONDARY_FUEL: u64 = 600_000;
const SECONDARY_EXTRA_RUNS: u32 = 2;
/// The least fuel that goes into finding a cheaper attack with the same number of runs.
const MIN_OPTIMIZATION_FUEL: u64 = 3_000;
/// The cost of writing out one event of a trace and replaying it.
const FUEL_PER_EVENT: usize = 100;

/// Iterative deepening for one goal.
struct GoalSearch {
    goal: GoalId,
    is_primary: bool,
    /// No attack has this many runs or fewer.
    exhausted_runs: u32,
    /// The round of the iterative deepening. It bounds the runs, up to `Scheduler::max_runs`, and the nesting of rewriting.
    bound: u32,
    /// What remains under the bound. With nothing, the search is over.
    subtrees: VecDeque<Subtree>,
    has_hit_bound: bool,
    /// Whether the bound on rewriting has excluded a move in this round, which therefore exhausts no bound on runs.
    has_hit_rewrite_depth: bool,
    /// Whether some subtree was skipped, after which no bound counts as exhausted.
    is_incomplete: bool,
    consumed_fuel: u64,
    slice: u64,
    /// With its cost.
    attack: Option<(usize, Arc<Attack>)>,
}

struct Job {
    search_index: usize,
    goal: GoalId,
    bound: u32,
    subtree: Subtree,
    slice: u64,
    /// The most subtrees into which to divide what remains after the slice.
    split_count: usize,
}

#[derive(Default)]
struct JobResult {
    attack: Option<(usize, Arc<Attack>)>,
    remainder: Vec<Subtree>,
    has_hit_bound: bool,
    has_hit_rewrite_depth: bool,
    is_incomplete: bool,
    consumed_fuel: u64,
}

struct Scheduler<'p> {
    protocol: &'p ValidProtocol,
    flow: &'p Flow,
    routing: OnceLock<MessageRouting>,
    invariants: Option<&'p Invariants>,
    options: Options<'p>,
    max_runs: u32,
    max_role_length: usize,
    searches: Vec<GoalSearch>,
    idle_problems: Mutex<Vec<AttackProblem<'p>>>,
    consumed_fuel: u64,
    fuel: u64,
    /// The most runs of any attack so far.
    attack_runs: Option<u32>,
    /// For each goal that some attack so far violates, the first such attack with the fewest runs, and that number.
    violated_goals: FxHashMap<GoalId, (u32, Arc<Attack>)>,
}

pub fn find_attacks(protocol: &ValidProtocol, flow: &Flow, goals: &[GoalId], options: Options) -> Vec<Outcome> {
    let max_runs = options.max_runs.unwrap_or(MAX_ATTACK_RUNS);
    let primary_goals: FxHashSet<_> = options.primary_goals.iter().collect();
    let start_search = |&goal: &GoalId| GoalSearch {
        goal,
        is_primary: primary_goals.contains(&goal),
        exhausted_runs: 0,
        bound: max_runs.min(1),
        subtrees: [Subtree::default()].into(),
        has_hit_bound: false,
        has_hit_rewrite_depth: false,
        is_incomplete: false,
        consumed_fuel: 0,
        slice: if has_state(protocol) { STATE_SLICE } else { MIN_SLICE },
        attack: None,
    };
    let invariants = (options.invariants.is_none() && has_state(protocol))
        .then(|| Prover::new(protocol, flow).compute_invariants(options.driver));
    let mut scheduler = Scheduler {
        protocol,
        flow,
        routing: OnceLock::new(),
        invariants: options.invariants.or(invariants.as_ref()),
        options,
        max_runs,
        max_role_length: protocol.roles.iter().map(|role| protocol.iter_subtree(role.start).len()).max().unwrap_or(1),
        searches: goals.iter().map(start_search).collect(),
        idle_problems: Mutex::default(),
        consumed_fuel: 0,
        fuel: options.fuel.unwrap_or(get_attack_fuel(goals.len())),
        attack_runs: options.known_attack_runs,
        violated_goals: FxHashMap::default(),
    };
    scheduler.run();
    let get_outcome = |search: &GoalSearch| {
        let attack = search.attack.as_ref().map(|(_, attack)| attack).or_else(|| scheduler.find_shared_attack(search));
        attack.map_or(Outcome::NoneWithin { runs: search.exhausted_runs }, |attack| Outcome::Attack(attack.clone()))
    };
    scheduler.searches.iter().map(get_outcome).collect()
}

impl Scheduler<'_> {
    fn run(&mut self) {
        // An attack on a role's last goal often violates the earlier ones too.
        let mut active: Vec<_> = (0..self.searches.len()).collect();
        active.sort_by_key(|&index| std::cmp::Reverse(self.protocol.goals[self.searches[index].goal].step));
        let max_batch_size = (MAX_BATCH_STEPS / self.max_role_length).clamp(1, MAX_BATCH_SIZE);
        while !active.is_empty() {
            // In a batch of one, each goal can use the attacks on the goals before it.
            let batch_size = if self.consumed_fuel < PARALLEL_THRESHOLD { 1 } else { max_batch_size };
            let jobs_per_goal = (batch_size / active.len()).max(1);
            for batch in active.chunks(batch_size) {
                if self.consumed_fuel >= self.fuel || self.is_cancelled() {
                    return;
                }
                let share = (self.fuel - self.consumed_fuel) / (active.len() * jobs_per_goal) as u64;
                let batch: Vec<_> =
                    batch.iter().copied().filter(|&index| self.is_active(&self.searches[index])).collect();
                let jobs: Vec<_> =
                    batch.iter().flat_map(|&index| self.take_jobs(index, jobs_per_goal, share)).collect();
                self.run_jobs(&jobs)
                    .into_iter()
                    .zip(&jobs)
                    .rev()
                    .for_each(|(result, job)| self.merge_result(job, result));
                batch.iter().for_each(|&index| self.advance_bound(index));
            }
            active.retain(|&index| self.is_active(&self.searches[index]));
            let runs = active.iter().map(|&index| self.searches[index].exhausted_runs).min();
            if let (Some(driver), Some(runs), PARALLEL_THRESHOLD..) = (self.options.driver, runs, self.consumed_fuel) {
                driver.report(Progress { runs, work: self.consumed_fuel.min(self.fuel), budget: self.fuel });
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        self.consumed_fuel >= POLL_INTERVAL && self.options.driver.is_some_and(|driver| driver.is_cancelled())
    }

    /// An attack on another goal that violates the goal of `search` with the fewest runs that are still possible.
    fn find_shared_attack(&self, search: &GoalSearch) -> Option<&Arc<Attack>> {
        let (runs, attack) = self.violated_goals.get(&search.goal)?;
        (*runs <= search.exhausted_runs + 1).then_some(attack)
    }

    fn is_active(&self, search: &GoalSearch) -> bool {
        let is_within_secondary_limits =
            |runs: u32| search.consumed_fuel < SECONDARY_FUEL && search.bound <= (runs + SECONDARY_EXTRA_RUNS).max(4);
        !search.subtrees.is_empty()
            && self.find_shared_attack(search).is_none()
            && (search.is_primary
                || self.violated_goals.contains_key(&search.goal)
                || self.attack_runs.is_none_or(is_within_secondary_limits))
    }

    fn take_jobs(&mut self, search_index: usize, max_count: usize, share: u64) -> Vec<Job> {
        let search = &mut self.searches[search_index];
        let min_slice =
            MIN_SLICE.max(if self.consumed_fuel == 0 { SLICE_PER_STEP * self.max_role_length as u64 } else { 0 });
        let (goal, bound, slice) = (search.goal, search.bound, search.slice.min(share).max(min_slice));
        let (count, split_count) =
            (search.subtrees.len().min(max_count), if search.subtrees.len() < max_count { 4 } else { 1 });
        search
            .subtrees
            .drain(..count)
            .map(|subtree| Job { search_index, goal, bound, subtree, slice, split_count })
            .collect()
    }

    fn run_jobs(&self, jobs: &[Job]) -> Vec<JobResult> {
        let is_large =
            self.consumed_fuel >= PARALLEL_THRESHOLD && jobs.len() > 1 && jobs.iter().any(|job| job.slice > MIN_SLICE);
        let Some(driver) = self.options.driver.filter(|_| is_large) else {
            return jobs.iter().map(|job| self.run_job(job)).collect();
        };
        let results: Vec<_> = jobs.iter().map(|_| OnceLock::new()).collect();
        driver.for_each(jobs.len(), &|index| _ = results[index].set(self.run_job(&jobs[index])));
        results.into_iter().map(|result| result.into_inner().expect("the driver runs every job")).collect()
    }

    fn run_job(&self, job: &Job) -> JobResult {
        if self.is_cancelled() {
            return JobResult { is_incomplete: true, ..JobResult::default() };
        }
        let lock_idle = || self.idle_problems.lock().expect("no job panics");
        let idle = lock_idle().pop();
        let mut problem = idle.unwrap_or_else(|| AttackProblem::new(self.protocol, self.flow));
        problem.system.graph.invariants = self.invariants;
        problem.reset_for_target(Target::Violate(job.goal), job.bound.min(self.max_runs), job.bound);
        let (start, mut search, mut result) =
            (problem.get_consumed_fuel(), DepthFirstSearch::new(job.subtree.clone()), JobResult::default());
        let mut allowance = job.slice;
        loop {
            let before = problem.get_consumed_fuel();
            let stop_reason = search.resume(&mut problem, allowance);
            let after = problem.get_consumed_fuel();
            match stop_reason {
                StopReason::Solved => self.validate_candidate(&mut problem, job.goal, &mut result),
                StopReason::OutOfFuel => result.remainder = search.split_remainder(job.split_count),
                StopReason::Exhausted => break,
            }
            if !result.remainder.is_empty() {
                break;
            }
            allowance = match result.attack {
                Some((cost, _)) if problem.cost_bound.replace(cost).is_none() => {
                    MIN_OPTIMIZATION_FUEL.max((after - start) / 2)
                }
                _ => allowance.saturating_sub(problem.get_consumed_fuel() - before),
            };
        }
        (result.has_hit_bound, result.has_hit_rewrite_depth) = (problem.has_hit_bound, problem.has_hit_rewrite_depth);
        result.is_incomplete |= problem.system.graph.unifier.has_hit_depth_limit;
        result.consumed_fuel = problem.get_consumed_fuel() - start;
        lock_idle().push(problem);
        result
    }

    fn validate_candidate(&self, problem: &mut AttackProblem, goal: GoalId, result: &mut JobResult) {
        let cost = problem.compute_cost();
        problem.minimize_trace(self.routing.get_or_init(|| MessageRouting::new(self.protocol)));
        problem.system.graph.consume_fuel(FUEL_PER_EVENT * problem.system.graph.events.len());
        match problem.iter_traces().find_map(|trace| Attack::replay(self.protocol, self.flow, trace, goal).ok()) {
            Some(attack) => {
                result.attack =
                    Some((cost, Arc::new(super::prune::prune_oracle_runs(self.protocol, self.flow, attack))))
            }
            None => result.is_incomplete = true,
        }
    }

    /// Results come last first, so that what remains stays in its order, and the first of two equal attacks wins.
    fn merge_result(&mut self, job: &Job, result: JobResult) {
        let search = &mut self.searches[job.search_index];
        self.consumed_fuel += result.consumed_fuel;
        search.consumed_fuel += result.consumed_fuel;
        search.has_hit_bound |= result.has_hit_bound;
        search.has_hit_rewrite_depth |= result.has_hit_rewrite_depth;
        search.is_incomplete |= result.is_incomplete;
        result.remainder.into_iter().rev().for_each(|subtree| search.subtrees.push_front(subtree));
        if let Some(found) = result.attack.filter(|found| search.attack.as_ref().is_none_or(|best| found.0 <= best.0)) {
            self.attack_runs = self.attack_runs.max(Some(job.bound));
            search.attack = Some(found);
        }
    }

    fn advance_bound(&mut self, index: usize) {
        let search = &mut self.searches[index];
        if let Some((_, attack)) = &search.attack {
            search.subtrees.clear();
            let runs = attack.get_execution().count_participants(self.protocol) as u32;
            for violation in attack.get_violations() {
                if self.violated_goals.get(&violation.goal).is_none_or(|(fewest_runs, _)| runs < *fewest_runs) {
                    self.violated_goals.insert(violation.goal, (runs, attack.clone()));
                }
            }
        } else if !search.subtrees.is_empty() {
            search.slice = (2 * search.slice).min(MAX_SLICE).max(search.slice);
        } else {
            let has_hit_bound = std::mem::take(&mut search.has_hit_bound);
            let is_truncated = std::mem::take(&mut search.has_hit_rewrite_depth) && has_hit_bound;
            if !search.is_incomplete && !is_truncated {
                search.exhausted_runs = if has_hit_bound { search.bound.min(self.max_runs) } else { self.max_runs };
            }
            let last_bound = if is_truncated { self.max_runs.max(MAX_REWRITE_DEPTH - 1) } else { self.max_runs };
            if has_hit_bound && search.bound < last_bound {
                search.bound += 1;
                search.subtrees.push_back(Subtree::default());
            }
        }
    }
}
