//! Translates the statements that match a pattern.
//!
//! The IR matches syntactically. So a subpattern whose form depends on a value becomes a binder, which a later step
//! tests: the key `k^-1` of a term `k` that may be a public key, and a destructor, arithmetic, an `xor` or a read that
//! has a binder. An input reads the state only when its message has arrived.

use cryptyc_ir::{self as ir, Sort};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowering;
use super::branches::Test;
use super::integers::Sum;
use crate::model::{Action, StepId, VarId};
use crate::terms::{Op, TermId};

/// What follows from a pattern besides its match.
#[derive(Default)]
pub(super) struct PatternTests {
    pub binders: Vec<ir::TermId>,
    /// The subpatterns that have become binders.
    pub deferred: Vec<(TermId, ir::TermId)>,
    /// The conditions of the binders' types.
    pub bounds: Vec<Sum>,
}

impl PatternTests {
    pub fn is_empty(&self) -> bool {
        self.deferred.is_empty() && self.bounds.is_empty()
    }
}

#[derive(Default)]
struct PatternTranslation {
    tests: PatternTests,
    known: FxHashMap<TermId, ir::TermId>,
    /// A term that precedes this one contains no binder.
    first_binder: Option<TermId>,
    /// For the terms that have been examined, whether they must be evaluated after the match.
    is_late: FxHashMap<TermId, bool>,
    /// Whether the state is read only after the match.
    defers_reads: bool,
}

impl Lowering<'_> {
    pub(super) fn add_input(&mut self, socket: u32, pattern: TermId, binders: &[VarId]) {
        let (patterns, mut tests) = self.lower_patterns(&[pattern], binders, true);
        self.add_step(ir::Action::Input { socket, pattern: patterns[0], binders: std::mem::take(&mut tests.binders) });
        self.add_deferred_tests(tests);
    }

    /// Adds the `Action::Match` at `step`, and prepares the `else` beside it if there is one.
    pub(super) fn add_match(&mut self, step: StepId, value: TermId, pattern: TermId, binders: &[VarId]) {
        let (steps, branch) = (&self.model.steps, self.cursor.parent);
        let else_arm = Some(steps[step].subtree_end).filter(|&next| {
            steps
                .get(next)
                .is_some_and(|it| it.parent == steps[step].parent && matches!(it.action, Action::Mismatch { .. }))
        });
        // The first step of a transaction dominates the others.
        if [value, pattern].iter().any(|&term| self.translations.get_features(term).has_read) {
            self.add_step(ir::Action::Skip);
        }
        self.else_arms.current = else_arm.map(|_| (else_arm, vec![]));
        let value = self.lower_term(value);
        let (patterns, mut tests) = self.lower_patterns(&[pattern], binders, false);
        let test = Test { value, pattern: patterns[0], binders: std::mem::take(&mut tests.binders) };
        let is_only_test = |(_, failures): &mut (_, Vec<_>)| failures.is_empty() && tests.is_empty();
        if let Some((Some(else_arm), _)) = self.else_arms.current.take_if(is_only_test) {
            let mismatch = self.build_mismatch(&test);
            self.else_arms.pending.insert(else_arm, (self.cursor.parent, mismatch));
        }
        self.add_test(test);
        self.add_deferred_tests(tests);
        if let Some((Some(else_arm), predecessors)) = self.else_arms.current.take() {
            self.else_arms.pending.insert(else_arm, (branch, ir::Action::Join { predecessors, binders: vec![] }));
        }
    }

    pub(super) fn lower_patterns(
        &mut self,
        patterns: &[TermId],
        binders: &[VarId],
        defers_reads: bool,
    ) -> (SmallVec<ir::TermId, 2>, PatternTests) {
        let model = self.model;
        let terms = binders.iter().map(|&binder| model.variables[binder].term);
        let mut translation =
            PatternTranslation { first_binder: terms.clone().min(), defers_reads, ..Default::default() };
        if patterns.iter().any(|&pattern| self.translations.get_features(pattern).is_evaluated) {
            translation.is_late.extend(terms.clone().map(|term| (term, true)));
        }
        translation.tests.binders = terms.map(|term| self.lower_term(term)).collect();
        translation.tests.bounds = self.list_bounds(binders.iter().copied());
        (patterns.iter().map(|&pattern| self.lower_subpattern(pattern, &mut translation)).collect(), translation.tests)
    }

    /// Whether `term` has a binder, or a read that must wait for the match.
    fn is_late(&self, term: TermId, translation: &mut PatternTranslation) -> bool {
        let (term, is_deferred) =
            (term.strip_inverse(), translation.defers_reads && self.translations.get_features(term).has_read);
        if let Some(&is_late) = translation.is_late.get(&term) {
            return is_late;
        }
        let (op, arguments) = self.model.terms.view(term);
        let is_late = (is_deferred || translation.first_binder.is_some_and(|first| first < term))
            && match op {
                Op::Read(..) | Op::Now(_) if self.translations.is_known(term) => false,
                Op::Read(..) | Op::Now(_) if translation.defers_reads => true,
                _ => arguments.iter().any(|&argument| self.is_late(argument, translation)),
            };
        translation.is_late.insert(term, is_late);
        is_late
    }

    fn lower_subpattern(&mut self, term: TermId, translation: &mut PatternTranslation) -> ir::TermId {
        let (features, op) = (self.translations.get_features(term), self.model.terms.get_op(term));
        let is_key = term.is_inverse() && self.model.has_dynamic_inverse(term.strip_inverse());
        if !is_key && !features.has_dynamic_inverse && !(features.is_evaluated && self.is_late(term, translation)) {
            return self.lower_term(term);
        }
        if let Some(&lowered) = translation.known.get(&term) {
            return lowered;
        }
        let is_evaluated = matches!(op, Op::Destructor(_) | Op::Arithmetic(_) | Op::Read(..) | Op::Now(_) | Op::Xor);
        let lowered = if is_key || is_evaluated || self.model.is_commutative(op) {
            let sort = if self.integer_sorts.is_integer(self.model, term) { Sort::INTEGER } else { Sort::ANY };
            let binder = *translation.tests.binders.push_mut(self.add_fresh_variable(sort));
            translation.tests.deferred.push((term, binder));
            binder
        } else {
            self.lower_application(term, |lowering, argument| lowering.lower_subpattern(argument, translation))
        };
        translation.known.insert(term, lowered);
        lowered
    }

    pub(super) fn add_deferred_tests(&mut self, PatternTests { deferred, bounds, .. }: PatternTests) {
        bounds.into_iter().for_each(|sum| self.add_inequality(sum));
        for (term, binder) in deferred {
            let value = self.lower_term(term.strip_inverse());
            if !term.is_inverse() {
                self.add_test(Test { value: binder, pattern: value, binders: vec![] });
                continue;
            }
            // One of the two is a term that is no public key, and the other is its public key.
            let value = self.apply(Op::Pair, &[value, binder]);
            let tests = [0, 1].map(|private_index| {
                let private_key = self.add_fresh_variable(!Sort::PUBLIC_KEY);
                let mut halves = [self.apply(Op::Inverse, &[private_key]), private_key];
                halves.rotate_left(private_index);
                Test { value, pattern: self.apply(Op::Pair, &halves), binders: vec![private_key] }
            });
            self.add_any_test(tests.into());
        }
    }
}
