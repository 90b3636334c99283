//! Removes `not begun` from the formula of a goal, since the conclusion of a query has no negation.
//!
//! `P ==> F or not begun B` is `P && begun B ==> F`. A formula is a conjunction of such clauses, and each is a query.

use crate::export::goals::iter_atoms;
use crate::model::{Excuse, Goal, LabelPattern};

/// True if some label of `begun` has not been begun, or if `excuse` is true.
#[derive(Clone)]
pub struct Clause {
    pub begun: Vec<LabelPattern>,
    /// `Or` of nothing is false.
    pub excuse: Excuse,
}

/// Returns the formula of `goal` as a conjunction of at most `limits::FORMULA_CLAUSES` clauses.
pub fn list_clauses(goal: &Goal) -> Vec<Clause> {
    split_into_clauses(goal.excuse.as_ref().unwrap_or(&Excuse::Or(vec![])))
}

fn split_into_clauses(excuse: &Excuse) -> Vec<Clause> {
    let has_negation = iter_atoms(excuse).any(|atom| matches!(atom, Excuse::NotBegun(_)));
    match excuse {
        Excuse::NotBegun(label) => vec![Clause { begun: vec![label.clone()], excuse: Excuse::Or(vec![]) }],
        Excuse::And(operands) if has_negation => operands.iter().flat_map(split_into_clauses).collect(),
        Excuse::Or(operands) if has_negation => {
            let mut products = vec![(vec![], vec![])];
            for factors in operands.iter().map(split_into_clauses) {
                products =
                    products.into_iter().flat_map(|product| std::iter::repeat_n(product, factors.len())).collect();
                for ((begun, disjuncts), factor) in products.iter_mut().zip(factors.into_iter().cycle()) {
                    begun.extend(factor.begun);
                    disjuncts.push(factor.excuse);
                }
            }
            products.into_iter().map(|(begun, disjuncts)| Clause { begun, excuse: Excuse::Or(disjuncts) }).collect()
        }
        _ => vec![Clause { begun: vec![], excuse: excuse.clone() }],
    }
}
