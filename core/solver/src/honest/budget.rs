//! Runs searches within an amount of fuel and a bound on runs, and polls the driver meanwhile.

use std::cell::Cell;

use super::Cancelled;
use crate::Driver;
use crate::limits::POLL_INTERVAL;
use crate::search::{DepthFirstSearch, Problem, StopReason, Subtree};

/// The fuel for one query that routing along the sockets does not answer.
pub const QUERY_FUEL: u64 = 1_000_000;

/// The result of iterative deepening on the number of runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SearchResult {
    Found {
        runs: u32,
    },
    /// No execution has at most `runs` runs. If `is_exhaustive`, the bound pruned nothing, so none has more either.
    NotFound {
        runs: u32,
        is_exhaustive: bool,
    },
}

/// Calls `search` with each bound up to `max_runs`, and the remaining fuel. `search` returns why it stopped, the fuel
/// that it consumed, and whether the bound pruned a branch.
pub fn deepen_bound(
    max_runs: u32,
    mut fuel: u64,
    mut search: impl FnMut(u32, u64) -> (StopReason, u64, bool),
) -> SearchResult {
    for runs in 1..=max_runs {
        match search(runs, fuel) {
            (StopReason::Solved, ..) => return SearchResult::Found { runs },
            (StopReason::OutOfFuel, ..) => return SearchResult::NotFound { runs: runs - 1, is_exhaustive: false },
            (StopReason::Exhausted, consumed, true) => fuel = fuel.saturating_sub(consumed),
            (StopReason::Exhausted, _, false) => return SearchResult::NotFound { runs: max_runs, is_exhaustive: true },
        }
    }
    SearchResult::NotFound { runs: max_runs, is_exhaustive: false }
}

/// Polls the driver once for each `POLL_INTERVAL` of fuel, however many searches consume it.
pub struct Poller<'a> {
    driver: Option<&'a dyn Driver>,
    fuel_since_poll: Cell<u64>,
    is_cancelled: Cell<bool>,
}

impl<'a> Poller<'a> {
    pub fn new(driver: Option<&'a dyn Driver>) -> Self {
        Self { driver, fuel_since_poll: Cell::new(0), is_cancelled: Cell::new(false) }
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.get()
    }

    /// Returns `result`, unless a search that it rests on was cancelled.
    pub fn finish_query<T>(&self, result: T) -> Result<T, Cancelled> {
        if self.is_cancelled() { Err(Cancelled) } else { Ok(result) }
    }

    pub fn record_fuel(&self, consumed: u64) {
        self.fuel_since_poll.update(|fuel| fuel + consumed);
        if self.fuel_since_poll.get() >= POLL_INTERVAL && !self.is_cancelled() {
            self.fuel_since_poll.set(0);
            self.is_cancelled.set(self.driver.is_some_and(|driver| driver.is_cancelled()));
        }
    }

    /// Searches for the first solution of `problem`. A cancelled search stops with `OutOfFuel`.
    pub fn run_search(&self, problem: &mut impl Problem, mut fuel: u64) -> StopReason {
        let mut search = DepthFirstSearch::new(Subtree::default());
        while fuel > 0 && !self.is_cancelled() {
            let fuel_before = problem.get_consumed_fuel();
            let stop_reason = search.resume(problem, fuel.min(POLL_INTERVAL));
            let consumed = problem.get_consumed_fuel() - fuel_before;
            self.record_fuel(consumed);
            if stop_reason != StopReason::OutOfFuel {
                return stop_reason;
            }
            fuel = fuel.saturating_sub(consumed);
        }
        StopReason::OutOfFuel
    }
}
