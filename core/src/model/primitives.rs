//! The primitives that a file declares.

use super::VarId;
use crate::source::Span;
use crate::terms::TermId;

/// A one-way function.
#[derive(Clone, Debug)]
pub struct Constructor {
    pub name: String,
    pub span: Span,
    pub arity: usize,
    /// Whether only roles can apply it.
    pub is_private: bool,
}

#[derive(Clone, Debug)]
pub struct Destructor {
    pub name: String,
    pub span: Span,
    /// Whether only roles can apply it.
    pub is_private: bool,
    /// At least one. All have the same arity, and any two that match the same arguments give the same result.
    pub rules: Vec<RewriteRule>,
}

/// Its terms have no `Op::Dh`, no `Op::Xor`, no `Op::Destructor`, no application of a `fun` and no inverse of a variable.
#[derive(Clone, Debug)]
pub struct RewriteRule {
    pub span: Span,
    /// Each occurs in `arguments`, and in no other rule.
    pub variables: Vec<VarId>,
    pub arguments: Vec<TermId>,
    pub result: TermId,
}
