//! Evaluates the terms of the model on a path.

use super::path::Path;
use super::signature::{CIPHERTEXT, PUBLIC_KEY, Symbol};
use super::values::{Head, Interruption, Outcome, Sort, Value};
use crate::model::{DestructorId, RewriteRule};
use crate::terms::{Op, TermId};

impl<'a> Path<'a> {
    pub fn evaluate_all(&mut self, terms: &[TermId]) -> Outcome<Vec<Value>> {
        let mut values = vec![];
        for &term in terms {
            values.push(self.evaluate(term)?);
        }
        Ok(values)
    }

    /// Each variable of `term` has a value.
    pub fn evaluate(&mut self, term: TermId) -> Outcome<Value> {
        if let Some(&value) = self.environment.get(&term) {
            return Ok(value);
        }
        let protocol = self.context.protocol;
        let value = match protocol.view_canonical(term) {
            (Op::Variable(..) | Op::Fresh(..), _) => unreachable!("a live variable has a value"),
            (Op::Integer(_) | Op::Arithmetic(_), _) => self.evaluate_integer(term)?,
            (op, arguments) => {
                let arguments = self.evaluate_all(arguments)?;
                match op {
                    Op::Read(cell, _) => self.read_cell(term, cell, arguments)?,
                    _ => self.apply_op(op, &arguments)?,
                }
            }
        };
        self.values.suggest_name(value, self.find_source_name(term));
        self.environment.insert(term, value);
        Ok(value)
    }

    pub fn find_source_name(&self, term: TermId) -> Option<&'a str> {
        let protocol = self.context.protocol;
        let fallback = match protocol.terms.get_op(term) {
            Op::Read(cell, _) => &protocol.cells[cell].name,
            _ => "",
        };
        Some(self.context.source_names.get_name(protocol, term, fallback)).filter(|name| !name.is_empty())
    }

    /// Returns any value that the atom `term` can have. A premise must bind it.
    pub fn add_unknown_value(&mut self, term: TermId) -> Outcome<Value> {
        let (op, name) = (self.context.protocol.terms.get_op(term), self.find_source_name(term));
        let sort = match op {
            Op::Fresh(..) => Sort::Fresh,
            _ if self.context.protocol.is_host(op) => return self.add_host(name.unwrap_or("h")),
            _ if self.context.flow.is_integer(term) => Sort::Natural,
            _ => Sort::Message,
        };
        Ok(self.values.add_variable(sort, name))
    }

    /// `Op::Inverse` is the `k^-1` of a key whose class is known only at run time.
    pub fn apply_op(&mut self, op: Op, arguments: &[Value]) -> Outcome<Value> {
        let (protocol, signature) = (self.context.protocol, self.context.signature);
        if let (Op::Dh, Some(identity)) = (op, protocol.identity_share) {
            let identity = self.evaluate(identity)?;
            if self.test_match(arguments[0], identity, &[])? || self.test_match(arguments[1], identity, &[])? {
                return Ok(identity);
            }
        }
        match (op, arguments) {
            (Op::Pair, _) => self.values.apply(Head::Pair, arguments),
            (Op::Xor, _) => self.values.apply(Head::Xor, arguments),
            (Op::Now(_), _) => self.read_clock(),
            (Op::Destructor(destructor), _) => self.apply_destructor(destructor, arguments),
            (Op::Global(global), _) if let Some(name) = &signature.hosts[global] => {
                let name = self.values.apply(Head::Name(name), &[])?;
                self.build_host(name)
            }
            (Op::AsymmetricEncrypt, &[_, key]) => {
                let symbol = if self.find_private_key(key)?.is_some() { CIPHERTEXT } else { Symbol::Signature };
                self.apply_symbol(symbol, arguments)
            }
            (Op::Inverse, &[key]) => match self.find_private_key(key)? {
                // Nobody signs with a public key.
                Some(private_key) if self.find_private_key(private_key)?.is_some() => Err(Interruption::Failure),
                Some(private_key) => Ok(private_key),
                None => self.apply_symbol(PUBLIC_KEY, &[key]),
            },
            (Op::KeyedHash, &[body, key]) => self.apply_symbol(Symbol::Model(op, 2), &[key, body]),
            (_, &[left, right]) if protocol.is_commutative(op) => self.apply_commutative(op, [left, right]),
            _ => self.apply_symbol(Symbol::Model(op, arguments.len()), arguments),
        }
    }

    /// Tamarin has no commutative functions of the user's, so the one argument is a multiset of two.
    pub fn apply_commutative(&mut self, op: Op, [left, right]: [Value; 2]) -> Outcome<Value> {
        let operands = [self.apply_symbol(Symbol::Operand, &[left])?, self.apply_symbol(Symbol::Operand, &[right])?];
        let multiset = self.values.apply(Head::Multiset, &operands)?;
        self.apply_symbol(Symbol::Model(op, 2), &[multiset])
    }

    /// Returns `s` on the paths where `key` is some `pk(s)`.
    pub fn find_private_key(&mut self, key: Value) -> Outcome<Option<Value>> {
        let private_key = self.values.add_variable(Sort::Message, None);
        let public_key = self.apply_symbol(PUBLIC_KEY, &[private_key])?;
        let is_public_key = self.test_match(key, public_key, &[private_key])?;
        self.inverts_function |= is_public_key && self.values.resolve(private_key) == private_key;
        Ok(is_public_key.then_some(private_key))
    }

    fn apply_destructor(&mut self, destructor: DestructorId, arguments: &[Value]) -> Outcome<Value> {
        let rules = &self.context.protocol.destructors[destructor].rules;
        self.inverts_function = true;
        if !self.observes_failure {
            let index = self.choose(rules.len())?;
            return self.apply_rule(&rules[index], arguments);
        }
        for rule in rules {
            if let Some(result) = self.catch_failure(|path| path.apply_rule(rule, arguments))? {
                return Ok(result);
            }
        }
        Err(Interruption::Failure)
    }

    pub fn apply_rule(&mut self, rule: &RewriteRule, arguments: &[Value]) -> Outcome<Value> {
        self.with_own_environment(|path| {
            path.match_patterns(arguments, &rule.arguments)?;
            path.evaluate(rule.result)
        })
    }
}
