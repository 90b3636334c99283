//! Runs the product's engines on one protocol, with the campaign's budgets.

use cryptyc_core::lower::closed::lower_closed_protocol;
use cryptyc_core::lower::{Lowered, lower_protocol};
use cryptyc_core::model::{GoalId, Protocol};
use cryptyc_core::prove::closed::{Extent, StateSpace};
use cryptyc_core::prove::{ProofSearch, is_liveness_goal};
use cryptyc_core::typecheck;
use cryptyc_kernel::replay::Attack;
use cryptyc_solver::Invariants;
use cryptyc_solver::attack::{Options, Outcome, find_attacks};

use crate::mutate::obfuscation::deobfuscate;

/// The fuel of one search for attacks on several goals of a mutant together: of the first on the open goals, of that on
/// the proved goals, and of the one that precedes the prover's last strategies.
const FIRST_FUEL: u64 = 50_000;
const FUEL_FOR_PROVED_GOALS: u64 = 100_000;
const LAST_FUEL: u64 = 1_000_000;

/// When a mutant gets the long search and the prover's last strategies, which take most of the time if it has state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Escalation {
    Always,
    UnlessAttacked,
    Never,
}

#[derive(Clone, Debug, Default)]
pub(super) struct GoalResult {
    pub text: String,
    pub is_proved: bool,
    /// Whether the kernel has replayed a violation, from the search, an open case or an exploration.
    pub is_attacked: bool,
    /// The fewest runs in an attack, if the search found one.
    pub attack_runs: Option<usize>,
    /// The search has excluded an attack with this many runs or fewer.
    pub exhausted_bound: u32,
}

/// One protocol with the result for each of its goals.
pub(super) struct Evaluation {
    pub protocol: Protocol,
    lowered: Lowered,
    invariants: Invariants,
    pub goals: Vec<GoalResult>,
    /// Whether every annotation and contract is proved too.
    pub is_complete: bool,
    pub has_rejection: bool,
}

/// Explores a closed file as far as an editor does. Returns `None` for any other.
pub(super) fn explore_states(protocol: &Protocol) -> Option<StateSpace> {
    let program = protocol.is_closed.then(|| lower_closed_protocol(protocol).ok())??;
    let extent = if protocol.liveness_conditions.is_empty() { Extent::First } else { Extent::Brief };
    Some(StateSpace::explore(&program, extent, None))
}

/// Searches for attacks on `goals`, with the product's budget if `fuel` is `None`, and records them in `results`.
fn search_goals(
    lowered: &Lowered,
    invariants: &Invariants,
    goals: &[GoalId],
    fuel: Option<u64>,
    results: &mut [GoalResult],
) {
    let goals: Vec<_> = goals.iter().map(|goal| cryptyc_ir::GoalId::new(goal.index())).collect();
    let options = Options {
        fuel,
        invariants: Some(invariants),
        primary_goals: if fuel.is_none() { &goals } else { &[] },
        ..Options::default()
    };
    for (goal, outcome) in goals.iter().zip(find_attacks(&lowered.protocol, &lowered.flow, &goals, options)) {
        match outcome {
            Outcome::Attack(attack) => {
                let runs = attack.get_execution().count_participants(&lowered.protocol);
                results[goal.index()].attack_runs = Some(runs);
                record_violations(&attack, results);
            }
            Outcome::NoneWithin { runs } => {
                results[goal.index()].exhausted_bound = runs.max(results[goal.index()].exhausted_bound)
            }
        }
    }
}

fn record_violations(attack: &Attack, results: &mut [GoalResult]) {
    for violation in attack.get_violations() {
        results.get_mut(violation.goal.index()).into_iter().for_each(|result| result.is_attacked = true);
    }
}

