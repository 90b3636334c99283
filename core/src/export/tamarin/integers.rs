//! Signed integers as Tamarin's natural numbers, and conditions.
//!
//! A trace has finitely many integers. So it first chooses a natural number `%origin` above the magnitude of each, and
//! then writes `n` as `%origin + n`. Each integer has one encoding, and each natural number encodes an integer. For example,
//! `x + 1` is `%x %+ %1`, and `x - y` is the `%r` with `%r %+ %y = %x %+ %origin`.

use std::iter::repeat_n;

use cryptyc_ir::Integer;

use super::facts;
use super::path::{Fact, Path};
use super::values::{Head, Interruption, LinearForm, Outcome, Sort, Value};
use crate::export::{Construct, MAX_UNARY_INTEGER};
use crate::model::{Predicate, VarId};
use crate::terms::{Op, Operator, TermId};

/// An integer, as a linear form over encodings and a multiple of the encoding of 0. The two parts are separate so that a rule
/// mentions `%origin` only where the multiples do not cancel.
#[derive(Clone, Default)]
struct Expression {
    form: LinearForm,
    zero_coefficient: i64,
}

impl Expression {
    fn from_constant(constant: i64) -> Self {
        Self { form: LinearForm { constant, ..LinearForm::default() }, zero_coefficient: 0 }
    }

    fn from_numeral(numeral: &Integer) -> Outcome<Self> {
        convert_numeral(numeral).map(Self::from_constant).ok_or(Interruption::Refusal(Construct::LargeInteger))
    }

    fn add_multiple(mut self, other: &Self, factor: i64) -> Outcome<Self> {
        self.form.add_multiple(&other.form, factor);
        self.zero_coefficient += other.zero_coefficient * factor;
        let is_small = |number: &i64| number.unsigned_abs() <= 2 * MAX_UNARY_INTEGER;
        let is_within_limit =
            self.form.coefficients.values().chain([&self.form.constant, &self.zero_coefficient]).all(is_small);
        if is_within_limit { Ok(self) } else { Err(Interruption::Refusal(Construct::LargeInteger)) }
    }

    fn get_constant(&self) -> Option<i64> {
        (self.form.coefficients.is_empty() && self.zero_coefficient == 0).then_some(self.form.constant)
    }
}

/// Returns `None` if the magnitude of `numeral` is above `MAX_UNARY_INTEGER`.
pub fn convert_numeral(numeral: &Integer) -> Option<i64> {
    i64::try_from(numeral).ok().filter(|number| number.unsigned_abs() <= MAX_UNARY_INTEGER)
}

