//! The bounded search for attacks: iterative deepening on the number of runs, so that an attack has the fewest.

mod minimize;
mod problem;
mod prune;
mod schedule;
mod state;

use std::sync::Arc;

use cryptyc_ir::{GoalId, ValidProtocol};
use cryptyc_kernel::flow::Flow;
use cryptyc_kernel::replay::Attack;
pub(crate) use problem::{AttackProblem, Target};

use crate::{Driver, Invariants};

/// What the search has established about one goal.
#[derive(Clone, Debug)]
pub enum Outcome {
    /// No attack on the goal has fewer runs. Several goals can share one, which names the goal that it was found for.
    Attack(Arc<Attack>),
    /// No attack has this many runs or fewer. The attack on another goal may still violate this one.
    NoneWithin { runs: u32 },
}

impl Outcome {
    pub fn as_attack(&self) -> Option<&Attack> {
        if let Self::Attack(attack) = self { Some(attack) } else { None }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// The most runs in a trace, instead of `limits::MAX_ATTACK_RUNS`.
    pub max_runs: Option<u32>,
    /// The fuel for all goals together, instead of `limits::get_attack_fuel`.
    pub fuel: Option<u64>,
    /// Once any goal has an attack, only these goals keep their full share of the fuel.
    pub primary_goals: &'a [GoalId],
    /// The number of runs in an attack on some other goal that the caller already has.
    pub known_attack_runs: Option<u32>,
    /// Those of `Prover::get_invariants`, which the search otherwise proves again.
    pub invariants: Option<&'a Invariants>,
    pub driver: Option<&'a dyn Driver>,
}

/// Searches for an attack on each of `goals`, and returns the outcomes in their order.
pub fn find_attacks(protocol: &ValidProtocol, flow: &Flow, goals: &[GoalId], options: Options) -> Vec<Outcome> {
    if goals.is_empty() { vec![] } else { schedule::find_attacks(protocol, flow, goals, options) }
}
