//! The rule `Underivable`: `Source`, applied recursively where no case involves a run.

use cryptyc_ir::{Access, Head, Rule, Sort, TermId};
use rustc_hash::FxHashMap;

use crate::certificate::Value;
use crate::system::System;

const INITIAL_CAPACITY: usize = 48;

struct Evaluator<'s, 'a> {
    system: &'s System<'a>,
    /// Whether the attacker must derive the term before the leak.
    is_early: bool,
    results: FxHashMap<Value, bool>,
}

impl System<'_> {
    /// The term of a deduction of which the attacker can derive no instance.
    pub fn find_underivable_deduction(&self) -> Option<Value> {
        let mut evaluators =
            [false, true].map(|is_early| Evaluator { system: self, is_early, results: FxHashMap::default() });
        self.deductions
            .iter()
            .rev()
            .find(|&&(value, before)| evaluators[usize::from(self.is_early(before))].is_underivable(value, 0))
            .map(|&(value, _)| value)
    }
}

impl Evaluator<'_, '_> {
    fn is_underivable(&mut self, value: Value, depth: u32) -> bool {
        let (system, unifier) = (self.system, &self.system.unifier);
        let (value, signature) = (unifier.resolve(value), &system.protocol.signature);
        let symbol = match unifier.get_head(value) {
            Head::Name(..) => return system.flow.sites.find(system.get_index_key(value)).is_empty(),
            Head::Symbol(symbol) if depth <= cryptyc_ir::MAX_TERM_DEPTH => symbol,
            _ => return false,
        };
        if let Some(&result) = self.results.get(&value) {
            return result;
        }
        let arguments = unifier.get_terms(value.frame).get_arguments(value.term);
        let is_honest = |&index: &usize| {
            !unifier.get_sort(Value { term: arguments[index], ..value }).intersects(Sort::COMPROMISED_HOST)
        };
        let is_inaccessible = match &signature.symbols[symbol].access {
            Access::Public => false,
            Access::Private => true,
            Access::LongTerm { owners } => self.is_early && owners.iter().all(is_honest),
        };
        let result = (!system.flow.has_site[symbol] || system.flow.sites.find(system.get_index_key(value)).is_empty())
            && (is_inaccessible
                || arguments.iter().rev().any(|&term| self.is_underivable(Value { term, ..value }, depth + 1)))
            && (!system.flow.has_rule[symbol] || {
                let mut rules =
                    system.flow.rules.find(system.get_index_key(value)).into_iter().map(|rule| &signature.rules[rule]);
                rules.all(|rule| self.excludes_instance(rule, rule.conclusion, value, depth))
            });
        self.results.reserve(if self.results.is_empty() { INITIAL_CAPACITY } else { 0 });
        self.results.insert(value, result);
        result
    }

    /// Whether `pattern`, a subterm of the conclusion of `rule`, equals `value` only if a premise is underivable.
    fn excludes_instance(&mut self, rule: &Rule, pattern: TermId, value: Value, depth: u32) -> bool {
        let unifier = &self.system.unifier;
        let (value, (head, patterns)) = (unifier.resolve(value), rule.terms.view(pattern));
        let arguments = unifier.get_terms(value.frame).get_arguments(value.term);
        match (head, unifier.get_head(value)) {
            _ if !unifier.get_sort(value).intersects(rule.terms.get_sort(pattern)) => true,
            (Head::Variable(..), _) => rule.premises.contains(&pattern) && self.is_underivable(value, depth + 1),
            (_, Head::Variable(..)) => false,
            (head, other) if head != other || patterns.len() != arguments.len() => true,
            _ => (0..=usize::from(unifier.is_commutative(value))).all(|swap| {
                (0..patterns.len()).any(|index| {
                    self.excludes_instance(
                        rule,
                        patterns[index],
                        Value { term: arguments[index ^ swap], ..value },
                        depth + 1,
                    )
                })
            }),
        }
    }
}
