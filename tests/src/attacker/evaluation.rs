//! Evaluates the terms, patterns and conditions of one run.

use cryptyc_core::model::{CellId, DestructorId, Predicate, Protocol, ReadId, VarId};
use cryptyc_core::terms::{Op, Operator, TermId};

use super::values::{Arguments, Value};
use super::{Effect, Execution};

/// The value of each term of the model that a run has bound or evaluated. So a read keeps the value of its first step.
pub(super) struct Environment {
    values: Vec<Option<Value>>,
    /// The indices of `values` that are set, oldest first.
    trail: Vec<usize>,
}

impl Environment {
    pub fn new(model: &Protocol) -> Self {
        Self { values: vec![None; 2 * model.terms.len()], trail: vec![] }
    }

    fn get_index(term: TermId) -> usize {
        2 * term.index() + usize::from(term.is_inverse())
    }

    pub fn get_value(&self, term: TermId) -> Option<Value> {
        self.values[Self::get_index(term)]
    }

    pub fn set_value(&mut self, term: TermId, value: Value) {
        self.values[Self::get_index(term)] = Some(value);
        self.trail.push(Self::get_index(term));
    }

    pub fn get_mark(&self) -> usize {
        self.trail.len()
    }

    /// Unsets every value that was set after `get_mark` returned `mark`.
    pub fn backtrack(&mut self, mark: usize) {
        self.trail.drain(mark..).for_each(|index| self.values[index] = None);
    }
}

