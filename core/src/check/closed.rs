//! The stages for a closed file: explorations with growing limits, and the solver for what they leave open.

use cryptyc_solver::Driver;
use cryptyc_solver::honest::{Executability, Reachability};

use super::Check;
use super::reachability::ReachabilityResults;
use crate::diagnostic::Diagnostic;
use crate::lower::closed::{LoweredProgram, lower_closed_protocol};
use crate::model::{Action, GoalId, Protocol};
use crate::prove::closed::{Extent, StateSpace};
use crate::prove::example::find_example;
use crate::prove::{Proofs, is_liveness_goal};
use crate::report::closed::{render_coverage, render_limit, render_size_limit, render_unfinished_role};
use crate::report::{ClosedStoryBuilder, GoalReport, Report, Story, Verdict};
use crate::typecheck;

/// Whether the file may have obligations besides its goals.
fn has_annotations(protocol: &Protocol) -> bool {
    typecheck::uses_contracts(protocol) || protocol.steps.iter().any(|step| matches!(step.action, Action::Claim(_)))
}

/// Explores with each larger extent up to `last`, for as long as a limit ends the exploration and it `is_insufficient`.
fn extend_exploration(
    states: &mut StateSpace,
    program: &LoweredProgram,
    (last, driver): (Extent, Option<&dyn Driver>),
    is_insufficient: impl Fn(&StateSpace) -> bool,
) {
    let mut is_cancelled = false;
    for extent in [Extent::First, Extent::Brief, Extent::Full] {
        let is_next = extent > states.extent || (extent == states.extent && states.is_cancelled());
        if is_next && extent <= last && !is_cancelled && states.exploration.limit.is_some() && is_insufficient(states) {
            let next = StateSpace::explore(program, extent, driver);
            is_cancelled = next.is_cancelled();
            match is_cancelled {
                // What the earlier exploration found stands.
                true => states.exploration.limit = next.exploration.limit,
                false => *states = next,
            }
        }
    }
}

impl Check {
    /// The program of a valid closed file, unless it is too large.
    pub(super) fn get_program(&self) -> Option<&LoweredProgram> {
        let protocol = self.loaded.protocol.is_closed.then(|| self.protocol())??;
        self.program.get_or_init(|| lower_closed_protocol(protocol).ok()).as_ref()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.get_program().is_some()
    }

    /// Whether `goal` has a proof, or a counterexample from an exploration.
    pub(super) fn is_decided(&self, goal: GoalId) -> bool {
        self.is_proved(goal) || self.states.as_ref().is_some_and(|states| states.decides_goal(goal))
    }

    pub(super) fn has_counterexample(&self) -> bool {
        let mut goals = self.loaded.protocol.goals.indices();
        self.states.as_ref().is_some_and(|states| goals.any(|goal| states.get_counterexample(goal).is_some()))
    }

    /// Only an exploration decides an `eventually`. For the other goals the solver precedes any long one.
    pub(super) fn decide_closed_goals(
        &self,
        program: &LoweredProgram,
        last: Extent,
        driver: Option<&dyn Driver>,
    ) -> (StateSpace, Proofs) {
        let model = &self.loaded.protocol;
        let first = if model.liveness_conditions.is_empty() { Extent::First } else { Extent::Brief };
        let mut states = StateSpace::explore(program, first, driver);
        let has_open_goal = |states: &StateSpace, is_selected: &dyn Fn(GoalId) -> bool| {
            model.goals.indices().any(|goal| !states.decides_goal(goal) && is_selected(goal))
        };
        let has_open_liveness = |states: &StateSpace| has_open_goal(states, &|goal| is_liveness_goal(model, goal));
        if !states.is_cancelled() {
            extend_exploration(&mut states, program, (last, driver), has_open_liveness);
        }
        let mut proofs = match has_annotations(model) || has_open_goal(&states, &|goal| !is_liveness_goal(model, goal))
        {
            true => self.find_symbolic_proofs(Some(&states), driver),
            false => Proofs::new(model.goals.len()),
        };
        if !states.is_cancelled() && !proofs.is_cancelled {
            let is_insufficient =
                |states: &StateSpace| has_open_goal(states, &|goal| proofs.get_method(goal).is_none());
            extend_exploration(&mut states, program, (last, driver), is_insufficient);
        }
        proofs.add_exploration(&states, has_annotations(model));
        (states, proofs)
    }

