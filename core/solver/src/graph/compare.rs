//! Comparisons that bind nothing.

use cryptyc_ir::{Head, MAX_TERM_DEPTH, Sort, TermId, Terms};
use cryptyc_kernel::IndexKey;
use cryptyc_kernel::certificate::{Frame, Value};
use smallvec::SmallVec;

use super::Unifier;
use crate::fault::Fault;

/// A structural hash of a value under the current equations. The solver takes values with equal fingerprints to be
/// equal. A collision, at odds of one in 2^64, could lose a result, and the kernel would reject a wrong one.
pub type Fingerprint = u64;

pub type Components = SmallVec<Value, 8>;

/// The values that one-way matching has given to the terms of a pattern's table.
pub type Bindings = SmallVec<(TermId, Value), 8>;

/// `may_unify` compares no more pairs of subterms than this.
const MAX_PRECHECK_PAIRS: u32 = 40;

fn combine(hash: u64, part: u64) -> u64 {
    let product = u128::from(hash ^ 0x2d35_8dcc_aa6c_78a5) * u128::from(part ^ 0x8bb8_4b93_962e_acc9);
    (product as u64 ^ (product >> 64) as u64).wrapping_add(hash.rotate_left(23))
}

/// The frame in which a term would be unified: an existing one, or a new one for this table.
#[derive(Clone, Copy)]
pub enum Scope<'p> {
    Existing(Frame),
    New(&'p Terms),
}

impl<'p> Unifier<'p> {
    #[inline]
    pub fn get_fingerprint(&mut self, value: Value) -> Fingerprint {
        self.get_fingerprint_at(value, 0)
    }

    #[inline]
    fn get_fingerprint_at(&mut self, value: Value, depth: u32) -> Fingerprint {
        let value = self.resolve(value);
        let cell = self.get_cell_index(value);
        match self.get_head(value) {
            Head::Symbol(symbol) => {
                self.fingerprints.get(cell).unwrap_or_else(|| self.compute_fingerprint(value, symbol.raw(), depth))
            }
            _ if Fault::FingerprintCollision.is_planted() => 0,
            _ => combine(u64::MAX, cell as u64),
        }
    }

    fn compute_fingerprint(&mut self, value: Value, symbol: u32, depth: u32) -> Fingerprint {
        let (cell, is_commutative) = (self.get_cell_index(value), self.is_commutative(self.get_head(value)));
        self.consumed_fuel += 2;
        if depth > MAX_TERM_DEPTH {
            self.has_hit_depth_limit = true;
            return combine(u64::MAX, cell as u64);
        }
        let mut fingerprint = combine(0, symbol.into());
        for argument in self.iter_arguments(value) {
            let part = self.get_fingerprint_at(argument, depth + 1);
            fingerprint =
                if is_commutative { fingerprint.wrapping_add(combine(1, part)) } else { combine(fingerprint, part) };
        }
        self.fingerprints.insert(cell, fingerprint);
        fingerprint
    }

    pub fn is_equal(&mut self, left: Value, right: Value) -> bool {
        let (left, right) = (self.resolve(left), self.resolve(right));
        left == right
            || (self.get_head(left) == self.get_head(right)
                && self.get_fingerprint(left) == self.get_fingerprint(right))
    }

    /// Whether two lists of terms, each in its frame, are equal.
    pub fn are_equal(
        &mut self,
        (left_frame, left): (Frame, &[TermId]),
        (right_frame, right): (Frame, &[TermId]),
    ) -> bool {
        self.consume_fuel(2 + left.len());
        left.iter().zip(right).all(|(&left, &right)| {
            self.is_equal(Value { frame: left_frame, term: left }, Value { frame: right_frame, term: right })
        })
    }

    /// What remains of `value` when its tuples are taken apart: from left to right, each once and resolved.
    pub fn list_components(&mut self, value: Value) -> Components {
        let (mut components, value) = (Components::new(), self.resolve(value));
        if !self.is_tuple(value) {
            components.push(value);
            return components;
        }
        let mut pending: Components = self.iter_arguments(value).rev().collect();
        self.visits.clear();
        while let Some(value) = pending.pop() {
            self.consumed_fuel += 2;
            let value = self.resolve(value);
            match self.visits.insert(self.get_cell_index(value), true) {
                true if self.is_tuple(value) => pending.extend(self.iter_arguments(value).rev()),
                true => components.push(value),
                false => {}
            }
        }
        components
    }

    /// The key of a resolved value.
    pub fn get_index_key(&self, value: Value) -> IndexKey {
        let heads = self.iter_arguments(value).map(|argument| self.get_head(self.resolve(argument)));
        IndexKey::new(self.signature, self.get_head(value), heads)
    }