impl Evaluation {
    /// Proves what it can, and attacks the rest. With `Escalation::Always` the solver also gets the goals that an exploration
    /// decides, so that each checks the other. Returns `None` if the file is too large for the IR.
    pub fn new(protocol: Protocol, escalation: Escalation) -> Option<Self> {
        let lowered = lower_protocol(&protocol).ok()?;
        let texts = protocol.goals.iter().map(|goal| deobfuscate(&goal.text));
        let mut goals: Vec<_> = texts.map(|text| GoalResult { text, ..GoalResult::default() }).collect();
        let type_proof = typecheck::uses_contracts(&protocol).then(|| typecheck::check_contracts(&protocol, None));
        let states = explore_states(&protocol);
        let decided = states.as_ref().filter(|_| escalation != Escalation::Always);
        let mut search = ProofSearch::start(&protocol, type_proof.flatten(), decided, || Some(&lowered), None);
        let list_open_goals = |search: &ProofSearch, goals: &[GoalResult]| -> Vec<_> {
            search.list_open_goals().into_iter().filter(|goal| !goals[goal.index()].is_attacked).collect()
        };
        let invariants = search.get_invariants().cloned().unwrap_or_default();
        let is_explored = |goal: GoalId| states.as_ref().is_some_and(|states| states.decides_goal(goal));
        search.try_induction(|_| false);
        search_goals(&lowered, &invariants, &list_open_goals(&search, &goals), Some(FIRST_FUEL), &mut goals);
        let has_attack = protocol.goals.indices().any(|id| {
            goals[id.index()].is_attacked || states.as_ref().is_some_and(|it| it.get_counterexample(id).is_some())
        });
        let escalates = escalation == Escalation::Always || (escalation == Escalation::UnlessAttacked && !has_attack);
        let skipped_goals = search.list_open_goals();
        let mut open_goals = list_open_goals(&search, &goals);
        open_goals.retain(|&goal| escalates && !is_explored(goal));
        search_goals(&lowered, &invariants, &open_goals, Some(LAST_FUEL), &mut goals);
        search.complete(|goal| {
            goals[goal.index()].is_attacked || is_explored(goal) || (!escalates && skipped_goals.contains(&goal))
        });
        for goal in list_open_goals(&search, &goals) {
            let id = cryptyc_ir::GoalId::new(goal.index());
            let replay = |trace| Attack::replay(&lowered.protocol, &lowered.flow, trace, id).ok();
            search.find_counterexample(goal).and_then(replay).inspect(|attack| record_violations(attack, &mut goals));
        }
        let proofs = search.finish(|_| true, false);
        for (id, goal) in protocol.goals.indices().zip(&mut goals) {
            goal.is_proved = proofs.get_method(id).is_some() || states.as_ref().is_some_and(|it| it.proves_goal(id));
            goal.is_attacked |= states.as_ref().is_some_and(|states| states.get_counterexample(id).is_some());
        }
        let is_complete = proofs.is_complete() || (states.is_some() && goals.iter().all(|goal| goal.is_proved));
        Some(Self { is_complete, has_rejection: !proofs.rejections.is_empty(), protocol, lowered, invariants, goals })
    }

    pub fn attack_proved_goals(&mut self) {
        self.search_attacks(|_, goal| goal.is_proved, Some(FUEL_FOR_PROVED_GOALS));
    }

    /// Searches with `fuel`, or else with the product's budget, on each goal that `is_selected` and is no `eventually`.
    pub fn search_attacks(&mut self, is_selected: impl Fn(GoalId, &GoalResult) -> bool, fuel: Option<u64>) {
        let mut ids: Vec<_> = self.protocol.goals.indices().collect();
        ids.retain(|&id| is_selected(id, &self.goals[id.index()]) && !is_liveness_goal(&self.protocol, id));
        search_goals(&self.lowered, &self.invariants, &ids, fuel, &mut self.goals);
    }

    /// The first goal that has another verdict in `other`, or a smallest attack of another size.
    pub fn find_difference(&self, other: &Self) -> Option<String> {
        let [ours, theirs] = [self, other].map(|evaluation| {
            let mut goals: Vec<_> = evaluation.goals.iter().collect();
            goals.sort_by_key(|goal| (&goal.text, goal.is_proved, goal.is_attacked, goal.attack_runs));
            goals
        });
        let is_changed = |(ours, theirs): &(&&GoalResult, &&GoalResult)| {
            let has_one_text = self.goals.iter().filter(|goal| goal.text == ours.text).count() == 1;
            (&ours.text, ours.is_proved, ours.is_attacked) != (&theirs.text, theirs.is_proved, theirs.is_attacked)
                || (has_one_text && ours.attack_runs.zip(theirs.attack_runs).is_some_and(|(left, right)| left != right))
        };
        let changed = ours.iter().zip(&theirs).find(is_changed).map(|(goal, _)| goal.text.clone());
        let is_file_changed = self.is_complete != other.is_complete || self.goals.len() != other.goals.len();
        changed.or_else(|| is_file_changed.then(|| "the file".into()))
    }
}
