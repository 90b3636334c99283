//! The search for attacks, and the choice of the traces that a report shows.

use std::cmp::Reverse;

use cryptyc_ir as ir;
use cryptyc_kernel::replay::Attack;
use cryptyc_solver::attack::{Options, Outcome, find_attacks};
use cryptyc_solver::limits::get_attack_fuel;
use cryptyc_solver::{Driver, Invariants};

use super::cancellation::CancellationRecorder;
use super::{Check, SearchOptions};
use crate::diagnostic::{Code, Diagnostic};
use crate::limits::XOR_LOOK_FACTOR;
use crate::lower::Lowered;
use crate::model::GoalId;
use crate::prove::is_liveness_goal;
use crate::report::wording::counted;
use crate::report::{GoalReport, Report, Story, TraceViewBuilder, Verdict};

/// For each goal, the result of the last search for an attack on it.
pub(super) type Outcomes = oxc_index::IndexVec<GoalId, Option<Outcome>>;

fn lower_goals(goals: &[GoalId]) -> Vec<ir::GoalId> {
    goals.iter().map(|goal| ir::GoalId::new(goal.index())).collect()
}

/// Each attack once, though several goals may share it.
pub(super) fn iter_distinct_attacks(outcomes: &Outcomes) -> impl Iterator<Item = &Attack> {
    outcomes.iter_enumerated().filter_map(|(goal, outcome)| {
        outcome.as_ref()?.as_attack().filter(|attack| attack.get_goal().index() == goal.index())
    })
}

/// Returns the goals that a search with `fuel_per_goal` breaks, with their outcomes.
pub(super) fn search_briefly(
    lowered: &Lowered,
    invariants: Option<&Invariants>,
    goals: &[GoalId],
    max_runs: Option<u32>,
    fuel_per_goal: u64,
) -> Vec<(GoalId, Outcome)> {
    let fuel_per_goal = fuel_per_goal * lowered.protocol.signature.xor.map_or(1, |_| XOR_LOOK_FACTOR);
    let fuel = Some((fuel_per_goal * goals.len() as u64).min(get_attack_fuel(goals.len())));
    let options = Options { max_runs, fuel, invariants, ..Options::default() };
    let outcomes = find_attacks(&lowered.protocol, &lowered.flow, &lower_goals(goals), options);
    goals.iter().copied().zip(outcomes).filter(|(_, outcome)| outcome.as_attack().is_some()).collect()
}

impl Check {
    /// Searches for an attack on each of `goals` that has neither a proof nor an attack yet.
    pub(super) fn search_among(
        &mut self,
        mut goals: Vec<GoalId>,
        options: SearchOptions,
        list_primary_goals: impl FnOnce(&Self) -> Vec<GoalId>,
    ) -> &mut Self {
        if self.is_closed() && !self.complete_exploration(&goals, options.driver) {
            return self;
        }
        goals.retain(|&goal| !self.is_decided(goal) && !is_liveness_goal(&self.loaded.protocol, goal));
        let mut outcomes = std::mem::take(&mut self.outcomes);
        let is_interrupted = self.update_outcomes(&mut outcomes, goals.clone(), None, options, list_primary_goals);
        if let Some(proofs) = self.proofs.as_ref().filter(|_| !is_interrupted) {
            self.replay_counterexamples(&mut outcomes, &goals, options, |goal| {
                proofs.find_failure(goal)?.counterexample.clone()
            });
        }
        (self.outcomes, self.interrupted) = (outcomes, is_interrupted || self.is_proof_cancelled());
        self
    }

