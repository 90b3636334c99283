//! Roles, as acyclic control-flow graphs of steps.
//!
//! A run assigns one ground term to each variable of its role, and executes the steps along one path from the start.

use crate::{EventName, GoalId, Linear, RoleId, StepId, TermId, Terms};

#[derive(Clone, Debug)]
pub struct Role {
    pub kind: RoleKind,
    /// The terms of the role's steps and goals. The first is [`Role::IDENTITY`].
    pub terms: Terms,
    /// The role's `Action::Start`, which dominates its other steps.
    pub start: StepId,
    /// Whether a run starts with a connection, which is its socket 0.
    pub is_server: bool,
    /// The host that executes the role, if it is a `Participant`.
    pub actor: Option<TermId>,
}

impl Role {
    /// A name that no step uses. Two runs are the same exactly if they have the same value for it.
    pub const IDENTITY: TermId = TermId::from_raw_unchecked(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RoleKind {
    /// A role of the protocol. Only its runs count towards a bound, and none continues after the final leak.
    Participant,
    /// A part of a participant's role that starts by loading a record, such as one pass of a loop. It is like a
    /// participant, but its runs do not count.
    Continuation,
    /// A computation that the attacker can perform at any time, and that is no row of the signature.
    Oracle,
    /// An oracle that takes a revealed value. No honest execution has one.
    Reveal,
    /// It only states a goal, for all values of its parameters. The attacker need not know them.
    Observer,
}

impl RoleKind {
    /// Whether its runs execute statements of the protocol.
    pub fn is_honest(self) -> bool {
        matches!(self, Self::Participant | Self::Continuation)
    }
}

/// The socket of an oracle, and of an output that is meant for one. It leads to no participant.
pub const ATTACKER_SOCKET: u32 = u32::MAX;

#[derive(Clone, Debug)]
pub struct Step {
    pub role: RoleId,
    /// The immediate dominator.
    pub parent: Option<StepId>,
    /// The first later step that this one does not dominate.
    pub subtree_end: StepId,
    pub action: Action,
    pub transaction: Option<Transaction>,
}

/// The steps from `first` to `last`. No step of another run comes between two of them, and none is an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transaction {
    /// It dominates the others.
    pub first: StepId,
    pub last: StepId,
    /// Whether a run that executes `first` also executes `last`.
    pub has_commit: bool,
}

/// `binders` are the variables of a pattern that no earlier step binds. Its other variables are compared.
#[derive(Clone, Debug)]
pub enum Action {
    /// The attacker supplies the `parameters`, which are variables.
    Start {
        parameters: Vec<TermId>,
    },
    /// Has no effect. It tells an honest network that `socket` leads to a run of `server` at `host`.
    Connect {
        socket: u32,
        server: RoleId,
        host: TermId,
    },
    New {
        name: TermId,
    },
    Output {
        socket: u32,
        message: TermId,
    },
    Input {
        socket: u32,
        pattern: TermId,
        binders: Vec<TermId>,
    },
    /// Is executed only if `value` equals `pattern`.
    Match {
        value: TermId,
        pattern: TermId,
        binders: Vec<TermId>,
    },
    /// Is executed only if no values of `binders` make `value` equal to `pattern`. No other step uses the binders.
    Mismatch {
        value: TermId,
        pattern: TermId,
        binders: Vec<TermId>,
    },
    /// Follows any one of `predecessors`. Each of those is a `Match` that binds all of `binders`, if there are any.
    Join {
        predecessors: Vec<StepId>,
        binders: Vec<TermId>,
    },
    /// Records `label`. A repeatable event matches any number of agreement goals, and another event matches one.
    Event {
        label: Label,
        is_repeatable: bool,
    },
    /// Has no effect. It is where a goal is stated.
    Goal(GoalId),
    Skip,
    /// Has no effect. A run that ends here has not finished its role.
    Stop,
    /// Binds `variable` to the exclusive-or of `operands`, which precede it in the role's table.
    Xor {
        variable: TermId,
        operands: Vec<TermId>,
    },
    /// Binds `variable` to `value`. Here and below, each operand has the sort [`Sort::INTEGER`](crate::Sort::INTEGER).
    Compute {
        variable: TermId,
        value: Linear<TermId>,
    },
    Multiply {
        variable: TermId,
        factors: [TermId; 2],
    },
    /// Is executed only if the sum is not negative.
    Assume(Linear<TermId>),
    /// Binds `variable` to the time: 0 or more, and no less than any earlier `Now` of any run got.
    Now {
        variable: TermId,
    },
    /// Adds `record`, whose first argument is a name of the role that no other `Store` has there.
    Store {
        record: TermId,
    },
    /// Gets a record that equals `pattern`, whose first argument is one of `binders`.
    Load {
        pattern: TermId,
        binders: Vec<TermId>,
        mode: LoadMode,
    },
    /// Is executed only if no values of `binders` satisfy `conditions` and make `pattern` a record that has been stored
    /// and not consumed. No other step uses the binders.
    Absent {
        pattern: TermId,
        binders: Vec<TermId>,
        conditions: Vec<Linear<TermId>>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadMode {
    Read,
    /// Consumes the record.
    Remove,
    /// Consumes the record of a cell. No other run stores one with its symbol and key before this run stores one with
    /// its symbol, which is then the run's last step.
    Lock,
}

impl Action {
    /// The variables and names that later steps can use.
    pub fn get_binders(&self) -> &[TermId] {
        match self {
            Self::Start { parameters: binders }
            | Self::Input { binders, .. }
            | Self::Match { binders, .. }
            | Self::Join { binders, .. }
            | Self::Load { binders, .. } => binders,
            Self::New { name: binder }
            | Self::Xor { variable: binder, .. }
            | Self::Compute { variable: binder, .. }
            | Self::Multiply { variable: binder, .. }
            | Self::Now { variable: binder } => std::slice::from_ref(binder),
            Self::Connect { .. }
            | Self::Output { .. }
            | Self::Mismatch { .. }
            | Self::Event { .. }
            | Self::Goal(_)
            | Self::Skip
            | Self::Stop
            | Self::Assume(_)
            | Self::Store { .. }
            | Self::Absent { .. } => &[],
        }
    }

    /// The record of a `Store`, or the pattern of a `Load` or an `Absent`.
    pub fn get_record(&self) -> Option<TermId> {
        match *self {
            Self::Store { record } | Self::Load { pattern: record, .. } | Self::Absent { pattern: record, .. } => {
                Some(record)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    pub name: EventName,
    pub arguments: Vec<TermId>,
}
