//! The replayer: a plain interpreter of the IR, and the only constructor of an [`Attack`] or an [`Execution`].
//!
//! `steps` executes the steps of a concrete trace, `state` checks its records and integers, `knowledge` computes the Dolev-Yao closure of its outputs, and
//! `goals` evaluates the goals. None of them unifies.

mod goals;
mod knowledge;
mod span;
mod state;
mod steps;

use cryptyc_ir::{Action, GoalId, Head, MAX_TERM_DEPTH, RoleKind, RunId, Sort, TermId, Trace, ValidProtocol};
pub use goals::{Cause, Violation};
pub use knowledge::{Derivation, Knowledge};
use oxc_index::IndexVec;

use crate::flow::Flow;

/// Why a trace is not what it was claimed to be. A number is the index of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplayError {
    /// The table holds a variable, a misapplied symbol or a term that is too deep.
    InvalidTerm,
    /// The run has no role, or a value that is outside the sort of its variable.
    InvalidRun(RunId),
    /// The run cannot execute this step next, or has no value for one of its variables.
    OutOfOrder(usize),
    /// A test fails, a record is not available, or an integer is not the one that the step computes.
    FailedTest(usize),
    /// The attacker cannot derive the message or a parameter.
    Underivable(usize),
    NoViolation,
}

/// A trace in which every step is allowed.
#[derive(Clone, Debug)]
pub struct Execution {
    trace: Trace,
    /// For each run, the value of each term of its role that it has bound or used.
    values: IndexVec<RunId, Vec<Option<TermId>>>,
    knowledge: Knowledge,
}

/// An execution that violates a goal.
#[derive(Clone, Debug)]
pub struct Attack {
    execution: Execution,
    goal: GoalId,
    violations: Vec<Violation>,
}

impl Execution {
    pub fn replay(protocol: &ValidProtocol, flow: &Flow, mut trace: Trace) -> Result<Self, ReplayError> {
        let values = steps::execute_steps(protocol, &mut trace)?;
        state::check_state(protocol, &mut trace, &values)?;
        let terms = &trace.terms;
        let is_valid = |term| match terms.get_head(term) {
            Head::Symbol(_) => {
                protocol.signature.is_valid_application(terms, term) && terms.get_depth(term) <= MAX_TERM_DEPTH
            }
            Head::Atom(_) => {
                (terms.get_sort(term).is_class() && terms.get_sort(term).is_subset_of(Sort::HOST | Sort::NAME))
                    || trace.get_integer(&protocol.signature, term).is_some()
            }
            Head::Name(..) => true,
            Head::Variable(..) => false,
        };
        if !terms.iter().all(is_valid) {
            return Err(ReplayError::InvalidTerm);
        }
        let mut knowledge = Knowledge::new(&protocol.signature, flow, terms);
        for (index, event) in trace.events.iter().enumerate() {
            if trace.leak_index == Some(index) {
                knowledge.add_leak(index);
            }
            let get_value = |term: &TermId| values[event.run][term.index()];
            let supplied = match &protocol.steps[event.step].action {
                Action::Start { parameters } if protocol.get_role(event.step).kind != RoleKind::Observer => {
                    parameters.as_slice()
                }
                Action::Input { pattern, .. } => std::slice::from_ref(pattern),
                Action::Output { message, .. } => {
                    get_value(message).into_iter().for_each(|message| knowledge.add_output(message, index));
                    continue;
                }
                _ => continue,
            };
            if !supplied.iter().all(|term| get_value(term).is_some_and(|value| knowledge.contains(value))) {
                return Err(ReplayError::Underivable(index));
            }
        }
        Ok(Self { trace, values, knowledge })
    }

    pub fn get_trace(&self) -> &Trace {
        &self.trace
    }

    pub fn get_knowledge(&self) -> &Knowledge {
        &self.knowledge
    }

    /// The value of a term of the run's role, if the run has bound or used it.
    pub fn get_value(&self, run: RunId, term: TermId) -> Option<TermId> {
        self.values[run][term.index()]
    }

    /// The number of runs of the protocol's own roles.
    pub fn count_participants(&self, protocol: &ValidProtocol) -> usize {
        self.trace.runs.iter().filter(|run| protocol.roles[run.role].kind == RoleKind::Participant).count()
    }
}

impl Attack {
    pub fn replay(protocol: &ValidProtocol, flow: &Flow, trace: Trace, goal: GoalId) -> Result<Self, ReplayError> {
        let mut execution = Execution::replay(protocol, flow, trace)?;
        let violations = goals::find_violations(protocol, &mut execution);
        if !violations.iter().any(|violation| violation.goal == goal) {
            return Err(ReplayError::NoViolation);
        }
        Ok(Self { execution, goal, violations })
    }

    pub fn get_execution(&self) -> &Execution {
        &self.execution
    }

    /// The goal that it was replayed against.
    pub fn get_goal(&self) -> GoalId {
        self.goal
    }

    /// One for each goal that it violates, in the order of the goals.
    pub fn get_violations(&self) -> &[Violation] {
        &self.violations
    }
}
