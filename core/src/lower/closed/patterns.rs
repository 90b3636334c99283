//! Compiles a pattern to projections and comparisons.

use cryptyc_ir::SymbolId;
use cryptyc_ir::closed::{Operation, Register};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Compiler;
use crate::model::VarId;
use crate::terms::{Op, TermId};

struct Matching<'a> {
    unbound: FxHashSet<VarId>,
    /// The value that each subpattern has been matched with.
    values: FxHashMap<TermId, Register>,
    /// The subpatterns that are evaluated and compared once every binder has a value.
    deferred: Vec<(TermId, Register)>,
    /// Collects the conditions of the match. Without it, each abandons the path if it is false.
    conditions: Option<&'a mut Vec<Register>>,
}

impl<'a> Matching<'a> {
    fn new(binders: &[VarId], conditions: Option<&'a mut Vec<Register>>) -> Self {
        Self { unbound: binders.iter().copied().collect(), values: FxHashMap::default(), deferred: vec![], conditions }
    }
}

impl Compiler<'_> {
    /// Evaluates those of `patterns` that have none of `binders`.
    pub(super) fn compile_known_terms(
        &mut self,
        patterns: &[TermId],
        binders: &[VarId],
    ) -> Vec<(TermId, Option<Register>)> {
        let (terms, binders) = (&self.model.terms, FxHashSet::from_iter(binders));
        let has_binder = |pattern| {
            let (mut visited, mut has_binder) = (FxHashSet::default(), false);
            terms.visit_subterms(pattern, &mut |term| {
                has_binder |= matches!(terms.get_op(term), Op::Variable(variable, _) if binders.contains(&variable));
                !has_binder && !terms.is_ground(term) && visited.insert(term)
            });
            has_binder
        };
        patterns.iter().map(|&pattern| (pattern, (!has_binder(pattern)).then(|| self.compile_term(pattern)))).collect()
    }

    /// Matches each pattern of `equations` with its register. See `Matching::conditions`.
    pub(super) fn compile_match(
        &mut self,
        equations: &[(TermId, Register)],
        binders: &[VarId],
        conditions: Option<&mut Vec<Register>>,
    ) {
        let mut matching = Matching::new(binders, conditions);
        equations.iter().for_each(|&(pattern, value)| self.match_pattern(pattern, value, &mut matching));
        self.compare_deferred(&mut matching);
    }

    /// Abandons the path unless the arguments of `row` match `fields`.
    pub(super) fn compile_fields(&mut self, row: Register, table: SymbolId, fields: &[TermId], binders: &[VarId]) {
        let mut matching = Matching::new(binders, None);
        self.match_arguments(row, table, fields, &mut matching);
        self.compare_deferred(&mut matching);
    }

    fn emit_test(&mut self, operation: Operation, operands: Vec<Register>, matching: &mut Matching) -> Register {
        let result = self.emit_operation(operation, operands);
        match &mut matching.conditions {
            Some(conditions) => conditions.push(result),
            None => self.emit_requirement(result),
        }
        result
    }

    fn match_arguments(&mut self, value: Register, symbol: SymbolId, patterns: &[TermId], matching: &mut Matching) {
        for (index, &pattern) in patterns.iter().enumerate() {
            let projection = Operation::Project { symbol, arity: patterns.len(), index };
            let argument = self.emit_test(projection, vec![value], matching);
            self.match_pattern(pattern, argument, matching);
        }
    }

    fn match_pattern(&mut self, pattern: TermId, value: Register, matching: &mut Matching) {
        let (model, (op, arguments)) = (self.model, self.model.terms.view(pattern));
        if let Some(earlier) = matching.values.insert(pattern, value) {
            self.emit_test(Operation::Equal, vec![value, earlier], matching);
            return;
        }
        match op {
            Op::Variable(variable, _) if matching.unbound.remove(&variable) => {
                self.bind_variable(variable, value, matching)
            }
            Op::Destructor(_) | Op::Arithmetic(_) | Op::Read(..) | Op::Xor => matching.deferred.push((pattern, value)),
            _ if model.is_commutative(op) || self.is_dynamic_key(pattern) => matching.deferred.push((pattern, value)),
            _ if arguments.is_empty() => {
                let expected = self.compile_term(pattern);
                self.emit_test(Operation::Equal, vec![value, expected], matching);
            }
            _ => self.match_arguments(value, self.functions.get_symbol(op), arguments, matching),
        }
    }

    /// Whether `pattern` is `k^-1` for a term `k` that may be a public key.
    fn is_dynamic_key(&self, pattern: TermId) -> bool {
        pattern.is_inverse() && self.model.has_dynamic_inverse(pattern.strip_inverse())
    }

    fn bind_variable(&mut self, variable: VarId, value: Register, matching: &mut Matching) {
        let declaration = &self.model.variables[variable];
        self.variables.insert(variable, value);
        if declaration.is_host {
            self.emit_test(Operation::IsHost, vec![value], matching);
        }
        let comparisons = match declaration.integer_type.as_ref().map(|it| &it.bounds) {
            None => vec![],
            Some(None) => vec![[value, value]],
            Some(Some([low, high])) => vec![[self.emit_integer(low), value], [value, self.emit_integer(high)]],
        };
        for operands in comparisons {
            self.emit_test(Operation::Less { is_strict: false }, operands.into(), matching);
        }
    }

    fn compare_deferred(&mut self, matching: &mut Matching) {
        for (pattern, value) in std::mem::take(&mut matching.deferred) {
            if !self.is_dynamic_key(pattern) {
                let expected = self.compile_term(pattern);
                self.emit_test(Operation::Equal, vec![value, expected], matching);
                continue;
            }
            // One of the two is a term that is no public key, and the other is its public key.
            let (key, symbol) = (self.compile_term(pattern.strip_inverse()), self.functions.get_symbol(Op::Inverse));
            let get_private_key = Operation::Project { symbol, arity: 1, index: 0 };
            let cases = [[key, value], [value, key]].map(|[public_key, private_key]| {
                let [inner, nested] =
                    [public_key, private_key].map(|it| self.emit_operation(get_private_key.clone(), vec![it]));
                let is_pair = self.emit_operation(Operation::Equal, vec![inner, private_key]);
                let is_private = self.emit_operation(Operation::Not, vec![nested]);
                self.emit_operation(Operation::All, vec![is_pair, is_private])
            });
            self.emit_test(Operation::Any, cases.into(), matching);
        }
    }
}
