//! The terms of a trace that are exclusive-ors of known terms, by incremental Gaussian elimination over GF(2).

use cryptyc_ir::{TermId, Terms, cancel_pairs};
use rustc_hash::FxHashMap;

/// A term equals the exclusive-or of `residue` and `operands`, and the attacker knows each of the latter.
#[derive(Clone, Debug, Default)]
struct Row {
    residue: Vec<TermId>,
    operands: Vec<TermId>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Span {
    /// One for each sum of the trace and for each of their summands, until it is known.
    rows: FxHashMap<TermId, Row>,
    /// For each summand, the terms whose residue has had it.
    occurrences: FxHashMap<TermId, Vec<TermId>>,
    /// The terms whose residue has become empty.
    combinations: Vec<TermId>,
    /// The number of known terms that have been eliminated.
    known_count: usize,
}

impl Span {
    pub fn new(terms: &Terms) -> Self {
        let mut span = Self::default();
        for sum in terms.iter().filter(|&term| terms.is_sum(term)) {
            for term in terms.get_arguments(sum).iter().chain([&sum]) {
                span.rows.entry(*term).or_insert_with(|| {
                    let residue = terms.get_summands(term).to_vec();
                    residue.iter().for_each(|&summand| span.occurrences.entry(summand).or_default().push(*term));
                    Row { residue, operands: vec![] }
                });
            }
        }
        span
    }

    /// A term that is not among `known`, with those whose exclusive-or it is. Between two calls `known` only grows.
    pub fn find_combination(&mut self, known: &[TermId]) -> Option<(TermId, Vec<TermId>)> {
        known[std::mem::replace(&mut self.known_count, known.len())..].iter().for_each(|&term| self.eliminate(term));
        std::iter::from_fn(|| self.combinations.pop()).find_map(|term| Some((term, self.rows.remove(&term)?.operands)))
    }

    /// Removes one summand of the residue of `known` from every residue.
    fn eliminate(&mut self, known: TermId) {
        let Some(Row { residue, mut operands }) = self.rows.remove(&known) else { return };
        let Some(&pivot) = residue.last() else { return };
        operands.push(known);
        for term in self.occurrences.remove(&pivot).unwrap_or_default() {
            let Some(row) = self.rows.get_mut(&term).filter(|row| row.residue.contains(&pivot)) else { continue };
            for (vector, addend) in [(&mut row.residue, &residue), (&mut row.operands, &operands)] {
                vector.extend(addend);
                cancel_pairs(vector);
            }
            self.combinations.extend(row.residue.is_empty().then_some(term));
            residue.iter().for_each(|&summand| self.occurrences.entry(summand).or_default().push(term));
        }
    }
}
