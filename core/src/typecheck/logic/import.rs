//! Imports a case of the solver: its terms, the sorts of its variables, and the values of its runs.

use cryptyc_ir::{self as ir, Case, Head, Sort};
use oxc_index::{IndexVec, index_vec};
use rustc_hash::FxHashMap;

use super::scope::Arguments;
use super::{Formula, Logic};
use crate::lower::Lowered;
use crate::model::VarId;
use crate::model::error::Operation;
use crate::terms::{Op, RunId, TermId};

/// The id of every variable of a case. The `RunId` of its `Op::Variable` distinguishes it from the others.
pub(super) const CASE_VARIABLE: VarId = VarId::from_raw_unchecked(u32::MAX);

impl Logic<'_> {
    /// Replaces all facts by those about the terms of `case`. Its runs keep their ids.
    pub fn import_case(&mut self, lowered: &Lowered, case: &Case) {
        self.clear();
        let (terms, mut values) = (&case.trace.terms, FxHashMap::default());
        let mut imported: IndexVec<ir::TermId, TermId> = IndexVec::with_capacity(terms.len());
        for term in terms.iter() {
            let arguments: Arguments = terms.get_arguments(term).iter().map(|&argument| imported[argument]).collect();
            let value = self.import_application(lowered, terms.get_head(term), &arguments);
            imported.push(value.unwrap_or_else(|| self.import_variable(term, terms.get_sort(term))));
        }
        for (id, run) in case.trace.runs.iter_enumerated() {
            for &(variable, value) in &run.values {
                if let Head::Variable(variable, _) = lowered.protocol.roles[run.role].terms.get_head(variable)
                    && let Some(variable) = self.protocol.variables.get(VarId::from_raw(variable.raw()))
                {
                    values.insert((variable.term, RunId::new(id.index())), imported[value]);
                }
            }
            if self.exposure.as_ref().is_none_or(|exposure| exposure.has_operations)
                || self.protocol.identity_share.is_some()
            {
                values.extend(self.import_evaluations(lowered, case, id, &imported));
            }
        }
        self.snapshot.case_values = Some(values);
        self.assume_known(case.known.iter().map(|&term| imported[term]));
    }

    /// Returns `None` for a variable, and for a term that the model cannot express.
    fn import_application(&mut self, lowered: &Lowered, head: Head, arguments: &[TermId]) -> Option<TermId> {
        match head {
            Head::Symbol(symbol) => Some(match lowered.source_map.symbols[symbol]? {
                Op::Inverse => self.intern_public_key(arguments[0]),
                op => self.intern_term(op, arguments),
            }),
            Head::Name(name, run) if name != ir::VariableId::ANONYMOUS => {
                Some(self.intern_term(Op::Fresh(VarId::new(name.index()), RunId::from_raw(run)), &[]))
            }
            Head::Variable(..) | Head::Name(..) | Head::Atom(_) => None,
        }
    }

    /// The results of the operations and the applications of `dh` and `xor` that `run` has evaluated.
    ///
    /// Each arm has its own translation of such a term. One whose variables the run has bound is the term's value
    /// unless the term fails, since the rules of a destructor agree.
    fn import_evaluations(
        &mut self,
        lowered: &Lowered,
        case: &Case,
        run: ir::RunId,
        imported: &IndexVec<ir::TermId, TermId>,
    ) -> Vec<((TermId, RunId), TermId)> {
        let ir::Run { role, ref values } = case.trace.runs[run];
        let steps = case.trace.events.iter().filter(|event| event.run == run).map(|event| event.step);
        let (Some(last_step), Some(_)) = (steps.max(), lowered.source_map.roles[role]) else { return vec![] };
        let terms = &lowered.protocol.roles[role].terms;
        let mut instances: IndexVec<ir::TermId, Option<TermId>> = index_vec![None; terms.len()];
        values.iter().for_each(|&(variable, value)| instances[variable] = Some(imported[value]));
        for term in terms.iter() {
            let arguments: Option<Arguments> = terms.get_arguments(term).iter().map(|&it| instances[it]).collect();
            instances[term] = match terms.get_head(term) {
                _ if !lowered.protocol.is_bound_at(term, last_step) => None,
                Head::Variable(..) => instances[term],
                Head::Name(name, _) => self.import_application(lowered, Head::Name(name, run.raw()), &[]),
                head => arguments.and_then(|arguments| self.import_application(lowered, head, &arguments)),
            };
        }
        let is_evaluated = |term| {
            Some(self.protocol.terms.get_op(term))
                .is_some_and(|op| matches!(op, Op::Dh | Op::Xor) || Operation::of(op).is_some())
        };
        let entries = lowered.source_map.terms[role].iter().filter(|&&(term, _)| is_evaluated(term));
        entries.filter_map(|&(term, result)| Some(((term, RunId::new(run.index())), instances[result]?))).collect()
    }

    /// Assumes that the attacker knows `terms`, and so their components and the bodies of their signatures.
    pub fn assume_known(&mut self, terms: impl IntoIterator<Item = TermId>) {
        let mut pending: Vec<_> = terms.into_iter().collect();
        while let Some(term) = pending.pop() {
            if !self.snapshot.known_terms.insert(term) {
                continue;
            }
            let has_leaked = self.encode_leaked(term);
            self.assume(has_leaked);
            match self.get_terms().view(term) {
                _ if !self.has_known_head(term) => {
                    let is_publishable = self.encode_publishable(term);
                    self.assume(is_publishable);
                }
                (Op::Pair | Op::Tag(_), fields) => pending.extend(fields),
                (Op::AsymmetricEncrypt, &[body, key]) if self.is_private_key(key) => pending.push(body),
                _ => {}
            }
        }
    }

    /// The variable that stands for `term`, whose value is in `sort`.
    fn import_variable(&mut self, term: ir::TermId, sort: Sort) -> TermId {
        let variable = self.intern_term(Op::Variable(CASE_VARIABLE, RunId::new(term.index())), &[]);
        self.snapshot.private_keys.extend((!sort.intersects(Sort::PUBLIC_KEY)).then_some(variable));
        let is_public_key_analyzed = self.exposure.as_ref().is_some_and(|exposure| exposure.is_analyzed(Op::Inverse));
        let mut assume_if = |condition: bool, encode: fn(&mut Self, TermId) -> Formula| {
            if condition {
                let property = encode(self, variable);
                self.assume(property);
            }
        };
        assume_if(sort.is_subset_of(Sort::HOST), Self::encode_host);
        assume_if(sort == Sort::COMPROMISED_HOST, Self::encode_compromised);
        assume_if(sort.is_subset_of(Sort::UNCOMPROMISED), |logic, term| !logic.encode_compromised(term));
        assume_if(sort == Sort::PUBLIC_KEY, Self::encode_is_public_key);
        assume_if(sort == Sort::PUBLIC_KEY && !is_public_key_analyzed, Self::encode_publishable);
        if sort.is_subset_of(Sort::PUBLIC) {
            self.assume_public_atom(Formula::TRUE, variable);
        }
        variable
    }
}
