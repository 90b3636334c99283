//! Declares the file's constructors and destructors, and the rule of the identity share.

use std::collections::BTreeSet;

use super::symbols::Symbols;
use super::syntax::declare_function;
use super::terms::Scope;
use super::theory::Primitive;
use crate::export::names::format_call;
use crate::model::{Protocol, RewriteRule};

/// ProVerif never resolves on a fact that a rule could rewrite without end, and so would find no attack that applies the rule.
const LOOPING_RULE_SETTINGS: &str = "set nounifIgnoreAFewTimes = auto.\nset nounifIgnoreNtimes = 2.";

/// Must follow the declarations of tags and constants, which a rule can name.
pub fn format_declarations(protocol: &Protocol, symbols: &Symbols, used: &mut BTreeSet<Primitive>) -> String {
    let format_options = |is_private| if is_private { " [private]" } else { "" };
    let mut lines = vec![];
    for (constructor, name) in protocol.constructors.iter().zip(&symbols.constructors) {
        lines.push(declare_function(name, constructor.arity, format_options(constructor.is_private)));
    }
    for (destructor, name) in protocol.destructors.iter().zip(&symbols.destructors) {
        let rules =
            destructor.rules.iter().map(|rule| format_rule(Scope::new(protocol, symbols, used, None), name, rule));
        let rules = rules.collect::<Vec<_>>().join(";\n  ");
        lines.push(format!("reduc {rules}{}.", format_options(destructor.is_private)));
    }
    let builds_term = |rule: &RewriteRule| {
        !protocol.terms.is_ground(rule.result) && !protocol.terms.get_arguments(rule.result).is_empty()
    };
    if protocol.destructors.iter().any(|it| !it.is_private && it.rules.iter().any(builds_term)) {
        lines.push(LOOPING_RULE_SETTINGS.into());
    }
    if let Some(identity_share) = protocol.identity_share.filter(|_| used.contains(&Primitive::Dh)) {
        let mut scope = Scope::new(protocol, symbols, used, None);
        let (identity, x, share) =
            (scope.translate_term(identity_share), scope.bind(None, "x"), scope.bind(None, "share"));
        lines.push(format!(
            "fun dhOrIdentity(bitstring, bitstring): bitstring
  reduc forall {x}: bitstring; dhOrIdentity({x}, {identity}) = {identity}
  otherwise forall {x}, {share}: bitstring; dhOrIdentity({x}, {share}) = dh({x}, {share}) [private]."
        ));
    }
    lines.join("\n")
}

fn format_rule(mut scope: Scope, destructor: &str, rule: &RewriteRule) -> String {
    let variables: Vec<_> = rule.variables.iter().map(|&variable| scope.bind_variable(variable)).collect();
    let forall = if variables.is_empty() { "" } else { &format!("forall {}: bitstring; ", variables.join(", ")) };
    let left_side = format_call(destructor, &scope.translate_terms(&rule.arguments));
    format!("{forall}{left_side} = {}", scope.translate_term(rule.result))
}
