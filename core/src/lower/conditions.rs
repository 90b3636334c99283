//! Translates conditions to tests and branches.

use cryptyc_ir as ir;

use super::branches::Test;
use super::goals::Statement;
use super::integers::Sum;
use super::{Lowering, Obligation};
use crate::model::{GoalId, Predicate};
use crate::terms::TermId;

impl Lowering<'_> {
    /// Continues only if `condition` is true.
    pub(super) fn add_assumption(&mut self, condition: &Predicate) {
        self.add_step(ir::Action::Skip);
        self.prefetch_reads(condition);
        self.add_predicate(condition, true);
    }

    /// Adds a branch on `condition`, with `goal` on the arm where it is false.
    pub(super) fn add_assertion(&mut self, condition: &Predicate, honesty_assumptions: &[TermId], goal: GoalId) {
        let start = self.add_step(ir::Action::Skip);
        self.prefetch_reads(condition);
        self.add_alternatives([true, false], |lowering, is_true| {
            lowering.add_predicate(condition, is_true);
            if !is_true {
                let statement =
                    Statement { excuse: lowering.model.goals[goal].excuse.as_ref(), ..Statement::default() };
                lowering.add_goal(Obligation::Goal(goal), honesty_assumptions, statement);
            }
        });
        // A formula is about events, so it must be evaluated in one transaction with the reads.
        self.access_count += usize::from(self.model.goals[goal].excuse.is_some());
        self.protocol.goals[ir::GoalId::new(goal.index())].statement = Some(start);
    }

    /// Evaluates the reads of `condition` that cannot fail, so that its branches share them.
    fn prefetch_reads(&mut self, condition: &Predicate) {
        let mut terms = vec![];
        condition.visit_terms(&mut |term| terms.push(term));
        for read in self.list_reads(terms) {
            if !self.translations.get_features(read).can_fail {
                self.lower_term(read);
            }
        }
    }

    /// Continues only if `predicate` has the truth value `expected`.
    fn add_predicate(&mut self, predicate: &Predicate, expected: bool) {
        match *predicate {
            Predicate::Constant(value) if value == expected => {}
            Predicate::Constant(_) => _ = self.add_step(ir::Action::Assume(Sum::from_constant(-1))),
            Predicate::Not(ref operand) => self.add_predicate(operand, !expected),
            Predicate::And(ref operands) | Predicate::Or(ref operands) => {
                match matches!(predicate, Predicate::And(_)) == expected {
                    true => operands.iter().for_each(|operand| self.add_predicate(operand, expected)),
                    false => {
                        self.add_alternatives(operands, |lowering, operand| lowering.add_predicate(operand, expected))
                    }
                }
            }
            Predicate::Equal(terms) if expected => {
                let [value, pattern] = terms.map(|term| self.lower_term(term));
                self.add_test(Test { value, pattern, binders: vec![] });
            }
            Predicate::Equal(terms) => self.add_unless_failing(|lowering| lowering.add_disequation(terms)),
            Predicate::Less { terms, is_strict } => {
                let add_comparison = |lowering: &mut Self| {
                    let [left, right] = terms.map(|term| lowering.lower_sum(term));
                    let sum = right - left - Sum::from_constant(u8::from(is_strict));
                    lowering.add_step(ir::Action::Assume(if expected { sum } else { sum.complement() }));
                };
                if expected { add_comparison(self) } else { self.add_unless_failing(add_comparison) }
            }
        }
    }

    fn add_disequation(&mut self, terms: [TermId; 2]) {
        if terms.iter().all(|&term| self.integer_sorts.is_integer(self.model, term)) {
            let [left, right] = terms.map(|term| self.lower_sum(term));
            let differences = [left.clone() - right.clone(), right - left];
            self.add_alternatives(differences, |lowering, it| {
                _ = lowering.add_step(ir::Action::Assume(it.complement()))
            });
        } else {
            let [value, pattern] = terms.map(|term| self.lower_term(term));
            self.add_step(ir::Action::Mismatch { value, pattern, binders: vec![] });
        }
    }
}
