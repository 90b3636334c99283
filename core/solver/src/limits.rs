//! The solver's limits, each of which `docs/limits.md` states. Fuel counts elementary steps, and never time.

/// The most runs in an attack, unless the caller sets another bound.
pub const MAX_ATTACK_RUNS: u32 = 32;

/// In an attack, the most nested applications of rules whose result is neither a subterm nor a constant.
pub const MAX_REWRITE_DEPTH: u32 = MAX_ATTACK_RUNS + 1;

/// In an attack, the most terms that the attacker combines by exclusive-or for one value.
pub const MAX_COMBINED_TERMS: u32 = 32;

/// The most remainders in one case of a proof, given the number of operands of the protocol's exclusive-ors.
pub fn get_max_remainders(operand_count: usize) -> usize {
    32 + 8 * operand_count
}

/// The most passes of loops in an attack, in all runs together.
pub const MAX_PASSES: usize = 100;

/// The most passes of loops that a search with `run_count` further runs adds.
pub fn get_max_passes(run_count: u32) -> u32 {
    6 * run_count.saturating_mul(run_count).min(100)
}

/// How often one step may occur in a sequence of runs, each of which was added to explain the one before.
pub const MAX_UNROLLINGS: u32 = 4;

/// The fuel for one strategy on one clause and its lemmas, given the number of steps of the protocol.
pub fn get_attempt_fuel(step_count: usize) -> u64 {
    2_000_000 + 200 * step_count as u64
}

/// The fuel for all proofs of one protocol.
pub fn get_proof_fuel(step_count: usize) -> u64 {
    100_000_000 + 5_000 * step_count as u64
}

/// The fuel for the search for attacks on `goal_count` goals of one protocol.
pub fn get_attack_fuel(goal_count: usize) -> u64 {
    (40_000_000 + 20_000 * goal_count as u64).min(300_000_000)
}

/// The fuel for the searches for honest executions that fail, given the number of steps of the protocol.
pub fn get_honest_failure_fuel(step_count: usize) -> u64 {
    (10_000_000 + 250 * step_count as u64).min(50_000_000)
}

/// The fuel for all searches for honest executions, including those that succeed.
pub fn get_honest_total_fuel(step_count: usize) -> u64 {
    20_000_000 + 500 * step_count as u64
}

/// The fuel that a search consumes between two polls of [`Driver::is_cancelled`](crate::Driver::is_cancelled).
pub(crate) const POLL_INTERVAL: u64 = 250_000;
