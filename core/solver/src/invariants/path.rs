//! The symbolic state of one path through a role, or of several that were merged.

use super::summary::Invariant;
use crate::arithmetic::{are_opposite, is_unit};
use cryptyc_ir::{Integer, Linear, Signature, StepId, TermId, Terms};
use dashu_int::ops::{Abs, DivEuclid};
use std::collections::{BTreeMap, BTreeSet};

/// Sums are over *unknowns*. A term with no entry in `values` is the unknown that has its index.
#[derive(Clone)]
pub struct Path<'p> {
    signature: &'p Signature,
    terms: &'p Terms,
    pub values: BTreeMap<TermId, Linear<u32>>,
    pub constraints: Vec<Linear<u32>>,
    /// The `Load` steps that were executed, in order.
    pub loads: Vec<StepId>,
    /// Since the run acquired a lock, its last access to each cell.
    pub locked_accesses: Vec<StepId>,
}

impl<'p> Path<'p> {
    pub fn new(signature: &'p Signature, terms: &'p Terms) -> Self {
        Self { signature, terms, values: BTreeMap::new(), constraints: vec![], loads: vec![], locked_accesses: vec![] }
    }

    pub fn evaluate_term(&self, term: TermId) -> Linear<u32> {
        match self.signature.get_integer(self.terms.get_head(term)) {
            Some(value) => Linear::from_constant(value.clone()),
            None => self.values.get(&term).cloned().unwrap_or_else(|| Linear::from_variable(term.index() as u32)),
        }
    }

    pub fn evaluate_terms(&self, terms: &[TermId]) -> Vec<Linear<u32>> {
        terms.iter().map(|&term| self.evaluate_term(term)).collect()
    }

    pub fn evaluate_sum<V: Copy + Ord>(&self, sum: &Linear<V>, get_term: impl Fn(V) -> TermId) -> Linear<u32> {
        sum.substitute(|variable| Some(self.evaluate_term(get_term(variable)))).expect("each term has a value")
    }

    /// Here and below, the result is false only if the path has become infeasible.
    pub fn assume_inequality(&mut self, sum: Linear<u32>) -> bool {
        if sum.get_monomials().is_empty() {
            return !sum.is_contradiction();
        }
        let sum = sum.tighten();
        let opposites = self.constraints.iter().filter(|other| are_opposite(other, &sum));
        match opposites.map(|other| &other.constant + &sum.constant).min() {
            Some(gap) if gap < Integer::ZERO => return false,
            Some(gap) if gap.is_zero() => return self.assume_equation(sum),
            _ => {}
        }
        match self.constraints.iter_mut().find(|other| other.get_monomials() == sum.get_monomials()) {
            Some(parallel) => parallel.constant = sum.constant.min(parallel.constant.clone()),
            None => self.constraints.push(sum),
        }
        true
    }

    /// Eliminates an unknown, so that each equation of the path shows in `values`.
    pub fn assume_equation(&mut self, sum: Linear<u32>) -> bool {
        if !(&sum.constant % sum.get_divisor()).is_zero() {
            return false;
        }
        let mut sum = sum.tighten();
        while let Some((unknown, pivot)) = sum.get_monomials().iter().rev().min_by_key(|it| (&it.1).abs()).cloned() {
            if is_unit(&pivot) {
                self.shift_unknown(unknown, &(sum * &-pivot));
                return std::mem::take(&mut self.constraints).into_iter().all(|other| self.assume_inequality(other));
            }
            // A step of Euclid's algorithm, which maps the integer points one to one.
            let others = sum.get_monomials().iter().filter(|monomial| monomial.0 != unknown);
            let shift = Linear::new(others.map(|(other, factor)| (*other, -factor.div_euclid(&pivot))), Integer::ZERO);
            self.shift_unknown(unknown, &shift);
            sum = sum + shift * &pivot;
        }
        sum.constant.is_zero()
    }

    /// Replaces `unknown` by `unknown + shift`.
    fn shift_unknown(&mut self, unknown: u32, shift: &Linear<u32>) {
        if (unknown as usize) < self.terms.len() {
            self.values.entry(TermId::new(unknown as usize)).or_insert_with(|| Linear::from_variable(unknown));
        }
        for sum in self.values.values_mut().chain(&mut self.constraints) {
            if let Some(factor) = sum.get_coefficient(unknown).cloned() {
                sum.add_multiple(shift, &factor);
            }
        }
    }

    /// The variables of `invariant` are indices into `columns`.
    pub fn assume_invariant(&mut self, invariant: &Invariant, columns: &[TermId]) -> bool {
        let get_term = |index: u32| columns[index as usize];
        invariant.equations.iter().all(|sum| self.assume_equation(self.evaluate_sum(sum, get_term)))
            && invariant.inequalities.iter().all(|sum| self.assume_inequality(self.evaluate_sum(sum, get_term)))
    }

    /// `unknowns`, and those that a chain of constraints relates to them.
    pub fn extend_to_related(&self, mut unknowns: BTreeSet<u32>) -> BTreeSet<u32> {
        let mut previous_count = 0;
        while std::mem::replace(&mut previous_count, unknowns.len()) < unknowns.len() {
            for constraint in &self.constraints {
                if constraint.iter_variables().any(|unknown| unknowns.contains(&unknown)) {
                    unknowns.extend(constraint.iter_variables());
                }
            }
        }
        unknowns
    }

    /// The term whose value is `unknown`, if it has no entry in `values`.
    pub fn get_term(&self, unknown: u32) -> Option<TermId> {
        let term = ((unknown as usize) < self.terms.len()).then(|| TermId::new(unknown as usize));
        term.filter(|term| !self.values.contains_key(term))
    }

    /// Drops the values of the other terms, and the constraints that are unrelated to the live ones.
    pub fn retain_live(&mut self, is_live: impl Fn(TermId) -> bool) {
        self.values.retain(|&term, _| is_live(term));
        let constrained = self.constraints.iter().flat_map(Linear::iter_variables);
        let live = constrained.filter(|&unknown| self.get_term(unknown).is_some_and(&is_live));
        let related =
            self.extend_to_related(live.chain(self.values.values().flat_map(Linear::iter_variables)).collect());
        self.constraints.retain(|constraint| constraint.iter_variables().any(|unknown| related.contains(&unknown)));
    }
}
