//! Translates patterns to chains of `let`s, since ProVerif's patterns destructure tuples and tags but do not decrypt.

use rustc_hash::{FxHashMap, FxHashSet};

use super::terms::{Binding, KeyClass, Scope};
use super::theory::Primitive;
use crate::export::names::format_call;
use crate::model::VarId;
use crate::terms::{Op, TermId};

/// A variable, and the subpattern that a later `let` must decrypt it with or compare it to.
type DeferredMatch = (String, TermId);

/// The state for translating one ProVerif pattern.
#[derive(Default)]
struct PatternLayer {
    /// For each term, whether it contains a variable that was unbound before this pattern.
    unbound_cache: FxHashMap<TermId, bool>,
    visited: FxHashSet<TermId>,
    deferred: Vec<DeferredMatch>,
    hosts: Vec<String>,
}

/// The checks that remain after the outer layer of a pattern has matched.
pub struct PendingChecks(PatternLayer);

impl Scope<'_> {
    /// Translates the outermost tuples, tags and variables of `patterns`, and joins them with commas.
    pub fn translate_outer_patterns(&mut self, patterns: &[TermId]) -> (String, PendingChecks) {
        let mut layer = PatternLayer::default();
        for &pattern in patterns {
            self.has_unbound_variable(pattern, &mut layer.unbound_cache);
        }
        let patterns: Vec<_> = patterns.iter().map(|&pattern| self.translate_subpattern(pattern, &mut layer)).collect();
        (patterns.join(", "), PendingChecks(layer))
    }

    /// Emits the remaining checks from left to right, so that each key is bound before its use.
    pub fn finish_pattern(&mut self, PendingChecks(layer): PendingChecks) {
        let mut pending = vec![];
        self.finish_layer(layer, &mut pending);
        self.destructure_all(pending);
    }

    /// Returns the remaining checks as conditions. The outer layer has bound every variable.
    pub fn translate_checks(&mut self, PendingChecks(layer): PendingChecks) -> Vec<String> {
        let mut tests = vec![];
        for host in layer.hosts {
            tests.push(format_call(self.require_primitive(Primitive::HostTest, "isHost"), &[host]));
        }
        tests.extend(layer.deferred.into_iter().map(|(name, term)| format!("{name} = {}", self.translate_term(term))));
        tests
    }

    pub fn match_pattern(&mut self, value: String, pattern: TermId) {
        self.destructure_all(vec![(value, pattern)]);
    }

    fn destructure_all(&mut self, mut pending: Vec<DeferredMatch>) {
        while let Some((value, term)) = pending.pop() {
            self.destructure(value, term, &mut pending);
        }
    }

    pub fn bind_variable(&mut self, var: VarId) -> String {
        let term = self.protocol.variables[var].term;
        self.bind(Some(term), self.symbols.source_names.get_name(self.protocol, term, "ignored"))
    }

    fn destructure(&mut self, value: String, term: TermId, pending: &mut Vec<DeferredMatch>) {
        let needs_decryption =
            self.has_unbound_variable(term, &mut FxHashMap::default()) || self.needs_signature_check(term);
        let (value, inner) = match self.protocol.terms.view(term) {
            (Op::Encrypt, &[body, key]) if needs_decryption => (
                format_call(self.require_primitive(Primitive::SharedKey, "sdec"), &[value, self.translate_term(key)]),
                body,
            ),
            (Op::Encrypt, &[body, key, data]) if needs_decryption => (
                format_call(
                    self.require_primitive(Primitive::AssociatedData, "aeadDec"),
                    &[value, self.translate_term(key), self.translate_term(data)],
                ),
                body,
            ),
            (Op::AsymmetricEncrypt, &[body, key]) if needs_decryption => {
                (self.translate_asymmetric_destructor(value, key), body)
            }
            _ => (value, term),
        };
        let (pattern, PendingChecks(layer)) = self.translate_outer_patterns(&[inner]);
        self.bindings.push(Binding { pattern, value });
        self.finish_layer(layer, pending);
    }

    fn translate_asymmetric_destructor(&mut self, value: String, key: TermId) -> String {
        format_call(self.require_asymmetric_functions(key).1, &[value, self.translate_term(key.inverse())])
    }

    fn finish_layer(&mut self, layer: PatternLayer, pending: &mut Vec<DeferredMatch>) {
        self.bindings.extend(layer.hosts.into_iter().map(|value| Binding { pattern: "host(_, _)".into(), value }));
        pending.extend(layer.deferred.into_iter().rev());
    }

    fn translate_subpattern(&mut self, term: TermId, layer: &mut PatternLayer) -> String {
        let has_unbound_variable = layer.unbound_cache.get(&term.strip_inverse()) == Some(&true);
        match self.protocol.terms.view(term) {
            (Op::Variable(var, _), _) if self.get_name(term).is_none() => {
                let name = self.bind_variable(var);
                layer.hosts.extend(self.protocol.variables[var].is_host.then(|| name.clone()));
                format!("{name}: bitstring")
            }
            (op @ (Op::Pair | Op::Tag(_)), fields) if has_unbound_variable && layer.visited.insert(term) => {
                let fields: Vec<_> = fields.iter().map(|&field| self.translate_subpattern(field, layer)).collect();
                format_call(if let Op::Tag(tag) = op { &self.symbols.tags[tag] } else { "" }, &fields)
            }
            // In ProVerif `=x` cannot refer to a variable of the same pattern, so that comparison is deferred too.
            (op, _) if has_unbound_variable || self.needs_signature_check(term) => {
                let name =
                    self.bind(None, if matches!(op, Op::Encrypt | Op::AsymmetricEncrypt) { "sealed" } else { "part" });
                layer.deferred.push((name.clone(), term));
                format!("{name}: bitstring")
            }
            _ => format!("={}", self.translate_term(term)),
        }
    }

    /// A signature without binders cannot be rebuilt and compared, because the verifier lacks the signing key.
    fn needs_signature_check(&self, term: TermId) -> bool {
        let (op, arguments) = self.protocol.terms.view(term);
        op == Op::AsymmetricEncrypt
            && self.get_name(term).is_none()
            && (self.classify_key(arguments[1]) == KeyClass::Secret
                || self.classify_key(arguments[1]) != KeyClass::Public && arguments[1].is_inverse())
    }

    fn has_unbound_variable(&self, term: TermId, unbound_cache: &mut FxHashMap<TermId, bool>) -> bool {
        let terms = &self.protocol.terms;
        if terms.is_ground(term) || self.get_name(term).is_some() || self.get_name(term.strip_inverse()).is_some() {
            return false;
        }
        if let Some(&cached) = unbound_cache.get(&term.strip_inverse()) {
            return cached;
        }
        let (op, arguments) = terms.view(term.strip_inverse());
        let unbound_argument_count =
            arguments.iter().filter(|&&argument| self.has_unbound_variable(argument, unbound_cache)).count();
        let has_unbound_variable = unbound_argument_count > 0 || matches!(op, Op::Variable(..));
        unbound_cache.insert(term.strip_inverse(), has_unbound_variable);
        has_unbound_variable
    }
}
