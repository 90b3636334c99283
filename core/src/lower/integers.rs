//! Translates arithmetic, and infers which variables and cells hold only integers.

use cryptyc_ir::{self as ir, Access, Integer, Interpretation, Linear, Sort};
use oxc_index::IndexVec;
use rustc_hash::FxHashMap;

use super::Lowering;
use super::branches::Test;
use crate::model::{Action, CellId, Protocol, VarId};
use crate::terms::{Op, Operator, TermId};

/// A variable that stands for a longer sum is not written out in the sums that use it.
const MAX_INLINED_MONOMIALS: usize = 8;

pub(super) type Sum = Linear<ir::TermId>;

/// Which variables and cells hold only integers. Both are empty for a file with no integer and no state.
#[derive(Default)]
pub(super) struct IntegerSorts {
    variables: IndexVec<VarId, bool>,
    cells: IndexVec<CellId, bool>,
}

impl IntegerSorts {
    /// The greatest solution: everything is an integer until some value of it may be none.
    pub fn infer(model: &Protocol) -> Self {
        let mut flows: Vec<(Result<VarId, CellId>, TermId)> = vec![];
        for step in &model.steps {
            match &step.action {
                Action::Join { variables, .. } => {
                    flows.extend(variables.iter().flat_map(|(it, values)| values.iter().map(|&value| (Ok(*it), value))))
                }
                Action::Loop { variables } => flows.extend(variables.iter().map(|&(it, value)| (Ok(it), value))),
                Action::Continue { head, values } if let Action::Loop { variables } = &model.steps[*head].action => {
                    flows.extend(variables.iter().zip(values).map(|(it, &value)| (Ok(it.0), value)))
                }
                &Action::Write { cell, value, .. } => flows.push((Err(cell), value)),
                _ => {}
            }
        }
        flows.extend(model.cells.iter_enumerated().map(|(id, cell)| (Err(id), cell.initial_value)));
        if flows.is_empty() && model.variables.iter().all(|variable| variable.integer_type.is_none()) {
            return Self::default();
        }
        let variables = model.variables.iter().map(|variable| variable.integer_type.is_some()).collect();
        let mut sorts = Self { variables, cells: model.cells.iter().map(|_| true).collect() };
        flows.iter().flat_map(|flow| flow.0).for_each(|variable| sorts.variables[variable] = true);
        let (mut dependents, mut pending) = (FxHashMap::<_, Vec<_>>::default(), vec![]);
        for &(target, value) in &flows {
            match model.terms.get_op(value) {
                _ if !sorts.is_integer(model, value) => pending.push(target),
                Op::Variable(variable, _) => dependents.entry(Ok(variable)).or_default().push(target),
                Op::Read(cell, _) => dependents.entry(Err(cell)).or_default().push(target),
                _ => {}
            }
        }
        while let Some(target) = pending.pop() {
            match target {
                Ok(variable) => sorts.variables[variable] = false,
                Err(cell) => sorts.cells[cell] = false,
            }
            pending.extend(dependents.remove(&target).unwrap_or_default());
        }
        sorts
    }

    pub fn has_integers(&self) -> bool {
        self.variables.iter().any(|&is_integer| is_integer)
    }

    pub fn is_integer_variable(&self, variable: VarId) -> bool {
        self.variables.get(variable) == Some(&true)
    }

    pub fn is_integer_cell(&self, cell: CellId) -> bool {
        self.cells[cell]
    }

    /// Whether the value of `term` is an integer, unless it fails.
    pub fn is_integer(&self, model: &Protocol, term: TermId) -> bool {
        match model.terms.get_op(term) {
            Op::Integer(_) | Op::Arithmetic(_) | Op::Now(_) => true,
            Op::Variable(variable, _) => self.is_integer_variable(variable),
            Op::Read(cell, _) => self.is_integer_cell(cell),
            _ => false,
        }
    }
}

