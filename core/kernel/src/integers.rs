//! The rules `Arithmetic` and `Subterm`, which close a system by the order of integers and of terms.

use cryptyc_ir::{Action, Linear, Premise, Sort};
use rustc_hash::FxHashSet;

use crate::arithmetic::Refutation;
use crate::certificate::{StepInstance, Value};
use crate::system::System;

impl System<'_> {
    /// `sum` over resolved variables alone. `None` unless each of its values is an integer.
    pub(crate) fn resolve_sum(&self, sum: &Linear<Value>) -> Option<Linear<Value>> {
        sum.substitute(|value| {
            let value = self.unifier.contains(value).then(|| self.unifier.resolve(value))?;
            match self.protocol.signature.get_integer(self.unifier.get_head(value)) {
                Some(literal) => Some(Linear::from_constant(literal.clone())),
                None => (self.unifier.get_sort(value) == Sort::INTEGER).then(|| Linear::from_variable(value)),
            }
        })
    }

    /// The constraints that executing `event` implies.
    fn list_inequalities(&self, StepInstance { frame, step }: StepInstance) -> Vec<Linear<Value>> {
        let evaluate = |term| Value { frame, term };
        let get_sum = |term| Linear::from_variable(evaluate(term));
        let equate = |variable, value: Linear<Value>| [get_sum(variable) - value.clone(), value - get_sum(variable)];
        match self.protocol.steps[step].action {
            Action::Assume(ref sum) => vec![sum.map_variables(evaluate)],
            Action::Now { variable } => vec![get_sum(variable)],
            Action::Compute { variable, ref value } => equate(variable, value.map_variables(evaluate)).into(),
            Action::Multiply { variable, factors } => {
                let get_literal = |term| {
                    self.protocol.signature.get_integer(self.unifier.get_head(self.unifier.resolve(evaluate(term))))
                };
                let products = [0, 1].map(|index| Some(get_sum(factors[1 - index]) * get_literal(factors[index])?));
                products.into_iter().flatten().flat_map(|product| equate(variable, product)).collect()
            }
            _ => vec![],
        }
    }

    pub(crate) fn is_refuted_by(&self, refutation: &Refutation<Value>) -> bool {
        let facts = self.events.iter().flat_map(|&event| self.list_inequalities(event));
        let facts: FxHashSet<_> =
            facts.chain(self.inequalities.iter().cloned()).filter_map(|it| self.resolve_sum(&it)).collect();
        let is_fact = |premise| self.resolve_sum(premise).is_some_and(|premise| facts.contains(&premise));
        refutation.premises.iter().all(is_fact) && refutation.is_valid()
    }

    pub(crate) fn violates_subterm_order(&mut self) -> bool {
        let (root, frame) = self.get_root();
        let mut excluded: Vec<_> = self.subterms.iter().map(|&(part, _)| (part, part)).collect();
        for premise in &root.premises {
            if let Premise::NotSubterm(part, whole) = *premise {
                excluded.push((Value { frame, term: part }, Value { frame, term: whole }));
            }
        }
        excluded.into_iter().any(|(part, whole)| self.is_strict_subterm(part, whole))
    }

    pub(crate) fn is_strict_subterm(&mut self, part: Value, whole: Value) -> bool {
        let (mut pending, mut visited) = (vec![whole], FxHashSet::default());
        while let Some(value) = pending.pop().map(|value| self.unifier.resolve(value)) {
            if visited.insert(value) {
                let first = pending.len();
                pending.extend(self.unifier.iter_arguments(value));
                pending.extend(self.subterms.iter().filter(|it| self.unifier.is_equal(it.1, value)).map(|it| it.0));
                if pending[first..].iter().any(|&below| self.unifier.is_equal(below, part)) {
                    return true;
                }
            }
        }
        false
    }
}
