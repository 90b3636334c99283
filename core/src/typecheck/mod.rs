//! The type checker, which is trusted. `docs/typing.md` states its rules with their argument.
//!
//! It recasts the type and effect system of Haack and Jeffrey (Pattern-matching spi-calculus, 2006) as propositional
//! entailment, and has two uses. [`check_contracts`] proves a file from its written contracts, one role at a time.
//! [`CaseChecker`] decides an annotation or a contract in one case of the solver's proof.

mod cases;
mod contracts;
mod exposure;
mod logic;
mod reservations;
mod unify;
mod walk;

pub use cases::{CaseChecker, ContractFailure, ContractFailureKind};
pub use contracts::{TypeProof, check_contracts};

use crate::model::{Action, Protocol, Type, TypeKind};
use crate::terms::{Op, TermId};

/// Whether `protocol` has a contract or a challenge type. Without either, the solver proves all that the rules do.
pub fn uses_contracts(protocol: &Protocol) -> bool {
    let is_challenge =
        |action: &Action| matches!(action, Action::New { ty: Type { kind: TypeKind::Challenge { .. }, .. }, .. });
    protocol.has_contracts() || protocol.steps.iter().any(|step| is_challenge(&step.action))
}

/// The gate of `check_contracts`: whether the soundness argument of the rules covers every construct of `protocol`.
///
/// The matches have no wildcard, so that a new statement or function must be classified here. A declaration that gives
/// the attacker a new ability must make this false, even if no role mentions it.
fn is_supported(protocol: &Protocol) -> bool {
    let is_supported_action = |action: &Action| match action {
        Action::Start
        | Action::Establish { .. }
        | Action::New { .. }
        | Action::Output { .. }
        | Action::Input { .. }
        | Action::Match { .. }
        | Action::Mismatch { .. }
        | Action::Choice
        | Action::Begin { .. }
        | Action::End { .. }
        | Action::Secret { .. } => true,
        Action::Claim(fact) => fact.excuse.is_none(),
        Action::Evaluate { .. }
        | Action::Reveal { .. }
        | Action::Assume(_)
        | Action::Assert { .. }
        | Action::Join { .. }
        | Action::Loop { .. }
        | Action::Continue { .. }
        | Action::Stop
        | Action::Atomic { .. }
        | Action::Commit
        | Action::Write { .. }
        | Action::Insert { .. }
        | Action::Lookup { .. }
        | Action::NoRow(_) => false,
    };
    let terms = &protocol.terms;
    let is_supported_term = |term: TermId| match terms.get_op(term) {
        Op::Variable(..) | Op::Fresh(..) | Op::Global(_) | Op::Pair | Op::Tag(_) | Op::Inverse => true,
        Op::Encrypt | Op::AsymmetricEncrypt | Op::Hash | Op::KeyedHash | Op::Dh | Op::Kdf | Op::Constructor(_) => true,
        Op::Integer(_) | Op::Arithmetic(_) | Op::Read(..) | Op::Now(_) => false,
        // The unifier takes `pk` to be its own inverse. It never sees the variables of a contract.
        Op::PublicKey => matches!(
            terms.get_op(terms.get_arguments(term)[0]),
            Op::Variable(variable, _) if protocol.variables[variable].step.is_none()
        ),
        Op::Destructor(_) | Op::Xor => false,
    };
    protocol.destructors.is_empty()
        && protocol.identity_share.is_none()
        && protocol.goals.iter().all(|goal| goal.excuse.is_none())
        && protocol.steps.iter().all(|step| is_supported_action(&step.action))
        && terms.iter().all(is_supported_term)
}
