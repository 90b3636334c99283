//! Runs the proof methods on one file, and keeps what they establish.
//!
//! An obligation is proved only if the type checker's rules for contracts prove it, the kernel accepts the solver's
//! certificate for it, or the kernel has explored every state of a closed file. What the solver itself says decides only what is tried next.

pub mod closed;
pub mod example;
pub mod outline;

use cryptyc_ir::{self as ir, Case, Trace};
use cryptyc_kernel::{Certificate, Checker, Rejection};
use cryptyc_solver::proof::{Effort, OpenCase, Prover, StopReason};
use cryptyc_solver::{Driver, Invariants};
use oxc_index::{IndexVec, index_vec};

use crate::limits::MAX_OPEN_CASES;
use crate::lower::{Lowered, Obligation};
use crate::model::{GoalId, Protocol, Subject};
use crate::typecheck::{CaseChecker, ContractFailure, TypeProof};

/// What has been proved of one file, for any number of runs.
pub struct Proofs {
    methods: IndexVec<GoalId, Option<Method>>,
    is_complete: bool,
    pub certificate: Certificate,
    /// The solver's proofs that the kernel did not accept. Each is a fault of the solver.
    pub rejections: Vec<Rejection>,
    /// The obligations that have neither a proof nor a known attack. The goals come first, in ascending order.
    pub failures: Vec<Failure>,
    /// Whether an attempt was cancelled.
    pub is_cancelled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Contracts,
    Certificate,
    Exploration,
}

pub struct Failure {
    /// `None` if the file could not be lowered and has no goal to report that at.
    pub obligation: Option<Obligation>,
    pub cause: Cause,
    /// Present for the first `MAX_OPEN_CASES` failures at which the solver stopped.
    pub open_case: Option<OpenCase>,
    pub contract: Option<ContractFailure>,
    /// An instance of a goal's satisfiable case, which the kernel has not replayed.
    pub counterexample: Option<Trace>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Stopped(StopReason),
    /// The file could not be lowered.
    TooLarge,
    /// The kernel did not accept the solver's proof.
    Rejected,
    /// The proofs of the file reserve one `begin` for two nonces.
    ReservationConflict,
}

impl Proofs {
    /// For a file whose goals are left to `add_exploration`, and that has no other obligation.
    pub fn new(goal_count: usize) -> Self {
        let (methods, is_complete) = (index_vec![None; goal_count], goal_count == 0);
        let (certificate, rejections, failures) = Default::default();
        Self { methods, is_complete, certificate, rejections, failures, is_cancelled: false }
    }

    /// Adds what `states` establishes. With `has_annotations`, the file has obligations besides its goals.
    pub fn add_exploration(&mut self, states: &closed::StateSpace, has_annotations: bool) {
        for (goal, method) in self.methods.iter_mut_enumerated() {
            *method = method.or(states.proves_goal(goal).then_some(Method::Exploration));
        }
        let is_too_large = self.failures.iter().any(|failure| failure.cause == Cause::TooLarge);
        self.failures.retain(|it| !matches!(it.obligation, Some(Obligation::Goal(goal)) if states.decides_goal(goal)));
        if is_too_large && has_annotations && self.failures.is_empty() {
            self.failures.push(Failure::new(None, Cause::TooLarge));
        }
        self.is_complete = self.failures.is_empty() && self.methods.iter().all(Option::is_some);
    }

    pub fn get_method(&self, goal: GoalId) -> Option<Method> {
        self.methods[goal]
    }

    /// Whether every goal, annotation, contract and secret challenge is proved.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub fn find_failure(&self, goal: GoalId) -> Option<&Failure> {
        let precedes = |failure: &Failure| matches!(failure.obligation, Some(Obligation::Goal(other)) if other < goal);
        let failure = self.failures.get(self.failures.partition_point(precedes))?;
        (failure.obligation == Some(Obligation::Goal(goal))).then_some(failure)
    }
}

/// The proofs of one file in progress. Its methods are called in the order in which they are declared.
pub struct ProofSearch<'a> {
    protocol: &'a Protocol,
    driver: Option<&'a dyn Driver>,
    type_proof: Option<TypeProof>,
    /// `None` if the type checker has proved everything, or the file is too large.
    solver: Option<Solver<'a>>,
}

struct Solver<'a> {
    lowered: &'a Lowered,
    prover: Prover<'a>,
    case_checker: CaseChecker<'a>,
    /// The goals of the IR that the type checker has not proved.
    goals: Vec<ir::GoalId>,
    /// The kernel's verdict on each goal of the IR. It is empty until `check_certificate`.
    is_proved: IndexVec<ir::GoalId, bool>,
    rejections: Vec<Rejection>,
    /// The goals whose proofs are discarded, sorted.
    conflicting_goals: Vec<ir::GoalId>,
}