    /// Explores to the full limits while the result `is_insufficient`. Returns false if `driver` cancels that.
    fn explore_further(
        &mut self,
        driver: Option<&dyn Driver>,
        is_insufficient: impl Fn(&Self, &StateSpace) -> bool,
    ) -> bool {
        if self.states.is_none() {
            self.prove_obligations(Extent::Brief, driver);
        }
        let (Some(mut states), Some(program)) = (self.states.take(), self.get_program()) else { return true };
        extend_exploration(&mut states, program, (Extent::Full, driver), |states| is_insufficient(self, states));
        self.proofs
            .iter_mut()
            .for_each(|proofs| proofs.add_exploration(&states, has_annotations(&self.loaded.protocol)));
        self.interrupted = states.is_cancelled();
        self.states = Some(states);
        !self.interrupted
    }

    /// As `explore_further`, while one of `goals` has no verdict.
    pub(super) fn complete_exploration(&mut self, goals: &[GoalId], driver: Option<&dyn Driver>) -> bool {
        self.explore_further(driver, |check, states| {
            goals.iter().any(|&it| !states.decides_goal(it) && !check.is_proved(it))
        })
    }

    pub(super) fn check_coverage(&mut self, driver: Option<&dyn Driver>) {
        let compute_coverage = |check: &Self, states: &StateSpace| {
            Some(states.compute_coverage(&check.loaded.protocol, check.get_program()?))
        };
        let is_undecided =
            |check: &Self, states: &StateSpace| compute_coverage(check, states).is_some_and(|it| !it.is_decided());
        if self.explore_further(driver, is_undecided)
            && let Some(coverage) = self.states.as_ref().and_then(|states| compute_coverage(self, states))
        {
            let executability = Executability {
                is_reached: coverage.is_reached.raw.into(),
                goals: coverage.goals.raw.into(),
                role_ends: coverage.role_ends.raw.clone().into(),
                obstructions: vec![],
            };
            self.reach = Some(ReachabilityResults { executability, role_ends: coverage.role_ends });
        }
    }

    /// The example run, and a warning for each role that no execution is known to finish.
    pub(super) fn build_example_run(&self, driver: Option<&dyn Driver>) -> Option<(Story, Vec<Diagnostic>)> {
        let (model, lowered) = (&self.loaded.protocol, self.get_program()?);
        let example = find_example(&lowered.program, model.roles.len(), driver)?;
        let mut builder =
            ClosedStoryBuilder::new(model, lowered, example.machine.get_values(), &example.machine.registers);
        let story = builder.build_honest_story(&example.runs);
        if story.lanes.len() == model.roles.len() {
            return Some((story, vec![]));
        }
        let states = Some(StateSpace::explore(lowered, Extent::Brief, driver)).filter(|it| !it.is_cancelled())?;
        let ends = model.roles.iter().zip(states.compute_coverage(model, lowered).role_ends);
        let is_shown = |name: &str| story.lanes.iter().any(|lane| lane.caption == name);
        let unfinished = ends.filter(|(role, end)| *end != Reachability::Reached && !is_shown(&role.name));
        let warnings = unfinished.map(|(role, end)| render_unfinished_role(role, end)).collect();
        Some((story, warnings))
    }

    /// The story of each counterexample. It marks the goal that each violates.
    pub(super) fn build_closed_stories(&self, goals: &mut [GoalReport]) -> Vec<Story> {
        let Some((states, lowered)) =
            self.states.as_ref().zip(self.get_program()).filter(|_| self.has_counterexample())
        else {
            return vec![];
        };
        let (model, exploration) = (&self.loaded.protocol, &states.exploration);
        let mut builder = ClosedStoryBuilder::new(model, lowered, &exploration.values, &exploration.registers);
        let violations = model.goals.indices().filter_map(|goal| Some((goal, states.get_counterexample(goal)?)));
        let build_story = |(index, (id, counterexample)): (usize, (GoalId, _))| {
            let goal = &mut goals[id.index()];
            (goal.verdict, goal.attack, goal.no_attack_within) = (Verdict::Attack, Some(index), None);
            builder.build_attack_story(id, counterexample)
        };
        violations.enumerate().map(build_story).collect()
    }

    /// Adds the number of states to `report`, the limit for each unproved goal, and what is never reached.
    pub(super) fn report_exploration(&self, report: &mut Report) {
        let model = &self.loaded.protocol;
        let unproved = model.goals.indices().filter(|goal| report.goals[goal.index()].verdict == Verdict::Unproved);
        let Some((states, lowered)) = self.states.as_ref().zip(self.get_program()) else {
            let goals = unproved.filter(|&goal| self.proofs.is_some() && is_liveness_goal(model, goal));
            return report.diagnostics.extend(goals.map(|goal| render_size_limit(model.goals[goal].span)));
        };
        report.state_count = states.exploration.is_complete.then_some(states.exploration.state_count);
        report.diagnostics.extend(unproved.filter_map(|goal| render_limit(model, states, goal)));
        if self.reach.is_some() {
            report.diagnostics.extend(render_coverage(model, &states.compute_coverage(model, lowered)));
        }
    }
}