    /// False only if `value` does not unify with `term`. Unless `checks_commutations`, false only if `unify` clashes.
    pub fn may_unify(&mut self, value: Value, term: TermId, scope: Scope<'p>, checks_commutations: bool) -> bool {
        let mut budget = MAX_PRECHECK_PAIRS;
        let may_unify = self.may_unify_within(value, term, scope, checks_commutations, &mut budget);
        self.consumed_fuel += 1 + 2 * u64::from(MAX_PRECHECK_PAIRS - budget);
        may_unify
    }

    fn may_unify_within(
        &self,
        value: Value,
        term: TermId,
        scope: Scope<'p>,
        checks_commutations: bool,
        budget: &mut u32,
    ) -> bool {
        let Some(remaining) = budget.checked_sub(1) else { return true };
        *budget = remaining;
        let left = self.resolve(value);
        let (terms, term, scope, sort) = match scope {
            Scope::New(terms) => (terms, term, scope, terms.get_sort(term)),
            Scope::Existing(frame) => match self.evaluate(frame, term) {
                right if right == left => return true,
                right => (self.get_terms(right.frame), right.term, Scope::Existing(right.frame), self.get_sort(right)),
            },
        };
        let ((head, ours), (other, theirs)) = (self.get_terms(left.frame).view(left.term), terms.view(term));
        let mut may_unify = |ours, theirs| {
            self.may_unify_within(Value { term: ours, ..left }, theirs, scope, checks_commutations, budget)
        };
        match (head, other) {
            (Head::Symbol(_), Head::Variable(..)) if Fault::StrictPrecheck.is_planted() => false,
            (Head::Variable(..), _) | (_, Head::Variable(..)) => self.get_sort(left).intersects(sort),
            _ if head != other || ours.len() != theirs.len() => false,
            (Head::Name(..), _) => !self.is_distinct(left.frame),
            _ if self.is_commutative(head) => {
                !checks_commutations
                    || [0, 1]
                        .into_iter()
                        .any(|first| may_unify(ours[0], theirs[first]) && may_unify(ours[1], theirs[1 - first]))
            }
            // The links of a chain of derived keys differ in their last arguments.
            _ if ours.len() > 2 => ours.iter().zip(theirs).rev().all(|(&ours, &theirs)| may_unify(ours, theirs)),
            _ => ours.iter().zip(theirs).all(|(&ours, &theirs)| may_unify(ours, theirs)),
        }
    }

    /// One-way matching: whether `value` is an instance of `pattern`, ignoring sorts. A subterm for which `get_fixed`
    /// returns a value is compared with that. Every other subterm is added to `bindings`.
    pub fn match_pattern(
        &mut self,
        (terms, pattern): (&Terms, TermId),
        value: Value,
        get_fixed: &impl Fn(TermId) -> Option<Value>,
        bindings: &mut Bindings,
    ) -> bool {
        self.consume_fuel(3 + bindings.len() / 4);
        let value = self.resolve(value);
        if let Some(fixed) = get_fixed(pattern).or_else(|| find_binding(bindings, pattern)) {
            return self.is_equal(fixed, value);
        }
        let ((head, patterns), arguments) = (terms.view(pattern), self.iter_arguments(value));
        bindings.push((pattern, value));
        if matches!(head, Head::Variable(..)) {
            return true;
        }
        if head != self.get_head(value) || patterns.len() != arguments.len() {
            return false;
        }
        let count = bindings.len();
        patterns
            .iter()
            .zip(arguments.clone())
            .all(|(&pattern, value)| self.match_pattern((terms, pattern), value, get_fixed, bindings))
            || (self.is_commutative(head) && {
                bindings.truncate(count);
                patterns
                    .iter()
                    .zip(arguments.rev())
                    .all(|(&pattern, value)| self.match_pattern((terms, pattern), value, get_fixed, bindings))
            })
    }

    /// The values among `bindings` that may be outside the sort of their variable, each with that sort.
    pub fn iter_sort_conflicts(&self, terms: &Terms, bindings: &Bindings) -> impl Iterator<Item = (Value, Sort)> {
        let sorts = bindings.iter().map(|&(term, value)| (value, terms.get_sort(term)));
        sorts.filter(|&(value, sort)| !self.get_sort(value).is_subset_of(sort))
    }
}

pub fn find_binding(bindings: &Bindings, term: TermId) -> Option<Value> {
    bindings.iter().find(|binding| binding.0 == term).map(|binding| binding.1)
}
