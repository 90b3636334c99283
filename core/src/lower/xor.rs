//! Translates an exclusive-or to a step that binds a variable to its value.

use std::collections::BTreeMap;

use cryptyc_ir::{self as ir, Sort, cancel_pairs};
use rustc_hash::FxHashSet;

use super::Lowering;
use crate::terms::{Op, TermId, Terms};

/// The operands of `root` and of each `xor` among them, from left to right, each once and with whether it occurs an odd
/// number of times. The time is linear in the number of distinct subterms, whose expansion can be exponential.
fn list_operands(terms: &Terms, root: TermId) -> Vec<(TermId, bool)> {
    let is_xor = |term| terms.get_op(term) == Op::Xor;
    let (mut pending, mut odd_operands) = (BTreeMap::from([(root, true)]), FxHashSet::default());
    // A term follows its arguments, so its parity is final when it is the last.
    while let Some((term, is_odd)) = pending.pop_last() {
        match is_xor(term) {
            true => terms.get_arguments(term).iter().for_each(|&it| *pending.entry(it).or_default() ^= is_odd),
            false => odd_operands.extend(is_odd.then_some(term)),
        }
    }
    let (mut operands, mut stack, mut visited) = (vec![], vec![root], FxHashSet::default());
    while let Some(term) = stack.pop() {
        match visited.insert(term) {
            true if is_xor(term) => stack.extend(terms.get_arguments(term).iter().rev()),
            true => operands.push((term, odd_operands.contains(&term))),
            false => {}
        }
    }
    operands
}

impl Lowering<'_> {
    /// An operand that cancels is evaluated too, since it may fail.
    pub(super) fn lower_xor(
        &mut self,
        term: TermId,
        mut lower: impl FnMut(&mut Self, TermId) -> ir::TermId,
    ) -> ir::TermId {
        let mut operands = vec![];
        for (operand, is_odd) in list_operands(&self.model.terms, term) {
            let lowered = lower(self, operand);
            operands.extend(is_odd.then_some(lowered));
        }
        cancel_pairs(&mut operands);
        if let [only] = operands[..] {
            return only;
        }
        let variable = self.add_fresh_variable(Sort::ANY);
        self.add_step(ir::Action::Xor { variable, operands });
        variable
    }
}
