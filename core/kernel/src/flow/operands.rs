//! Which terms a run can put into an exclusive-or that the attacker may get.

use cryptyc_ir::{Protocol, StepId, TermId};
use oxc_index::{IndexVec, define_index_type};
use smallvec::SmallVec;

use super::{Carrier, CarrierId, Flow, Use};
use crate::{HeadIndex, IndexKey};

define_index_type! { pub struct OperandId = u32; DISABLE_MAX_INDEX_CHECK = true; }

/// An operand of an `Xor` whose result is a carrier. It is not one that the attacker supplied or knows initially.
#[derive(Debug)]
pub struct Operand {
    pub step: StepId,
    pub term: TermId,
    pub result: CarrierId,
}

pub(super) fn index_operands(
    protocol: &Protocol,
    operands: &IndexVec<OperandId, Operand>,
    carriers: &IndexVec<CarrierId, Carrier>,
) -> (HeadIndex<OperandId>, Vec<OperandId>) {
    let get_terms = |operand: &Operand| &protocol.get_role(operand.step).terms;
    let is_variable = |operand: &Operand| {
        (!carriers[operand.result].uses.is_empty()).then(|| get_terms(operand).is_variable(operand.term))
    };
    let get_key = |it: &Operand| {
        (is_variable(it) == Some(false)).then(|| IndexKey::from_term(&protocol.signature, get_terms(it), it.term))
    };
    let variables = operands.indices().filter(|&id| is_variable(&operands[id]) == Some(true));
    (HeadIndex::new(operands, get_key), variables.collect())
}

impl Flow {
    /// The operands that can be a term with `key`, which is no variable, while the attacker does not know that term.
    pub fn list_operands(&self, key: IndexKey, is_tuple: bool) -> SmallVec<OperandId, 8> {
        if self.operands.is_empty() {
            return SmallVec::new();
        }
        let mut operands = self.operand_index.0.find(key);
        if is_tuple || self.sites.find(key).into_iter().any(|site| self.can_be_bound(site)) {
            operands.extend(self.operand_index.1.iter().copied());
        }
        operands
    }

    /// The operands that can be a copy of `result`, the result of another `Xor`.
    pub fn get_variable_operands(&self, result: CarrierId) -> &[OperandId] {
        let is_only_output = self.carriers[result].uses.iter().all(|usage| matches!(usage, Use::Output(_)));
        if is_only_output { &[] } else { &self.operand_index.1 }
    }

    /// Whether a copy of `site` can be an operand while the attacker does not know it.
    pub fn can_be_operand(&self, site: CarrierId) -> bool {
        !self.operands.is_empty()
            && (self.carriers[site].uses.iter().any(|&usage| self.is_whole_operand(site, usage))
                || (!self.operand_index.1.is_empty() && self.can_be_bound(site)))
    }

    /// Whether a run can bind a copy of `site` that has not passed through the attacker or an `Xor` of its own.
    fn can_be_bound(&self, site: CarrierId) -> bool {
        let mut uses = self.carriers[site].uses.iter();
        uses.any(|&usage| !matches!(usage, Use::Output(_)) && !self.is_whole_operand(site, usage))
    }

    /// Whether `usage` is as an operand that is `site` itself, and no tuple around it.
    pub fn is_whole_operand(&self, site: CarrierId, usage: Use) -> bool {
        matches!(usage, Use::Operand(operand, _) if self.operands[operand].term == self.carriers[site].term)
    }

    /// The first operand of each `Xor` whose result has a use.
    pub fn iter_first_operands(&self) -> impl Iterator<Item = OperandId> {
        let is_first = |id: OperandId| id == 0 || self.operands[id - 1].step != self.operands[id].step;
        self.operands
            .indices()
            .filter(move |&id| is_first(id) && !self.carriers[self.operands[id].result].uses.is_empty())
    }

    /// The terms of all operands of the `Xor` that has `operand`.
    pub fn iter_sibling_terms(&self, operand: OperandId) -> impl Iterator<Item = TermId> {
        let (before, after) = self.operands.raw.split_at(operand.index());
        let is_sibling = move |other: &&Operand| other.step == after[0].step;
        before.iter().rev().take_while(is_sibling).chain(after.iter().take_while(is_sibling)).map(|other| other.term)
    }
}