impl Path<'_> {
    /// `term` is a numeral or arithmetic.
    pub fn evaluate_integer(&mut self, term: TermId) -> Outcome<Value> {
        let expression = self.expand_operation(term)?;
        self.encode(expression)
    }

    /// Fails unless the value of `term` is an integer.
    fn evaluate_expression(&mut self, term: TermId) -> Outcome<Expression> {
        let terms = &self.context.protocol.terms;
        let is_operation = matches!(terms.get_op(term), Op::Integer(_) | Op::Arithmetic(_));
        if is_operation && (terms.is_ground(term) || !self.environment.contains_key(&term)) {
            return self.expand_operation(term);
        }
        let (value, number) = (self.evaluate(term)?, self.values.add_variable(Sort::Natural, None));
        self.require_match(value, number, &[number])?;
        self.decode(number)
    }

    fn expand_operation(&mut self, term: TermId) -> Outcome<Expression> {
        self.context.fuel.consume(1)?;
        let protocol = self.context.protocol;
        let (operator, left, right) = match protocol.terms.view(term) {
            (Op::Arithmetic(operator), &[left, right]) => (operator, left, right),
            (Op::Integer(id), _) => return Expression::from_numeral(&protocol.integers[id]),
            _ => unreachable!("`term` is a numeral or arithmetic"),
        };
        let (left, right) = (self.evaluate_expression(left)?, self.evaluate_expression(right)?);
        match (operator, left.get_constant(), right.get_constant()) {
            (Operator::Add, ..) => left.add_multiple(&right, 1),
            (Operator::Subtract, ..) => left.add_multiple(&right, -1),
            (Operator::Multiply, Some(factor), _) => Expression::default().add_multiple(&right, factor),
            (Operator::Multiply, _, Some(factor)) => Expression::default().add_multiple(&left, factor),
            (Operator::Multiply, None, None) => Err(Interruption::Refusal(Construct::Product)),
        }
    }

    fn decode(&self, number: Value) -> Outcome<Expression> {
        Ok(Expression { form: self.values.linearize(number)?, zero_coefficient: -1 })
    }

    fn encode(&mut self, mut expression: Expression) -> Outcome<Value> {
        expression.zero_coefficient += 1;
        let [positive, mut negative] = self.split_summands(&expression)?;
        if negative.is_empty() && !positive.is_empty() {
            return self.build_sum(&positive);
        }
        let result = self.values.add_variable(Sort::Natural, None);
        negative.push(result);
        let sides = [self.build_sum(&negative)?, self.build_sum(&positive)?];
        self.actions.push(Fact::new(facts::EQUAL, &sides));
        Ok(result)
    }

    /// Returns the summands with a positive and those with a negative coefficient, each repeated that often.
    fn split_summands(&mut self, expression: &Expression) -> Outcome<[Vec<Value>; 2]> {
        let mut form = LinearForm { constant: expression.form.constant, ..LinearForm::default() };
        let zero = (expression.zero_coefficient != 0).then(|| (self.get_origin(), expression.zero_coefficient));
        for (variable, coefficient) in expression.form.coefficients.clone().into_iter().chain(zero) {
            form.add_multiple(&self.values.linearize(variable)?, coefficient);
        }
        let mut summands = [vec![], vec![]];
        for (value, coefficient) in form.coefficients {
            let count = usize::try_from(coefficient.unsigned_abs()).unwrap_or(usize::MAX);
            self.context.fuel.consume(count)?;
            summands[usize::from(coefficient < 0)].extend(repeat_n(value, count));
        }
        if form.constant != 0 {
            summands[usize::from(form.constant < 0)].push(self.build_numeral(form.constant.unsigned_abs())?);
        }
        Ok(summands)
    }

    /// Builds a positive `number` by doubling, so that with a `let` for each part its text is logarithmic.
    fn build_numeral(&mut self, number: u64) -> Outcome<Value> {
        let one = self.values.apply(Head::One, &[])?;
        if number == 1 {
            return Ok(one);
        }
        let half = self.build_numeral(number / 2)?;
        self.values.apply(Head::Sum, &[half, half, one][..if number.is_multiple_of(2) { 2 } else { 3 }])
    }

    /// No natural number is an empty sum.
    fn build_sum(&mut self, summands: &[Value]) -> Outcome<Value> {
        match summands {
            [] => Err(Interruption::Infeasible),
            &[summand] => Ok(summand),
            _ => self.values.apply(Head::Sum, summands),
        }
    }

    fn get_origin(&mut self) -> Value {
        *self.zero.get_or_insert_with(|| {
            let zero = self.values.add_variable(Sort::Natural, Some("origin"));
            self.actions.push(Fact::new(facts::ZERO, &[zero]));
            zero
        })
    }

    fn is_unevaluated_arithmetic(&self, term: TermId) -> bool {
        matches!(self.context.protocol.terms.get_op(term), Op::Arithmetic(_)) && !self.environment.contains_key(&term)
    }

    /// Fails unless `expression` is 0. One equation between sums is cheaper than the encodings of two operands.
    fn require_zero_value(&mut self, expression: &Expression) -> Outcome {
        let [positive, negative] = self.split_summands(expression)?;
        if positive.is_empty() || negative.is_empty() {
            return if positive == negative { Ok(()) } else { Err(Interruption::Failure) };
        }
        let (positive, negative) = (self.build_sum(&positive)?, self.build_sum(&negative)?);
        self.require_match(positive, negative, &[])
    }

    /// Fails unless `left < right`, or if not `is_strict`, `left <= right`.
    fn require_order(&mut self, left: &Expression, right: &Expression, is_strict: bool) -> Outcome {
        let slack = Expression::from_constant(i64::from(!is_strict)).add_multiple(right, 1)?.add_multiple(left, -1)?;
        let [greater, lesser] = self.split_summands(&slack)?;
        if greater.is_empty() || lesser.is_empty() {
            return if greater.is_empty() { Err(Interruption::Failure) } else { Ok(()) };
        }
        let holds = !self.observes_failure || self.choose(2)? == 0;
        let one = self.values.apply(Head::One, &[])?;
        let sides = match holds {
            true => [self.build_sum(&lesser)?, self.build_sum(&greater)?],
            false => [self.build_sum(&greater)?, self.build_sum(&[lesser, vec![one]].concat())?],
        };
        self.actions.push(Fact::new(facts::LESS, &sides));
        if holds { Ok(()) } else { Err(Interruption::Failure) }
    }

    fn get_bounds(&self, variable: VarId) -> Outcome<Vec<Expression>> {
        let integer_type = self.context.protocol.variables[variable].integer_type.as_ref();
        integer_type.into_iter().flat_map(|it| it.bounds.iter().flatten()).map(Expression::from_numeral).collect()
    }

    /// Fails unless `value` is within the bounds of the type of `variable`, if that has any.
    pub fn require_bounds(&mut self, variable: VarId, value: Value) -> Outcome {
        let [low, high] = &self.get_bounds(variable)?[..] else { return Ok(()) };
        let value = self.decode(value)?;
        self.require_order(low, &value, false)?;
        self.require_order(&value, high, false)
    }

    /// Returns the lower and the upper bound of the type of `variable`.
    pub fn encode_bounds(&mut self, variable: VarId) -> Outcome<Vec<Value>> {
        self.get_bounds(variable)?.into_iter().map(|bound| self.encode(bound)).collect()
    }

    /// Returns the time, which is the same throughout a rule. A restriction keeps it from decreasing.
    pub fn read_clock(&mut self) -> Outcome<Value> {
        if let Some(time) = self.transaction.time {
            return Ok(time);
        }
        let time = self.values.add_variable(Sort::Natural, Some("now"));
        self.transaction.time = Some(time);
        self.actions.push(Fact::new(facts::NOW, &[time]));
        let (observes_failure, expression) = (std::mem::take(&mut self.observes_failure), self.decode(time)?);
        self.require_order(&Expression::default(), &expression, false)?;
        self.observes_failure = observes_failure;
        Ok(time)
    }

    /// Continues on the paths where `predicate` has the value `expected`. The paths can overlap.
    pub fn require_predicate(&mut self, predicate: &Predicate, expected: bool) -> Outcome {
        match predicate {
            Predicate::Constant(value) if *value == expected => Ok(()),
            Predicate::Constant(_) => Err(Interruption::Infeasible),
            Predicate::Not(operand) => self.require_predicate(operand, !expected),
            Predicate::And(operands) | Predicate::Or(operands) => {
                if matches!(predicate, Predicate::And(_)) == expected {
                    return operands.iter().try_for_each(|operand| self.require_predicate(operand, expected));
                }
                let index = self.choose(operands.len())?;
                self.require_predicate(&operands[index], expected)
            }
            _ if !expected => self.require_failure(|path| path.require_predicate(predicate, true)),
            &Predicate::Equal([left, right]) if [left, right].iter().any(|&it| self.is_unevaluated_arithmetic(it)) => {
                let difference = self.evaluate_expression(left)?.add_multiple(&self.evaluate_expression(right)?, -1)?;
                self.require_zero_value(&difference)
            }
            &Predicate::Equal([left, right]) => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                self.require_match(left, right, &[])
            }
            &Predicate::Less { terms: [left, right], is_strict } => {
                let (left, right) = (self.evaluate_expression(left)?, self.evaluate_expression(right)?);
                self.require_order(&left, &right, is_strict)
            }
        }
    }
}
