//! The stages that prove, their order relative to the search for attacks, and their part of a report.

use cryptyc_kernel::replay::Attack;
use cryptyc_solver::Driver;
use cryptyc_solver::attack::Outcome;
use oxc_index::{IndexVec, index_vec};

use super::attacks::{self, Outcomes};
use super::{Check, SearchOptions};
use crate::limits::{FIRST_LOOK_FUEL_PER_GOAL, SECOND_LOOK_FUEL_PER_GOAL};
use crate::lower::{Lowered, Obligation};
use crate::model::{GoalId, Protocol};
use crate::prove::closed::{Extent, StateSpace};
use crate::prove::{Failure, ProofSearch, Proofs};
use crate::report::{self, Explanation, Report};
use crate::typecheck;

impl Check {
    /// Tries to prove every goal, annotation and contract, for any number of runs.
    pub fn prove(&mut self) -> &mut Self {
        self.prove_obligations(Extent::Brief, None);
        self
    }

    /// As `prove`, unless `driver` cancels it. The check is then interrupted, and keeps the proofs found so far.
    pub fn prove_with_driver(&mut self, driver: &dyn Driver) -> &mut Self {
        self.prove_obligations(Extent::Brief, Some(driver));
        self.interrupted = self.is_proof_cancelled();
        self
    }

    /// As `prove` and then `search`, but quicker: no further proof is tried of a goal that a first look can break.
    pub fn prove_and_search(&mut self, options: SearchOptions) -> &mut Self {
        if self.is_closed() {
            self.prove_obligations(Extent::Full, options.driver);
            return self.search(options);
        }
        if self.protocol().is_some() {
            let mut outcomes = std::mem::take(&mut self.outcomes);
            let (proofs, is_interrupted) = self.find_proofs_and_attacks(&mut outcomes, options);
            self.interrupted = is_interrupted || proofs.is_cancelled;
            (self.proofs, self.outcomes) = (Some(proofs), outcomes);
        }
        self
    }

    /// How one of `Report::goals` is proved, or where its proof stops. It proves the file only if no stage has.
    pub fn why(&self, goal: usize) -> Option<Explanation> {
        let protocol = self.protocol().filter(|protocol| goal < protocol.goals.len())?;
        let explain = |states: Option<&StateSpace>, proofs: &Option<Proofs>| {
            Some(report::explain_goal(protocol, self.peek_lowered(), states, proofs.as_ref()?, GoalId::new(goal)))
        };
        explain(self.states.as_ref(), &self.proofs).or_else(|| {
            let (states, proofs) = self.find_proofs(Extent::Full, None);
            explain(states.as_ref(), &proofs)
        })
    }

    /// `extent` is that of the last exploration of a closed file.
    pub(super) fn prove_obligations(&mut self, extent: Extent, driver: Option<&dyn Driver>) {
        (self.states, self.proofs) = self.find_proofs(extent, driver);
    }

    /// The result of the last stage that proves.
    #[doc(hidden)]
    pub fn get_proofs(&self) -> Option<&Proofs> {
        self.proofs.as_ref()
    }

    pub(super) fn is_proved(&self, goal: GoalId) -> bool {
        self.proofs.as_ref().is_some_and(|proofs| proofs.get_method(goal).is_some())
    }

    pub(super) fn is_proof_cancelled(&self) -> bool {
        self.proofs.as_ref().is_some_and(|proofs| proofs.is_cancelled)
            || self.states.as_ref().is_some_and(StateSpace::is_cancelled)
    }

    /// The protocol in the IR, if some stage has needed it.
    fn peek_lowered(&self) -> Option<&Lowered> {
        self.lowered.get()?.as_ref()
    }