impl<'a> ProofSearch<'a> {
    /// Makes the solver's first attempt on each goal that `type_proof` leaves open, and that `states` does not decide.
    pub fn start(
        protocol: &'a Protocol,
        type_proof: Option<TypeProof>,
        states: Option<&closed::StateSpace>,
        get_lowered: impl FnOnce() -> Option<&'a Lowered>,
        driver: Option<&'a dyn Driver>,
    ) -> Self {
        let lowered = type_proof.as_ref().is_none_or(|proof| !proof.is_complete()).then(get_lowered).flatten();
        let solver = lowered.map(|lowered| {
            let is_open = |&goal: &ir::GoalId| {
                if let Obligation::Goal(goal) = lowered.source_map.obligations[goal]
                    && (is_liveness_goal(protocol, goal) || states.is_some_and(|states| states.decides_goal(goal)))
                {
                    return false;
                }
                type_proof.as_ref().is_none_or(|proof| match lowered.source_map.obligations[goal] {
                    Obligation::Goal(goal) => !proof.proves_goal(goal),
                    Obligation::Annotation(step) => !proof.proves_annotation(step),
                    Obligation::Contracts(_) | Obligation::Challenge(_) => false,
                })
            };
            Solver {
                lowered,
                prover: Prover::new(&lowered.protocol, &lowered.flow),
                case_checker: CaseChecker::new(protocol, lowered),
                goals: lowered.protocol.goals.indices().filter(is_open).collect(),
                is_proved: IndexVec::new(),
                rejections: vec![],
                conflicting_goals: vec![],
            }
        });
        let mut search = Self { protocol, driver, type_proof, solver };
        search.attempt_proofs(Effort::Direct, |obligation| matches!(obligation, Obligation::Goal(_)));
        search
    }

    /// The goals of the file for which neither the type checker nor the solver has a proof so far.
    pub fn list_open_goals(&self) -> Vec<GoalId> {
        let Some(solver) = &self.solver else { return vec![] };
        let goals = solver.goals.iter().filter(|&&goal| !solver.prover.has_proof(goal));
        let get_stated_goal = |&goal: &ir::GoalId| match solver.lowered.source_map.obligations[goal] {
            Obligation::Goal(goal) => Some(goal),
            _ => None,
        };
        goals.filter_map(get_stated_goal).collect()
    }

    /// The bounds that the solver has proved of the state, for the search for attacks.
    pub fn get_invariants(&self) -> Option<&Invariants> {
        self.solver.as_ref()?.prover.get_invariants()
    }

    /// Tries one strategy with induction, and little fuel, on the goals that have no attack.
    pub fn try_induction(&mut self, has_attack: impl Fn(GoalId) -> bool) {
        self.attempt_proofs(
            Effort::Induction,
            |obligation| matches!(obligation, Obligation::Goal(goal) if !has_attack(goal)),
        );
    }

    /// Tries every strategy on the goals that have no attack, and has the kernel check the result. If some goal has an
    /// attack, that decides the file's verdict, so its annotations and contracts are not tried.
    pub fn complete(&mut self, has_attack: impl Fn(GoalId) -> bool) {
        self.attempt_proofs(
            Effort::Full,
            |obligation| matches!(obligation, Obligation::Goal(goal) if !has_attack(goal)),
        );
        if !self.protocol.goals.indices().any(&has_attack) {
            for effort in [Effort::Direct, Effort::Full] {
                self.attempt_proofs(effort, |obligation| !matches!(obligation, Obligation::Goal(_)));
            }
        }
        self.check_certificate();
    }

    fn attempt_proofs(&mut self, effort: Effort, is_selected: impl Fn(Obligation) -> bool) {
        let Some(Solver { lowered, prover, case_checker, goals, .. }) = &mut self.solver else { return };
        let is_open = |&goal: &ir::GoalId| !prover.has_proof(goal) && is_selected(lowered.source_map.obligations[goal]);
        let goals: Vec<_> = goals.iter().copied().filter(is_open).collect();
        if !goals.is_empty() {
            prover.prove(&goals, effort, &mut |goal, case| case_checker.refutes_case(goal, case), self.driver);
        }
    }

    fn check_certificate(&mut self) {
        let Some(solver) = &mut self.solver else { return };
        // A new checker has fresh fuel, and records the reservations of the certificate alone.
        let (lowered, mut case_checker) = (solver.lowered, CaseChecker::new(self.protocol, solver.lowered));
        let external = &mut |goal, case: &Case| case_checker.refutes_case(goal, case);
        let checker = Checker::check(&lowered.protocol, &lowered.flow, solver.prover.get_certificate(), external);
        (solver.is_proved, solver.rejections) = (checker.list_proved_goals(), checker.get_rejections().to_vec());
        solver.conflicting_goals = case_checker.list_conflicting_goals(self.type_proof.as_ref());
        solver.conflicting_goals.sort_unstable();
        solver.conflicting_goals.iter().for_each(|&goal| solver.is_proved[goal] = false);
    }

