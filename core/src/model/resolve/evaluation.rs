//! Where operations are evaluated: destructors, arithmetic, reads and the time.
//!
//! A step fails if an operation in one of its terms does. Some terms of a statement are in no step: the value of a `let`,
//! an argument that a named term ignores, and the term of a fact. Those with an operation are *pending* until the
//! statement adds an `Action::Evaluate` for them, or, in a test, makes them part of it.

use rustc_hash::FxHashSet;

use super::{Context, Resolver};
use crate::model::error::{DestructorBan, Operation, ResolveError, StateError};
use crate::model::{Action, ReadId, VarId};
use crate::source::Span;
use crate::syntax::Expr;
use crate::terms::{Op, TermId};

const OPERATIONS: [Operation; 4] = [Operation::Destructor, Operation::Arithmetic, Operation::Read, Operation::Now];

#[derive(Default)]
pub(super) struct EvaluationState {
    pending: Vec<TermId>,
    /// The number of uses of each of `OPERATIONS` in the current statement, in its text and in its expansions.
    operation_counts: [usize; 4],
    /// Why the current expression cannot have an operation.
    ban: Option<DestructorBan>,
}

/// The state before the expansion of a named term.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pending_count: usize,
    operation_counts: [usize; 4],
}

/// The effect of one expansion on the state, which a cache hit repeats.
#[derive(Clone, Copy)]
pub(super) struct EvaluationSummary {
    pending: Option<TermId>,
    /// Whether it has each of `OPERATIONS`.
    has_operation: [bool; 4],
    /// The statement that it was expanded in.
    read_id: ReadId,
}

impl EvaluationState {
    pub fn get_checkpoint(&self) -> Checkpoint {
        Checkpoint { pending_count: self.pending.len(), operation_counts: self.operation_counts }
    }
}

fn reads_state(has_operation: [bool; 4]) -> bool {
    has_operation[Operation::Read as usize] || has_operation[Operation::Now as usize]
}

impl EvaluationSummary {
    pub fn reads_state(self) -> bool {
        reads_state(self.has_operation)
    }
}

impl DestructorBan {
    fn applies_to(self, operation: Operation) -> bool {
        match self {
            Self::InitialValue => operation != Operation::Arithmetic,
            Self::Label => operation != Operation::Destructor,
            Self::Liveness => operation == Operation::Now,
            _ => true,
        }
    }
}

