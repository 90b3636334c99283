//! Goals and lemmas, stated as the situations that would violate them.

use crate::{EventName, Label, Linear, PoolId, Sort, StepId, TermId, Terms};

#[derive(Clone, Debug)]
pub struct Goal {
    /// An `Action::Goal`.
    pub step: StepId,
    /// The goal is violated if one of these is. Each is at `step`, and has no pattern.
    pub clauses: Vec<Clause>,
    pub agreement: Option<Agreement>,
    /// Whether a violation must also falsify a formula of the type checker, which the IR does not represent.
    pub is_external: bool,
    /// The step at which a run has reached the goal's statement: `step`, unless only a violation leads to that.
    pub statement: Option<StepId>,
}

/// Injective agreement: a further condition for a violation.
///
/// The executions of the goals in `pool` that satisfy one of their clauses are taken in the order of the trace, and each
/// consumes one earlier event with its label. The condition is that no such event is left.
#[derive(Clone, Debug)]
pub struct Agreement {
    pub label: Label,
    pub pool: PoolId,
}

/// The statement that no execution has a run that has executed `step` and satisfies all of `premises`.
#[derive(Clone, Debug, PartialEq)]
pub struct Clause {
    pub step: StepId,
    /// With a pattern, the premises are over its terms. Otherwise they are over those of the role.
    pub pattern: Option<Pattern>,
    pub premises: Vec<Premise>,
    /// Whether the execution includes the final leak of all long-term secrets, and what the attacker then derives.
    pub includes_leak: bool,
}

/// A condition on the values of a run. The variables of `terms` are existentially quantified.
#[derive(Clone, Debug, PartialEq)]
pub struct Pattern {
    pub terms: Terms,
    /// Each variable of the role equals a term of `terms`.
    pub bindings: Vec<(TermId, TermId)>,
}

/// A clause has at most one `Known`, `Leaks` or `Unknown`.
#[derive(Clone, Debug, PartialEq)]
pub enum Premise {
    HasSort(TermId, Sort),
    /// The attacker knows the term at some time.
    Known(TermId),
    /// The attacker does not know the term before the step.
    Unknown(TermId),
    /// The attacker first learns some component of this variable of the role from a copy that passed through it.
    Leaks(TermId),
    /// No event in `scope` matches the label. With `only_repeatable`, the other events do not count.
    NoEvent {
        label: LabelPattern,
        scope: EventScope,
        only_repeatable: bool,
    },
    /// Some event matches the label. Unless the clause has a `Known`, that event precedes the step.
    HasEvent(LabelPattern),
    /// This record was stored before the step. The clause has no `Known` or `Leaks`.
    HasRecord(TermId),
    /// The sum is not negative.
    Linear(Linear<TermId>),
    /// The first term is no strict subterm of the second.
    NotSubterm(TermId, TermId),
    /// No run that generates `name` has executed `step` before the clause's step. The clause has no `Known` or `Leaks`.
    NotExecuted {
        name: TermId,
        step: StepId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventScope {
    BeforeStep,
    Execution,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LabelPattern {
    pub name: EventName,
    pub arguments: Vec<ArgumentPattern>,
}

/// A condition on one argument of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPattern {
    Any,
    Equal(TermId),
    /// The argument is the term, or holds it through tuples alone. It is not allowed in a `HasEvent`.
    Contains(TermId),
}

impl ArgumentPattern {
    pub fn get_term(self) -> Option<TermId> {
        match self {
            Self::Any => None,
            Self::Equal(term) | Self::Contains(term) => Some(term),
        }
    }
}

impl From<&Label> for LabelPattern {
    fn from(label: &Label) -> Self {
        Self { name: label.name, arguments: label.arguments.iter().copied().map(ArgumentPattern::Equal).collect() }
    }
}

impl LabelPattern {
    pub fn iter_terms(&self) -> impl Iterator<Item = TermId> {
        self.arguments.iter().filter_map(|argument| argument.get_term())
    }
}

/// What completes the violation of a clause, besides its step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClauseKind {
    Step,
    Leaks,
    Known,
}

impl Clause {
    pub fn get_kind(&self) -> ClauseKind {
        let kind = self.premises.iter().find_map(|premise| match premise {
            Premise::Leaks(_) => Some(ClauseKind::Leaks),
            Premise::Known(_) => Some(ClauseKind::Known),
            _ => None,
        });
        kind.unwrap_or(ClauseKind::Step)
    }

    pub fn requires_event(&self) -> bool {
        self.premises.iter().any(|premise| matches!(premise, Premise::HasEvent(_)))
    }
}
