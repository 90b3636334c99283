//! Classifies files by the features of the language that they use.

use cryptyc_core::model::{Action, Excuse, Protocol};
use cryptyc_core::terms::Op;

/// A file belongs to the last population of which it has a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Population {
    /// The built-in primitives, with no state
    BuiltIn,
    /// A declared primitive, a symmetric key, an identity share, a reveal or `not begun`
    Primitives,
    /// A cell, a table, a loop, a condition, an integer or the time
    State,
    /// An exclusive-or
    Xor,
}

impl Population {
    pub fn classify(protocol: &Protocol) -> Self {
        if protocol.has_xor() {
            return Self::Xor;
        }
        let is_stateful =
            |action: &Action| matches!(action, Action::Loop { .. } | Action::Assume(_) | Action::Assert { .. });
        if !protocol.cells.is_empty()
            || !protocol.tables.is_empty()
            || protocol.steps.iter().any(|step| is_stateful(&step.action))
            || protocol.variables.iter().any(|variable| variable.integer_type.is_some())
            || protocol.terms.iter().any(|term| matches!(protocol.terms.get_op(term), Op::Integer(_) | Op::Now(_)))
        {
            return Self::State;
        }
        let has_primitives = !protocol.constructors.is_empty()
            || !protocol.destructors.is_empty()
            || protocol.globals.iter().any(|global| global.is_symmetric)
            || protocol.identity_share.is_some()
            || protocol.has_reveals()
            || protocol.goals.iter().filter_map(|goal| goal.excuse.as_ref()).any(has_not_begun);
        if has_primitives { Self::Primitives } else { Self::BuiltIn }
    }

    pub fn get_name(self) -> &'static str {
        match self {
            Self::BuiltIn => "Built-in",
            Self::Primitives => "Primitives",
            Self::State => "State",
            Self::Xor => "Exclusive-or",
        }
    }
}

fn has_not_begun(excuse: &Excuse) -> bool {
    match excuse {
        Excuse::NotBegun(_) => true,
        Excuse::Compromised(_) | Excuse::Revealed { .. } => false,
        Excuse::And(operands) | Excuse::Or(operands) => operands.iter().any(has_not_begun),
    }
}
