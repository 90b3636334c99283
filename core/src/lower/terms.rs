//! Translates the terms of one role at a time.

use cryptyc_ir::{self as ir, Sort, VariableId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Lowering;
use super::integers::{IntegerSorts, Sum};
use super::order::get_term_hash;
use crate::model::{Attacker, Protocol, RoleId, StepId, VarId};
use crate::terms::{Op, TermId};

/// What a term of the model contains.
#[derive(Clone, Copy, Default)]
pub(super) struct Features {
    /// Whether a strict subterm is `k^-1` for a term `k` that may be a public key.
    pub has_dynamic_inverse: bool,
    /// Whether its translation adds steps, and so holds only in the steps that follow them.
    pub is_evaluated: bool,
    /// Whether it reads a cell or the time.
    pub has_read: bool,
    pub can_fail: bool,
}

pub(super) struct Translations {
    /// The table of the current role.
    pub terms: ir::Terms,
    /// For each term of the model and its inverse, its translation in the current role.
    known: Vec<[Option<ir::TermId>; 2]>,
    /// Every entry that `known` has had in the current role.
    entries: Vec<(TermId, ir::TermId)>,
    /// The evaluated terms of `known`, each with the step that evaluated it, in ascending order of steps.
    evaluations: Vec<(StepId, TermId)>,
    features: Vec<Features>,
    /// The sums that variables of the current role have been computed from.
    pub sums: FxHashMap<ir::TermId, Sum>,
    /// The sorts of the current role's parameters.
    parameter_sorts: FxHashMap<VarId, Sort>,
}

impl Translations {
    pub fn new(model: &Protocol, integer_sorts: &IntegerSorts) -> Self {
        let mut features: Vec<Features> = Vec::with_capacity(model.terms.len());
        for term in model.terms.iter() {
            let (op, arguments) = model.terms.view(term);
            let has_read = matches!(op, Op::Read(..) | Op::Now(_));
            let is_evaluated = has_read
                || matches!(op, Op::Destructor(_) | Op::Arithmetic(_) | Op::Xor)
                || (op == Op::Dh && model.identity_share.is_some());
            let can_fail = match op {
                Op::Destructor(_) => true,
                Op::Arithmetic(_) => !arguments.iter().all(|&argument| integer_sorts.is_integer(model, argument)),
                Op::Read(cell, _) => features.get(model.cells[cell].initial_value.index()).is_none_or(|it| it.can_fail),
                _ => false,
            };
            let mut own = Features { has_dynamic_inverse: false, is_evaluated, has_read, can_fail };
            for &argument in arguments {
                own.has_read |= features[argument.index()].has_read;
                own.can_fail |= features[argument.index()].can_fail;
                own.is_evaluated |= features[argument.index()].is_evaluated;
                own.has_dynamic_inverse |= features[argument.index()].has_dynamic_inverse
                    || (argument.is_inverse() && model.has_dynamic_inverse(argument.strip_inverse()));
            }
            features.push(own);
        }
        let (terms, evaluations, sums, parameter_sorts) = Default::default();
        let entries = Vec::with_capacity(model.terms.len().min(256));
        Self { terms, known: vec![[None; 2]; model.terms.len()], entries, evaluations, features, sums, parameter_sorts }
    }

    pub fn get_features(&self, term: TermId) -> Features {
        self.features[term.index()]
    }

    /// Records for reports that `binder` stands for `variable` of a rewrite rule.
    pub fn record_rule_variable(&mut self, variable: TermId, binder: ir::TermId) {
        self.entries.push((variable, binder));
    }

    /// Moves to `step`, which must be the next in preorder. What another arm evaluated is removed.
    pub fn enter_step(&mut self, model: &Protocol, step: StepId) {
        let count = self.evaluations.iter().rposition(|(evaluator, _)| model.is_ancestor(*evaluator, step));
        self.truncate_evaluations(count.map_or(0, |index| index + 1));
    }

    pub fn count_evaluations(&self) -> usize {
        self.evaluations.len()
    }

    pub fn truncate_evaluations(&mut self, count: usize) {
        for (_, term) in self.evaluations.drain(count..) {
            self.known[term.index()][usize::from(term.is_inverse())] = None;
        }
    }

    pub fn is_known(&self, term: TermId) -> bool {
        self.known[term.index()][usize::from(term.is_inverse())].is_some()
    }

    pub fn insert(&mut self, term: TermId, lowered: ir::TermId) {
        self.known[term.index()][usize::from(term.is_inverse())] = Some(lowered);
        self.entries.push((term, lowered));
    }

    /// The reads of cells and of the time in `terms`, each once and after those within it.
    pub fn list_reads(&self, model: &Protocol, terms: impl IntoIterator<Item = TermId>) -> Vec<TermId> {
        let (mut reads, mut visited) = (vec![], rustc_hash::FxHashSet::default());
        for term in terms {
            model.terms.visit_subterms(term, &mut |term| {
                let is_new = self.get_features(term).has_read && visited.insert(term);
                reads.extend((is_new && matches!(model.terms.get_op(term), Op::Read(..) | Op::Now(_))).then_some(term));
                is_new
            });
        }
        reads.sort_unstable();
        reads
    }
}

impl Lowering<'_> {
    /// Starts the table of a role, which is `None` for an observer.
    pub(super) fn start_terms(&mut self, role: Option<RoleId>, step_count: usize) {
        let (model, translations) = (self.model, &mut self.translations);
        translations.terms = ir::Terms::with_capacity(4 * step_count);
        translations.terms.add_name(VariableId::ANONYMOUS, 0);
        translations.parameter_sorts.clear();
        translations.sums.clear();
        for (role, parameter) in
            role.iter().flat_map(|&role| model.roles[role].parameters.iter().map(move |it| (role, it)))
        {
            let is_actor = model.roles[role].actor == model.variables[parameter.variable].term;
            let is_honest = parameter.is_server || (is_actor && model.attacker != Attacker::Thief);
            let sort = if parameter.is_public { Sort::HOST | Sort::PUBLIC_CONSTANT } else { Sort::ANY };
            translations
                .parameter_sorts
                .insert(parameter.variable, if is_honest { sort & Sort::UNCOMPROMISED } else { sort });
        }
    }

    /// Ends the table of the current role, and returns it.
    pub(super) fn finish_terms(&mut self) -> ir::Terms {
        let translations = &mut self.translations;
        translations.entries.iter().for_each(|(term, _)| translations.known[term.index()] = [None; 2]);
        self.source_map.terms.push(std::mem::take(&mut translations.entries));
        std::mem::take(&mut translations.terms)
    }

    pub(super) fn get_variable_sort(&self, variable: VarId) -> Sort {
        let declared = match self.model.variables[variable].is_host {
            true => Sort::HOST,
            false if self.integer_sorts.is_integer_variable(variable) => Sort::INTEGER,
            false => Sort::ANY,
        };
        declared & self.get_universe() & self.translations.parameter_sorts.get(&variable).copied().unwrap_or(Sort::ANY)
    }

    pub(super) fn apply(&mut self, op: Op, arguments: &[ir::TermId]) -> ir::TermId {
        self.translations.terms.apply(&self.protocol.signature, self.symbols.get_symbol(op), arguments)
    }

    pub(super) fn add_fresh_variable(&mut self, sort: Sort) -> ir::TermId {
        let sort = sort & self.get_universe();
        self.translations.terms.add_fresh_variable(sort)
    }

    /// Adds the steps that evaluate `term`, if it needs any and none of the steps so far has.
    pub(super) fn lower_term(&mut self, term: TermId) -> ir::TermId {
        if let Some(known) = self.translations.known[term.index()][usize::from(term.is_inverse())] {
            return known;
        }
        let lowered = match self.model.terms.get_op(term) {
            Op::Variable(variable, _) => {
                let sort = self.get_variable_sort(variable);
                self.translations.terms.add_variable(VariableId::new(variable.index()), 0, sort)
            }
            Op::Fresh(name, _) => self.translations.terms.add_name(VariableId::new(name.index()), 0),
            Op::Destructor(destructor) => {
                let arguments = self.lower_terms(self.model.terms.get_arguments(term));
                let first_step = self.protocol.steps.next_idx();
                let result = self.apply_destructor(destructor, &arguments);
                let path = std::iter::successors(self.cursor.parent, |&step| self.protocol.steps[step].parent);
                self.source_map.destructor_calls.extend(path.take_while(|&it| it >= first_step).map(|it| (it, term)));
                result
            }
            Op::Arithmetic(_) => {
                let sum = self.lower_sum(term);
                self.convert_to_term(sum)
            }
            Op::Read(cell, _) => {
                let arguments = self.lower_terms(self.model.terms.get_arguments(term));
                self.read_cell(cell, &arguments)
            }
            Op::Now(_) => self.read_time(),
            _ => self.lower_application(term, Self::lower_term),
        };
        if self.translations.get_features(term).is_evaluated {
            self.translations.evaluations.extend(self.cursor.source.map(|step| (step, term)));
        }
        self.translations.insert(term, lowered);
        lowered
    }

    pub(super) fn lower_terms(&mut self, terms: &[TermId]) -> Vec<ir::TermId> {
        terms.iter().map(|&term| self.lower_term(term)).collect()
    }

    pub(super) fn lower_application(
        &mut self,
        term: TermId,
        mut lower: impl FnMut(&mut Self, TermId) -> ir::TermId,
    ) -> ir::TermId {
        let (op, arguments) = self.model.terms.view(term);
        if op == Op::Xor {
            return self.lower_xor(term, lower);
        }
        let mut arguments: SmallVec<TermId, 4> = arguments.iter().copied().collect();
        if self.model.is_commutative(op) {
            arguments.sort_by_key(|&argument| get_term_hash(&self.term_hashes, argument));
        }
        let mut lowered = SmallVec::<_, 4>::new();
        for argument in arguments {
            lowered.push(lower(self, argument));
        }
        match op {
            Op::Integer(integer) => self.add_literal(&self.model.integers[integer]),
            Op::Arithmetic(operator) => {
                let operands = [0, 1].map(|index| self.convert_to_sum(lowered[index]));
                let sum = self.apply_operator(operator, operands);
                self.convert_to_term(sum)
            }
            Op::Dh if let Some(identity) = self.model.identity_share => {
                let (key, identity) = (self.apply(op, &lowered), self.lower_term(identity));
                self.apply_identity_share(key, identity)
            }
            _ => self.apply(op, &lowered),
        }
    }

    /// `term`, with the second term of each of `replacements` in place of the first.
    pub(super) fn substitute_terms(
        &mut self,
        term: ir::TermId,
        replacements: impl IntoIterator<Item = (ir::TermId, ir::TermId)>,
    ) -> ir::TermId {
        let mut known: FxHashMap<_, _> = replacements.into_iter().collect();
        known.keys().min().copied().map_or(term, |first| self.substitute_from(term, first, &mut known))
    }

    /// A term that precedes `first` contains no key of `known`.
    fn substitute_from(
        &mut self,
        term: ir::TermId,
        first: ir::TermId,
        known: &mut FxHashMap<ir::TermId, ir::TermId>,
    ) -> ir::TermId {
        let (symbol, arguments) = match (known.get(&term), self.translations.terms.view(term)) {
            (Some(&replacement), _) => return replacement,
            (None, (ir::Head::Symbol(symbol), arguments)) if first < term => (symbol, arguments.to_vec()),
            _ => return term,
        };
        let arguments: Vec<_> =
            arguments.into_iter().map(|argument| self.substitute_from(argument, first, known)).collect();
        let result = self.translations.terms.apply(&self.protocol.signature, symbol, &arguments);
        known.insert(term, result);
        result
    }
}