impl Execution<'_> {
    /// Returns `None` if `term` fails, or has a variable with no value.
    pub(super) fn evaluate_term(&mut self, environment: &mut Environment, term: TermId) -> Option<Value> {
        if let Some(value) = environment.get_value(term) {
            return Some(value);
        }
        let (op, arguments) = self.model.view_canonical(term);
        if matches!(op, Op::Variable(..) | Op::Fresh(..)) {
            return None;
        }
        self.consumed_fuel += 1;
        let arguments = self.evaluate_terms(environment, arguments)?;
        let value = match op {
            Op::Inverse => self.invert_key(arguments[0])?,
            Op::Destructor(destructor) => self.apply_destructor(environment, destructor, &arguments)?,
            Op::Integer(numeral) => self.values.add_integer((&self.model.integers[numeral]).try_into().ok())?,
            Op::Arithmetic(operator) => {
                let (left, right) = (self.values.get_integer(arguments[0])?, self.values.get_integer(arguments[1])?);
                self.values.add_integer(match operator {
                    Operator::Add => left.checked_add(right),
                    Operator::Subtract => left.checked_sub(right),
                    Operator::Multiply => left.checked_mul(right),
                })?
            }
            Op::Read(cell, _) => self.read_cell(environment, cell, &arguments)?,
            Op::Now(_) => self.values.add_integer(Some(self.time))?,
            _ => self.values.apply_function(self.model, op, arguments),
        };
        environment.set_value(term, value);
        Some(value)
    }

    pub(super) fn evaluate_terms(&mut self, environment: &mut Environment, terms: &[TermId]) -> Option<Arguments> {
        let mut values = Arguments::new();
        for &term in terms {
            values.push(self.evaluate_term(environment, term)?);
        }
        Some(values)
    }

    /// The key of what the pattern `{| p |}key^-1` matches. Nothing is a signature by a public key.
    fn invert_key(&mut self, key: Value) -> Option<Value> {
        match self.values.get_private_key(key) {
            Some(signer) => self.values.get_private_key(signer).is_none().then_some(signer),
            None => Some(self.values.terms.intern(Op::PublicKey, &[key])),
        }
    }

    fn apply_destructor(&mut self, environment: &mut Environment, id: DestructorId, values: &[Value]) -> Option<Value> {
        self.model.destructors[id].rules.iter().find_map(|rule| {
            let mark = environment.get_mark();
            let is_match = self.match_patterns(environment, &rule.arguments, &[], values);
            let result = is_match.then(|| self.evaluate_term(environment, rule.result));
            environment.backtrack(mark);
            result.flatten()
        })
    }

    pub(super) fn get_address(&mut self, cell: CellId, arguments: &[Value]) -> Value {
        self.values.terms.intern(Op::Read(cell, ReadId::new(0)), arguments)
    }

    fn read_cell(&mut self, environment: &mut Environment, cell: CellId, arguments: &[Value]) -> Option<Value> {
        let (model, target) = (self.model, self.get_address(cell, arguments));
        let written = self.log.iter().rev().find_map(|effect| match *effect {
            Effect::Write { address, value } if address == target => Some(value),
            _ => None,
        });
        written.or_else(|| {
            let mark = environment.get_mark();
            for (&parameter, &argument) in model.cells[cell].parameters.iter().zip(arguments) {
                environment.set_value(model.variables[parameter].term, argument);
            }
            let value = self.evaluate_term(environment, model.cells[cell].initial_value);
            environment.backtrack(mark);
            value
        })
    }

    /// Binds the variables of `patterns` so that they equal `values`, with `binders` within their types. If that is
    /// impossible, it binds nothing and returns false.
    pub(super) fn match_patterns(
        &mut self,
        environment: &mut Environment,
        patterns: &[TermId],
        binders: &[VarId],
        values: &[Value],
    ) -> bool {
        let mark = environment.get_mark();
        let is_match = patterns.iter().zip(values).all(|(&it, &value)| self.bind_variables(environment, it, value))
            && self.evaluate_terms(environment, patterns).is_some_and(|actual| actual[..] == *values)
            && binders.iter().all(|&binder| self.has_declared_type(environment, binder));
        if !is_match {
            environment.backtrack(mark);
        }
        is_match
    }

    /// Gives each variable under free functions of `pattern` its part of `value`. Returns false if the two clash.
    pub(super) fn bind_variables(&mut self, environment: &mut Environment, pattern: TermId, value: Value) -> bool {
        let (op, patterns) = self.model.view_canonical(pattern);
        // Evaluating each suffix of a tuple would take quadratic time.
        let actual =
            if op == Op::Pair { environment.get_value(pattern) } else { self.evaluate_term(environment, pattern) };
        if let Some(actual) = actual {
            return actual == value;
        }
        match (op, patterns) {
            (Op::Variable(..), _) => environment.set_value(pattern, value),
            (Op::Inverse | Op::Destructor(_) | Op::Integer(_) | Op::Arithmetic(_) | Op::Read(..) | Op::Xor, _) => {}
            (op, _) if self.model.is_commutative(op) => {}
            (op, patterns) => {
                let values = self.values.copy_arguments(value);
                return op == self.values.terms.get_op(value)
                    && patterns.len() == values.len()
                    && patterns.iter().zip(values).all(|(&it, value)| self.bind_variables(environment, it, value));
            }
        }
        true
    }

    /// Whether the value of `variable` passes the run-time check of a `Host` or an `Int`.
    pub(super) fn has_declared_type(&self, environment: &Environment, variable: VarId) -> bool {
        let variable = &self.model.variables[variable];
        let value = environment.get_value(variable.term).expect("the variable is bound");
        match &variable.integer_type {
            Some(ty) => self.values.get_integer(value).is_some_and(|integer| {
                ty.bounds.as_ref().is_none_or(|[low, high]| (low..=high).contains(&&integer.into()))
            }),
            None => !variable.is_host || self.values.is_host(self.model, value),
        }
    }

    pub(super) fn evaluate_condition(&mut self, environment: &mut Environment, condition: &Predicate) -> bool {
        match condition {
            Predicate::Constant(value) => *value,
            Predicate::Not(operand) => !self.evaluate_condition(environment, operand),
            Predicate::And(operands) => operands.iter().all(|it| self.evaluate_condition(environment, it)),
            Predicate::Or(operands) => operands.iter().any(|it| self.evaluate_condition(environment, it)),
            Predicate::Equal(terms) => self.evaluate_terms(environment, terms).is_some_and(|it| it[0] == it[1]),
            Predicate::Less { terms, is_strict } => {
                let [left, right] =
                    terms.map(|it| self.evaluate_term(environment, it).and_then(|it| self.values.get_integer(it)));
                left.zip(right).is_some_and(|(left, right)| left < right || (!is_strict && left == right))
            }
        }
    }
}