    pub fn get_method(&self, goal: GoalId) -> Option<Method> {
        if is_liveness_goal(self.protocol, goal) {
            return None;
        }
        if self.type_proof.as_ref().is_some_and(|proof| proof.proves_goal(goal)) {
            return Some(Method::Contracts);
        }
        (self.solver.as_ref()?.is_proved.raw.get(goal.index()) == Some(&true)).then_some(Method::Certificate)
    }

    /// An instance of the satisfiable case at which the proof of `goal` stopped.
    pub fn find_counterexample(&mut self, goal: GoalId) -> Option<Trace> {
        self.solver.as_mut()?.prover.find_counterexample(ir::GoalId::new(goal.index()))
    }

    /// Computes the failure of each obligation that has no proof, except those that an attack makes irrelevant. With
    /// `keeps_counterexamples`, a later search for attacks can fall back on them.
    pub fn finish(mut self, has_attack: impl Fn(GoalId) -> bool, keeps_counterexamples: bool) -> Proofs {
        let methods: IndexVec<GoalId, _> = self.protocol.goals.indices().map(|goal| self.get_method(goal)).collect();
        let Some(mut solver) = self.solver.take() else {
            let is_complete = self.type_proof.as_ref().is_some_and(TypeProof::is_complete);
            let open_goals =
                methods.indices().filter(|&goal| methods[goal].is_none() && !is_liveness_goal(self.protocol, goal));
            let mut obligations: Vec<_> = open_goals.map(|goal| Some(Obligation::Goal(goal))).collect();
            obligations.extend((!is_complete && obligations.is_empty()).then_some(None));
            let failures = obligations.into_iter().map(|it| Failure::new(it, Cause::TooLarge)).collect();
            let (certificate, rejections) = Default::default();
            return Proofs { methods, is_complete, certificate, rejections, failures, is_cancelled: false };
        };
        let mut open_goals = std::mem::take(&mut solver.goals);
        open_goals.retain(|&goal| solver.is_proved.get(goal) != Some(&true));
        let is_complete = open_goals.is_empty();
        let is_cancelled =
            open_goals.iter().any(|&goal| solver.prover.get_stop_reason(goal) == Some(StopReason::Cancelled));
        let has_any_attack = !is_complete && methods.indices().any(&has_attack);
        open_goals.retain(|&goal| match solver.lowered.source_map.obligations[goal] {
            Obligation::Goal(goal) => !has_attack(goal),
            _ => !has_any_attack,
        });
        let describe_failure = |(index, goal)| {
            let has_details = index < MAX_OPEN_CASES && !is_cancelled && !self.driver.is_some_and(Driver::is_cancelled);
            solver.describe_failure(goal, has_details, keeps_counterexamples)
        };
        let failures = open_goals.into_iter().enumerate().map(describe_failure).collect();
        let (certificate, rejections) = (solver.prover.into_certificate(), solver.rejections);
        Proofs { methods, is_complete, certificate, rejections, failures, is_cancelled }
    }
}

impl Solver<'_> {
    fn describe_failure(&mut self, goal: ir::GoalId, has_details: bool, keeps_counterexample: bool) -> Failure {
        let (obligation, case_checker) = (self.lowered.source_map.obligations[goal], &mut self.case_checker);
        let cause = match self.prover.get_stop_reason(goal) {
            Some(reason) => Cause::Stopped(reason),
            None if self.conflicting_goals.binary_search(&goal).is_ok() => Cause::ReservationConflict,
            None => Cause::Rejected,
        };
        let mut failure = Failure::new(Some(obligation), cause);
        if has_details {
            failure.open_case =
                self.prover.find_open_case(goal, &mut |goal, case| case_checker.refutes_case(goal, case));
            match (obligation, failure.open_case.as_ref().and_then(|open_case| open_case.case.as_ref())) {
                (Obligation::Contracts(_), Some(case)) => {
                    failure.contract = case_checker.find_contract_failure(goal, case)
                }
                (Obligation::Goal(_), _) if keeps_counterexample => {
                    failure.counterexample = self.prover.find_counterexample(goal)
                }
                _ => {}
            }
        }
        failure
    }
}

impl Failure {
    fn new(obligation: Option<Obligation>, cause: Cause) -> Self {
        Self { obligation, cause, open_case: None, contract: None, counterexample: None }
    }
}

/// Whether `goal` is an `eventually`, which only an exploration decides.
pub fn is_liveness_goal(protocol: &Protocol, goal: GoalId) -> bool {
    matches!(protocol.goals[goal].subject, Subject::Eventually(_))
}