    fn start_proofs<'a>(
        &'a self,
        protocol: &'a Protocol,
        states: Option<&StateSpace>,
        driver: Option<&'a dyn Driver>,
    ) -> ProofSearch<'a> {
        let type_proof = typecheck::uses_contracts(protocol).then(|| typecheck::check_contracts(protocol, driver));
        ProofSearch::start(protocol, type_proof.flatten(), states, || self.get_lowered(), driver)
    }

    fn find_proofs(&self, extent: Extent, driver: Option<&dyn Driver>) -> (Option<StateSpace>, Option<Proofs>) {
        match self.get_program() {
            Some(program) => {
                let (states, proofs) = self.decide_closed_goals(program, extent, driver);
                (Some(states), Some(proofs))
            }
            None => (None, self.protocol().map(|_| self.find_symbolic_proofs(None, driver))),
        }
    }

    /// Runs the type checker and the solver on what `states` does not decide.
    pub(super) fn find_symbolic_proofs(&self, states: Option<&StateSpace>, driver: Option<&dyn Driver>) -> Proofs {
        let mut search = self.start_proofs(&self.loaded.protocol, states, driver);
        search.complete(|_| false);
        search.finish(|_| false, true)
    }

    /// Also returns whether the search for attacks was cancelled.
    fn find_proofs_and_attacks(&self, outcomes: &mut Outcomes, options: SearchOptions) -> (Proofs, bool) {
        let mut search = self.start_proofs(&self.loaded.protocol, None, options.driver);
        self.look_for_attacks(&search, outcomes, options, FIRST_LOOK_FUEL_PER_GOAL);
        let is_violated = list_violated_goals(outcomes);
        search.try_induction(|goal| is_violated[goal]);
        self.look_for_attacks(&search, outcomes, options, SECOND_LOOK_FUEL_PER_GOAL);
        let is_violated = list_violated_goals(outcomes);
        search.complete(|goal| is_violated[goal]);
        let goals: Vec<_> = outcomes.indices().filter(|&goal| search.get_method(goal).is_none()).collect();
        let is_interrupted =
            self.update_outcomes(outcomes, goals.clone(), search.get_invariants(), options, Self::expected_attacks);
        if !is_interrupted {
            self.replay_counterexamples(outcomes, &goals, options, |goal| search.find_counterexample(goal));
        }
        let is_violated = list_violated_goals(outcomes);
        (search.finish(|goal| is_violated[goal], false), is_interrupted)
    }

    /// A brief search on the goals that have no proof and no attack of their own, which spares the harder proofs.
    fn look_for_attacks(
        &self,
        search: &ProofSearch,
        outcomes: &mut Outcomes,
        options: SearchOptions,
        fuel_per_goal: u64,
    ) {
        let mut goals = search.list_open_goals();
        goals.retain(|&goal| outcomes[goal].is_none());
        if let Some(lowered) = self.peek_lowered().filter(|_| !goals.is_empty()) {
            let found = attacks::search_briefly(lowered, search.get_invariants(), &goals, options.runs, fuel_per_goal);
            found.into_iter().for_each(|(goal, outcome)| outcomes[goal] = Some(outcome));
        }
    }

    /// The last resort for each of `goals` that no attack violates: replays the case at which its proof stopped.
    pub(super) fn replay_counterexamples(
        &self,
        outcomes: &mut Outcomes,
        goals: &[GoalId],
        options: SearchOptions,
        mut find_counterexample: impl FnMut(GoalId) -> Option<cryptyc_ir::Trace>,
    ) {
        let Some(Lowered { protocol, flow, .. }) = self.peek_lowered().filter(|_| !goals.is_empty()) else { return };
        let is_violated = list_violated_goals(outcomes);
        let is_within_bound = |attack: &Attack| {
            options.runs.is_none_or(|runs| attack.get_execution().count_participants(protocol) <= runs as usize)
        };
        let goals = goals.iter().filter(|&&goal| !is_violated[goal]);
        for &goal in goals.take_while(|_| !options.driver.is_some_and(Driver::is_cancelled)) {
            let replay = |trace| Attack::replay(protocol, flow, trace, cryptyc_ir::GoalId::new(goal.index())).ok();
            if let Some(attack) = find_counterexample(goal).and_then(replay).filter(is_within_bound) {
                outcomes[goal] = Some(Outcome::Attack(attack.into()));
            }
        }
    }

    /// Adds an error to `report` for each obligation that has no proof, unless an attack of `report` replaces it.
    pub(super) fn report_failures(&self, report: &mut Report) {
        let is_relevant = |failure: &&Failure| match failure.obligation {
            Some(Obligation::Goal(goal)) => report.goals[goal.index()].attack.is_none(),
            _ => report.attacks.is_empty(),
        };
        let failures: Vec<_> = self.proofs.iter().flat_map(|proofs| &proofs.failures).filter(is_relevant).collect();
        report.diagnostics.extend(report::render_failures(&self.loaded.protocol, self.peek_lowered(), &failures));
    }
}

/// For each goal, whether some attack of `outcomes` violates it.
fn list_violated_goals(outcomes: &Outcomes) -> IndexVec<GoalId, bool> {
    let mut is_violated = index_vec![false; outcomes.len()];
    for violation in attacks::iter_distinct_attacks(outcomes).flat_map(Attack::get_violations) {
        is_violated.get_mut(GoalId::new(violation.goal.index())).into_iter().for_each(|flag| *flag = true);
    }
    is_violated
}
