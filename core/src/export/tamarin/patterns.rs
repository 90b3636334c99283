//! Matches values against the patterns of the model.
//!
//! The constructors of a pattern are matched at once. A part that must be evaluated with the pattern's own binders is
//! matched afterwards, from left to right.

use rustc_hash::FxHashMap;

use super::path::Path;
use super::signature::{CIPHERTEXT, PUBLIC_KEY, Symbol};
use super::values::{Head, Interruption, Outcome, Sort, Value};
use crate::export::Construct;
use crate::model::VarId;
use crate::terms::{Op, TermId};

/// The outer constructors of some patterns.
#[derive(Default)]
pub struct Skeleton {
    pub values: Vec<Value>,
    /// The variables that the match binds.
    pub binders: Vec<Value>,
    /// Each binder of a type `Int(low, high)`, with its value.
    pub bounded_binders: Vec<(VarId, Value)>,
    /// Each variable that stands for a part which is matched later.
    pub deferred_parts: Vec<(Value, TermId)>,
    /// For each subterm, whether it had a variable with no value before the match.
    is_open: FxHashMap<TermId, bool>,
    built_parts: FxHashMap<TermId, Value>,
}

impl Path<'_> {
    /// Fails unless each of `values` matches its pattern. The variables that have no value are the binders.
    pub fn match_patterns(&mut self, values: &[Value], patterns: &[TermId]) -> Outcome {
        let mut pending = self.match_skeleton(values, patterns)?;
        while let Some((value, pattern)) = pending.pop() {
            self.inverts_function = true;
            let mut is_open = FxHashMap::default();
            self.find_open_terms(pattern, &mut is_open)?;
            pending.extend(match self.context.protocol.view_canonical(pattern) {
                _ if !is_open[&pattern] || self.is_constructed(pattern, &is_open) => {
                    self.match_skeleton(&[value], &[pattern])?
                }
                (Op::AsymmetricEncrypt, parts) => {
                    let values = self.split_sealed_value(value)?;
                    self.match_skeleton(&values, parts)?
                }
                _ => return Err(Interruption::Refusal(Construct::DependentPattern)),
            });
        }
        Ok(())
    }

    /// Returns the deferred parts, the leftmost last.
    fn match_skeleton(&mut self, values: &[Value], patterns: &[TermId]) -> Outcome<Vec<(Value, TermId)>> {
        let mut skeleton = self.build_skeleton(patterns)?;
        let (value, pattern) = (self.values.build_tuple(values)?, self.values.build_tuple(&skeleton.values)?);
        self.require_match(value, pattern, &skeleton.binders)?;
        for &(binder, value) in &skeleton.bounded_binders {
            self.require_bounds(binder, value)?;
        }
        skeleton.deferred_parts.reverse();
        Ok(skeleton.deferred_parts)
    }

    /// Returns the body and the key of a ciphertext or a signature, as a rewrite rule's `{| m |}k` needs them.
    fn split_sealed_value(&mut self, value: Value) -> Outcome<[Value; 2]> {
        let [body, key] = [(); 2].map(|()| self.values.add_variable(Sort::Message, None));
        let public_key = self.apply_symbol(PUBLIC_KEY, &[key])?;
        let ciphertext = self.apply_symbol(CIPHERTEXT, &[body, public_key])?;
        if self.test_match(value, ciphertext, &[body, key])? {
            return Ok([body, public_key]);
        }
        let signature = self.apply_symbol(Symbol::Signature, &[body, key])?;
        self.require_match(value, signature, &[body, key])?;
        self.find_private_key(key)?.map_or(Ok([body, key]), |_| Err(Interruption::Failure))
    }

    pub fn build_skeleton(&mut self, patterns: &[TermId]) -> Outcome<Skeleton> {
        let mut skeleton = Skeleton::default();
        for &pattern in patterns {
            self.find_open_terms(pattern, &mut skeleton.is_open)?;
        }
        skeleton.values = self.build_parts(patterns, &mut skeleton)?;
        Ok(skeleton)
    }

    /// Records for `term` and its subterms whether they have a variable with no value, and returns the answer for `term`.
    fn find_open_terms(&self, term: TermId, is_open: &mut FxHashMap<TermId, bool>) -> Outcome<bool> {
        if let Some(&answer) = is_open.get(&term) {
            return Ok(answer);
        }
        self.context.fuel.consume(1)?;
        let mut answer = false;
        if !self.environment.contains_key(&term) {
            let (op, arguments) = self.context.protocol.terms.view(term);
            answer = matches!(op, Op::Variable(..));
            for &argument in arguments {
                answer |= self.find_open_terms(argument, is_open)?;
            }
        }
        is_open.insert(term, answer);
        Ok(answer)
    }

    /// Whether the head of the open term `term` in Tamarin is known before its binders have values.
    fn is_constructed(&self, term: TermId, is_open: &FxHashMap<TermId, bool>) -> bool {
        let protocol = self.context.protocol;
        match protocol.view_canonical(term) {
            (Op::AsymmetricEncrypt, &[_, key]) => {
                !is_open[&key]
                    || (!matches!(protocol.terms.get_op(key), Op::Variable(..)) && self.is_constructed(key, is_open))
            }
            (Op::Dh, _) => protocol.identity_share.is_none(),
            (op, _) => matches!(
                op,
                Op::Variable(..)
                    | Op::Global(_)
                    | Op::Pair
                    | Op::Tag(_)
                    | Op::Encrypt
                    | Op::Hash
                    | Op::KeyedHash
                    | Op::Kdf
                    | Op::PublicKey
                    | Op::Constructor(_)
            ),
        }
    }

    fn build_parts(&mut self, terms: &[TermId], skeleton: &mut Skeleton) -> Outcome<Vec<Value>> {
        let mut values = vec![];
        for &term in terms {
            let value = match skeleton.built_parts.get(&term) {
                Some(&value) => value,
                None if skeleton.is_open[&term] => self.build_open_part(term, skeleton)?,
                None => self.evaluate(term)?,
            };
            skeleton.built_parts.insert(term, value);
            values.push(value);
        }
        Ok(values)
    }

    fn build_open_part(&mut self, term: TermId, skeleton: &mut Skeleton) -> Outcome<Value> {
        let protocol = self.context.protocol;
        match protocol.view_canonical(term) {
            (Op::Variable(variable, _), _) => {
                let value = self.add_unknown_value(term)?;
                let is_wrapped = matches!(self.values.get_head(value), Head::Function(_));
                skeleton.binders.push(if is_wrapped { self.values.get_arguments(value)[0] } else { value });
                let has_bounds =
                    protocol.variables[variable].integer_type.as_ref().is_some_and(|it| it.bounds.is_some());
                skeleton.bounded_binders.extend(has_bounds.then_some((variable, value)));
                self.environment.insert(term, value);
                Ok(value)
            }
            (op, arguments) if self.is_constructed(term, &skeleton.is_open) => {
                let arguments = self.build_parts(arguments, skeleton)?;
                self.apply_op(op, &arguments)
            }
            _ => {
                let value = self.values.add_variable(Sort::Message, None);
                skeleton.binders.push(value);
                skeleton.deferred_parts.push((value, term));
                Ok(value)
            }
        }
    }
}
