//! The identifiers, comments and declarations of ProVerif's typed language.

use super::theory;
use crate::export::names::{IdentifierRules, format_call, transliterate};

/// The keywords and built-in names of ProVerif 2.05.
const RESERVED: &str = "among any_type attacker axiom bitstring bool channel choice clauses const def diff do elimtrue \
    else equation equivalence event expand fail false for forall foreach free fun get if implementation in insert is_nat \
    lemma let letfun letproba mess nat new noninterf noselect not nounif or otherwise out param phase pred proba process \
    proof public_vars putbegin query reduc restriction secret select set sid subterm suchthat sync table then time true \
    type weaksecret yield";

pub const IDENTIFIERS: IdentifierRules = IdentifierRules {
    sanitize: |name| transliterate(name, "'"),
    is_reserved: |name| {
        RESERVED.split(' ').chain(theory::list_reserved_names()).any(|it| it == name) || theory::is_kdf(name)
    },
    ignores_case: false,
};

/// Replaces each character of `text` that could end the comment, open another, or control a terminal.
pub fn format_comment(text: &str) -> String {
    let is_allowed = |character: char| {
        character != '*' && (character == ' ' || character.is_ascii_graphic() || character.is_alphanumeric())
    };
    format!(
        "(* {} *)",
        text.chars().map(|character| if is_allowed(character) { character } else { '?' }).collect::<String>()
    )
}

/// `a: bitstring, b: bitstring`
pub fn format_typed_list(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("{}: bitstring", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// The declaration of a function on bitstrings, which with no arguments is a constant.
pub fn declare_function(name: &str, arity: usize, options: &str) -> String {
    let keyword = if arity == 0 { "const" } else { "fun" };
    format!("{keyword} {}: bitstring{options}.", format_call(name, &vec!["bitstring"; arity]))
}