impl Lowering<'_> {
    pub(super) fn get_literal_symbol(&mut self, value: &Integer) -> ir::SymbolId {
        if let Some(&symbol) = self.symbols.literals.get(value) {
            return symbol;
        }
        let symbol = self.add_symbol(None, Sort::INTEGER, Access::Public);
        self.protocol.signature.symbols[symbol].interpretation = Interpretation::Integer(value.clone());
        self.symbols.literals.insert(value.clone(), symbol);
        symbol
    }

    pub(super) fn add_literal(&mut self, value: &Integer) -> ir::TermId {
        let symbol = self.get_literal_symbol(value);
        self.translations.terms.apply(&self.protocol.signature, symbol, &[])
    }

    /// Continues only if `value` is an integer, and returns it as a sum.
    pub(super) fn convert_to_sum(&mut self, mut value: ir::TermId) -> Sum {
        let terms = &self.translations.terms;
        if let Some(literal) = self.protocol.signature.get_integer(terms.get_head(value)) {
            return Sum::from_constant(literal.clone());
        }
        if terms.get_sort(value) != Sort::INTEGER {
            let pattern = self.add_fresh_variable(Sort::INTEGER);
            self.add_test(Test { value: std::mem::replace(&mut value, pattern), pattern, binders: vec![pattern] });
        }
        self.translations.sums.get(&value).cloned().unwrap_or_else(|| Sum::from_variable(value))
    }

    /// A literal or a variable with the value of `sum`.
    pub(super) fn convert_to_term(&mut self, sum: Sum) -> ir::TermId {
        match sum.get_monomials() {
            [] => return self.add_literal(&sum.constant),
            [(variable, factor)] if factor.is_one() && sum.constant.is_zero() => return *variable,
            _ => {}
        }
        let variable = self.add_fresh_variable(Sort::INTEGER);
        if sum.get_monomials().len() <= MAX_INLINED_MONOMIALS {
            self.translations.sums.insert(variable, sum.clone());
        }
        self.add_step(ir::Action::Compute { variable, value: sum });
        variable
    }

    /// Continues only if `term` is an integer. Its linear arithmetic adds no step.
    pub(super) fn lower_sum(&mut self, term: TermId) -> Sum {
        self.lower_shared_sum(term, &mut FxHashMap::default())
    }

    fn lower_shared_sum(&mut self, term: TermId, known: &mut FxHashMap<TermId, Sum>) -> Sum {
        if let Some(sum) = known.get(&term) {
            return sum.clone();
        }
        let sum = match self.model.terms.view(term) {
            (Op::Integer(integer), _) => Sum::from_constant(self.model.integers[integer].clone()),
            (Op::Arithmetic(operator), &[left, right]) if !self.translations.is_known(term) => {
                let operands = [left, right].map(|operand| self.lower_shared_sum(operand, known));
                self.apply_operator(operator, operands)
            }
            _ => {
                let value = self.lower_term(term);
                self.convert_to_sum(value)
            }
        };
        known.insert(term, sum.clone());
        sum
    }

    pub(super) fn apply_operator(&mut self, operator: Operator, [left, right]: [Sum; 2]) -> Sum {
        let is_constant = |sum: &Sum| sum.get_monomials().is_empty();
        let result = match operator {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply if is_constant(&left) => right * &left.constant,
            Operator::Multiply if is_constant(&right) => left * &right.constant,
            Operator::Multiply => {
                let (factors, variable) =
                    ([left, right].map(|it| self.convert_to_term(it)), self.add_fresh_variable(Sort::INTEGER));
                self.add_step(ir::Action::Multiply { variable, factors });
                self.add_sign_cases(variable, factors);
                Sum::from_variable(variable)
            }
        };
        // Repeated squaring would exhaust the memory.
        let is_too_large = |factor: &Integer| factor.as_sign_words().1.len() > MAX_INTEGER_WORDS;
        if is_too_large(&result.constant) || result.get_monomials().iter().any(|monomial| is_too_large(&monomial.1)) {
            self.is_too_large = true;
            return Sum::from_constant(0);
        }
        result
    }

    /// Adds a branch on the signs of `factors`, with the linear bound of their `product` on each arm. All integers
    /// satisfy exactly one arm, since `(a - 1) * (b - 1)` is not negative for positive `a` and `b`.
    fn add_sign_cases(&mut self, product: ir::TermId, factors: [ir::TermId; 2]) {
        let (product, [left, right]) = (Sum::from_variable(product), factors.map(Sum::from_variable));
        let one = Sum::from_constant(1);
        let equate_to_zero = |factor: &Sum| vec![factor.clone(), -factor.clone(), product.clone(), -product.clone()];
        let mut cases = vec![];
        for left_sign in [Integer::ONE, Integer::NEG_ONE] {
            let left_excess = left.clone() * &left_sign - one.clone();
            for right_sign in [Integer::ONE, Integer::NEG_ONE] {
                let right_excess = right.clone() * &right_sign - one.clone();
                let magnitude = product.clone() * &(&left_sign * right_sign);
                let bound = magnitude - left_excess.clone() - right_excess.clone() - one.clone();
                cases.push(vec![left_excess.clone(), right_excess, bound]);
            }
            cases.push([vec![left_excess], equate_to_zero(&right)].concat());
        }
        cases.push(equate_to_zero(&left));
        self.add_alternatives(cases, |lowering, sums| {
            sums.into_iter().for_each(|sum| _ = lowering.add_step(ir::Action::Assume(sum)))
        });
    }

    /// Continues only if `sum` is not negative.
    pub(super) fn add_inequality(&mut self, sum: Sum) {
        self.add_failure_arm(|lowering| Some(lowering.add_step(ir::Action::Assume(sum.complement()))));
        self.add_step(ir::Action::Assume(sum));
    }

    /// The conditions that the types `Int(low, high)` put on `variables`.
    pub(super) fn list_bounds(&mut self, variables: impl IntoIterator<Item = VarId>) -> Vec<Sum> {
        let (model, mut sums) = (self.model, vec![]);
        for variable in variables.into_iter().map(|variable| &model.variables[variable]) {
            if let Some([low, high]) = variable.integer_type.as_ref().and_then(|ty| ty.bounds.clone()) {
                let value = Sum::from_variable(self.lower_term(variable.term));
                sums.extend([value.clone() - Sum::from_constant(low), Sum::from_constant(high) - value]);
            }
        }
        sums
    }
}

/// The most machine words of a constant or a coefficient that the text computes.
const MAX_INTEGER_WORDS: usize = 65_536 / usize::BITS as usize;