    /// Searches for an attack on each of `goals` that has none in `outcomes`. Returns whether that was cancelled.
    pub(super) fn update_outcomes(
        &self,
        outcomes: &mut Outcomes,
        mut goals: Vec<GoalId>,
        invariants: Option<&Invariants>,
        SearchOptions { runs, driver }: SearchOptions,
        list_primary_goals: impl FnOnce(&Self) -> Vec<GoalId>,
    ) -> bool {
        goals.retain(|&goal| outcomes[goal].as_ref().and_then(Outcome::as_attack).is_none());
        let Some(Lowered { protocol, flow, .. }) = goals.first().and_then(|_| self.get_lowered()) else { return false };
        let recorder = driver.map(CancellationRecorder::new);
        let count_runs = |attack: &Attack| attack.get_execution().count_participants(protocol) as u32;
        let options = Options {
            max_runs: runs,
            fuel: None,
            primary_goals: &lower_goals(&list_primary_goals(self)),
            known_attack_runs: iter_distinct_attacks(outcomes).map(count_runs).max(),
            invariants,
            driver: recorder.as_ref().map(|recorder| recorder as &dyn Driver),
        };
        let found = find_attacks(protocol, flow, &lower_goals(&goals), options);
        goals.into_iter().zip(found).for_each(|(goal, outcome)| outcomes[goal] = Some(outcome));
        recorder.is_some_and(|recorder| recorder.has_observed_cancellation())
    }

    pub(super) fn iter_attacks(&self) -> impl Iterator<Item = &Attack> {
        iter_distinct_attacks(&self.outcomes)
    }

    /// The greatest number of runs within which the search has excluded an attack on `goal`, if that is positive.
    pub(super) fn get_exhausted_bound(&self, goal: GoalId) -> Option<usize> {
        match self.outcomes[goal] {
            Some(Outcome::NoneWithin { runs }) if runs > 0 => Some(runs as usize),
            _ => None,
        }
    }

    /// Adds the attacks and their diagnostics to `report`, and marks the goals that they violate.
    pub(super) fn report_attacks(&self, report: &mut Report) {
        let stories = self.build_closed_stories(&mut report.goals);
        report.attacks = self.add_attack_stories(stories, &mut report.goals);
        report.diagnostics.extend(report.attacks.iter().flat_map(|story| build_diagnostics(story, &report.goals)));
    }

    /// Assigns each violated goal to a trace with the fewest runs, and among those to the one that violates the most.
    fn add_attack_stories(&self, mut stories: Vec<Story>, goals: &mut [GoalReport]) -> Vec<Story> {
        let mut attacks: Vec<_> = self.iter_attacks().collect();
        let Some((protocol, presentation)) = attacks.first().and_then(|_| self.build_presentation()) else {
            return stories;
        };
        attacks.sort_by_cached_key(|attack| {
            let violations = attack.get_violations().iter().filter(|violation| presentation.is_visible(violation.goal));
            (attack.get_execution().count_participants(protocol), Reverse(violations.count()))
        });
        let builder = TraceViewBuilder::new(protocol, &presentation);
        // A trace whose own goal is assigned to another is shown only if it violates a goal that no other does.
        for is_second_pass in [false, true] {
            for attack in &attacks {
                let is_unassigned =
                    |goal: ir::GoalId| goals.get(goal.index()).is_some_and(|goal| goal.attack.is_none());
                let mut violations = attack.get_violations().iter();
                if is_unassigned(attack.get_goal()) || (is_second_pass && violations.any(|it| is_unassigned(it.goal))) {
                    let story = builder.build_attack_story(attack, is_unassigned);
                    for conclusion in &story.conclusions {
                        let goal = &mut goals[conclusion.goal];
                        (goal.verdict, goal.attack, goal.no_attack_within) =
                            (Verdict::Attack, Some(stories.len()), None);
                    }
                    stories.push(story);
                }
            }
        }
        stories
    }
}

fn build_diagnostics(story: &Story, goals: &[GoalReport]) -> impl Iterator<Item = Diagnostic> {
    story.conclusions.iter().map(|conclusion| {
        let (goal, runs) = (&goals[conclusion.goal], counted(story.runs(), "honest run"));
        let error =
            Diagnostic::error(Code::AttackFound, goal.span, format!("an attack with {runs} breaks `{}`", goal.text))
                .note(&conclusion.text);
        Diagnostic { help: conclusion.help.clone(), ..error }
    })
}