impl Resolver<'_> {
    /// Starts a statement or a test, whose reads are distinct from all earlier ones.
    pub(super) fn start_statement(&mut self) {
        self.state.read_count += 1;
        self.evaluation.operation_counts = [0; 4];
    }

    pub(super) fn get_read_id(&self) -> ReadId {
        ReadId::new(self.state.read_count)
    }

    #[inline(always)]
    pub(super) fn with_destructor_ban<T>(&mut self, ban: DestructorBan, resolve: impl FnOnce(&mut Self) -> T) -> T {
        let outer_ban = self.evaluation.ban;
        // A label allows destructors, unless it is part of a type or a formula.
        if ban != DestructorBan::Label || outer_ban.is_none() {
            self.evaluation.ban = Some(ban);
        }
        let resolved = resolve(self);
        self.evaluation.ban = outer_ban;
        resolved
    }

    /// Counts the `operation` at `span`, and reports it if no run could evaluate it.
    pub(super) fn record_operation(&mut self, operation: Operation, span: Span) -> Option<()> {
        self.evaluation.operation_counts[operation as usize] += 1;
        let ban = match self.context {
            Context::Contract => Some(DestructorBan::Contract),
            Context::Rule => Some(DestructorBan::Rule),
            Context::Cell => Some(DestructorBan::InitialValue),
            Context::Liveness => Some(DestructorBan::Liveness),
            Context::Definition | Context::Global | Context::Role => self.evaluation.ban,
        };
        ban.filter(|ban| ban.applies_to(operation)).map_or(Some(()), |ban| self.report_operation(operation, ban, span))
    }

    #[cold]
    fn report_operation<T>(&mut self, operation: Operation, ban: DestructorBan, span: Span) -> Option<T> {
        match operation {
            Operation::Destructor => self.report_error(span, ResolveError::MisplacedDestructor(ban)),
            _ => self.report_error(span, StateError::MisplacedOperation { operation, ban }),
        }
    }

    /// Reports the first operation of `term` as one that `ban` excludes.
    #[cold]
    fn report_operation_in<T>(&mut self, term: TermId, ban: DestructorBan, span: Span) -> Option<T> {
        let get_operation = |this: &Self, term| Operation::of(this.protocol.terms.get_op(term));
        let subterm = self.find_subterm(term, 0, span, |this, subterm| get_operation(this, subterm).is_some())??;
        self.report_operation(get_operation(self, subterm)?, ban, span)
    }

    /// Makes those of `terms` pending that have an operation.
    pub(super) fn require_evaluation(&mut self, terms: &[TermId]) {
        // Under a ban, an operation comes from a `let`, which has evaluated it.
        if self.evaluation.ban.is_none_or(|ban| ban == DestructorBan::Label) {
            self.evaluation.pending.extend(terms.iter().filter(|&&term| self.protocol.terms.needs_evaluation(term)));
        }
    }

    /// Makes the `arguments` pending that the named term at `index` does not mention.
    #[inline(never)]
    pub(super) fn require_unused_arguments(&mut self, index: usize, arguments: &[TermId]) {
        if !arguments.iter().any(|&argument| self.protocol.terms.needs_evaluation(argument)) {
            return;
        }
        let entry = &mut self.definitions[index];
        let unused_parameters = entry.unused_parameters.get_or_insert_with(|| {
            let mut mentioned = FxHashSet::default();
            entry.syntax.body.visit(&mut |expr: &Expr| mentioned.extend(expr.as_name().map(|name| name.symbol)));
            (0..arguments.len())
                .filter(|&index| !mentioned.contains(&entry.syntax.parameters[index].name.symbol))
                .collect()
        });
        let unused: Vec<_> = unused_parameters.iter().map(|&index| arguments[index]).collect();
        self.require_evaluation(&unused);
    }

    /// Replaces the terms that became pending after `checkpoint` by their tuple, so that nested expansions stay linear.
    pub(super) fn summarize_evaluation(&mut self, checkpoint: Checkpoint, span: Span) -> Option<EvaluationSummary> {
        let terms = self.take_pending_terms(checkpoint.pending_count);
        let pending = if terms.is_empty() { None } else { Some(self.make_tuple(&terms, span)?) };
        self.evaluation.pending.extend(pending);
        Some(EvaluationSummary {
            pending,
            has_operation: std::array::from_fn(|index| {
                self.evaluation.operation_counts[index] > checkpoint.operation_counts[index]
            }),
            read_id: self.get_read_id(),
        })
    }

    /// Whether the expansion with this `summary` would be the same now.
    pub(super) fn is_repeatable(&self, summary: EvaluationSummary) -> bool {
        !summary.reads_state() || summary.read_id == self.get_read_id()
    }

    #[inline(never)]
    pub(super) fn repeat_evaluation(&mut self, summary: EvaluationSummary, span: Span) -> Option<()> {
        self.require_evaluation(summary.pending.as_slice());
        let mut operations = OPERATIONS.into_iter().filter(|&operation| summary.has_operation[operation as usize]);
        operations.try_for_each(|operation| self.record_operation(operation, span))
    }

    /// Removes the pending terms from `start` on, and returns them without duplicates.
    pub(super) fn take_pending_terms(&mut self, start: usize) -> Vec<TermId> {
        let mut seen = FxHashSet::default();
        self.evaluation.pending.drain(start..).filter(|&term| seen.insert(term)).collect()
    }

    fn statement_reads_state(&self) -> bool {
        reads_state(self.evaluation.operation_counts.map(|count| count > 0))
    }

    /// Adds a step for each pending term of the statement at `span`, or one for all if they must see the same state.
    pub(super) fn add_pending_evaluations(&mut self, span: Span) {
        let mut terms = self.take_pending_terms(0);
        if terms.len() > 1 && self.statement_reads_state() {
            terms = Vec::from_iter(self.make_tuple(&terms, span));
        }
        for term in terms {
            self.add_step(Action::Evaluate { term }, span);
        }
    }

    /// Adds the pending terms and then `action`. If the statement reads state, they are one atomic step.
    pub(super) fn add_evaluated_step(&mut self, action: Action, span: Span) {
        let needs_block =
            !self.evaluation.pending.is_empty() && self.statement_reads_state() && self.role.flow.atomic.is_none();
        let start = needs_block.then(|| self.add_step(Action::Atomic { commit: None }, span));
        self.add_pending_evaluations(span);
        self.add_step(action, span);
        start.inspect(|&start| self.add_commit(start, span));
    }

    /// Removes the pending terms, and returns their outermost operations, since only those can fail. It omits those in
    /// `evaluated_terms`.
    fn take_pending_operations(&mut self, evaluated_terms: &[TermId], span: Span) -> Option<Vec<TermId>> {
        let (pending, mut operations, mut visited) = (self.take_pending_terms(0), vec![], FxHashSet::default());
        let terms = &self.protocol.terms;
        for &term in evaluated_terms.iter().filter(|_| !pending.is_empty()) {
            terms.visit_subterms(term, &mut |subterm| terms.needs_evaluation(subterm) && visited.insert(subterm));
        }
        for term in pending {
            terms.visit_subterms(term, &mut |subterm| {
                let is_new = terms.needs_evaluation(subterm) && visited.insert(subterm);
                let is_operation = Operation::of(terms.get_op(subterm)).is_some();
                operations.extend((is_new && is_operation).then_some(subterm));
                is_new && !is_operation
            });
        }
        self.consume_fuel(visited.len(), span).and(Some(operations))
    }

    /// For a row or an initial value, which has no step for the pending terms: reports an operation of theirs that is in
    /// none of `fields`.
    pub(super) fn discard_pending_terms(
        &mut self,
        fields: Option<&[TermId]>,
        ban: DestructorBan,
        span: Span,
    ) -> Option<()> {
        let operations = self.take_pending_operations(fields.unwrap_or_default(), span)?;
        let uncompared = fields.map(|_| operations.first().filter(|_| self.evaluation.operation_counts != [0; 4]))?;
        uncompared.map_or(Some(()), |&operation| self.report_operation_in(operation, ban, span))
    }

    /// Pairs both sides of the test of an `if` with the pending terms, so that the test fails if one of them does.
    pub(super) fn append_pending_evaluations(
        &mut self,
        value: TermId,
        pattern: TermId,
        binders: &[VarId],
        span: Span,
    ) -> Option<(TermId, TermId)> {
        // The terms around the operations may contain binders, which the value cannot.
        let operations = self.take_pending_operations(&[pattern], span)?;
        if operations.is_empty() {
            return Some((value, pattern));
        }
        let pending = self.make_tuple(&operations, span)?;
        let binders: FxHashSet<_> = binders.iter().map(|&binder| self.protocol.variables[binder].term).collect();
        if self.find_subterm(pending, self.pattern.first_term_index, span, |_, term| binders.contains(&term))?.is_some()
        {
            return self.report_operation_in(pending, DestructorBan::Condition, span);
        }
        Some((self.make_term(Op::Pair, &[value, pending], span)?, self.make_term(Op::Pair, &[pattern, pending], span)?))
    }
}
