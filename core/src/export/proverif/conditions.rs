//! Translates conditions to terms of type `bool` that never fail.

use super::terms::Scope;
use crate::model::Predicate;

impl Scope<'_> {
    pub fn translate_condition(&mut self, condition: &Predicate) -> String {
        let mut join_operands = |operands: &[Predicate], operator: &str| {
            let operands: Vec<_> = operands.iter().map(|it| format!("({})", self.translate_condition(it))).collect();
            operands.join(operator)
        };
        match condition {
            Predicate::And(operands) => join_operands(operands, " && "),
            Predicate::Or(operands) => join_operands(operands, " || "),
            Predicate::Constant(value) => value.to_string(),
            Predicate::Not(operand) => format!("not({})", self.translate_condition(operand)),
            Predicate::Equal(terms) => {
                let can_fail = terms.iter().any(|&term| self.protocol.terms.has_destructor(term));
                self.catch_failure(can_fail, |scope| scope.translate_terms(terms).join(" = "))
            }
            Predicate::Less { .. } => unreachable!("the export refuses it"),
        }
    }

    /// Returns the term that `translate` gives, under the `let`s that it emits. The result is false if any of that fails.
    fn catch_failure(&mut self, can_fail: bool, translate: impl FnOnce(&mut Self) -> String) -> String {
        let (checkpoint, outer_bindings) = (self.checkpoint(), std::mem::take(&mut self.bindings));
        let term = translate(self);
        let bindings = std::mem::replace(&mut self.bindings, outer_bindings);
        self.rollback(checkpoint);
        if bindings.is_empty() && !can_fail {
            return term;
        }
        let chain: String = bindings.iter().map(|binding| binding.format() + " ").collect();
        format!("(let (=true) = ({chain}{term}) in true else false)")
    }
}
