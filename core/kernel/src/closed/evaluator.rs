//! Evaluates the operations that do not depend on the state, and counts fuel.

use std::ops::{Add, Mul, Sub};

use cryptyc_ir::closed::{Address, Instruction, Opcode, Operation, Program, Register};
use cryptyc_ir::{Access, Head, Integer, Rule, Sort, TermId};
use oxc_index::IndexSlice;
use rustc_hash::FxHashMap;

use super::values::count_bits;
use super::{Limit, Limits, Value, Values};

const CACHE_SIZE: usize = 1 << 11;

/// The `result` of the instruction at `address` for two `operands`.
#[derive(Clone, Copy)]
struct CacheEntry {
    operands: u64,
    address: Address,
    result: Value,
}

pub(super) struct Evaluator<'p> {
    program: &'p Program,
    pub values: Values,
    /// Recent results, as in the computed table of a BDD package. A result replaces the one that has its index.
    cache: Box<[CacheEntry; CACHE_SIZE]>,
    arguments: Vec<Value>,
    is_constructible: FxHashMap<(Value, bool), bool>,
    /// The fuel that has been consumed.
    pub fuel: u64,
    /// The value of `fuel` past which the transitions from the current state are not enumerated further.
    pub max_fuel: u64,
}

impl<'p> Evaluator<'p> {
    pub fn new(program: &'p Program, limits: Limits) -> Self {
        let (arguments, is_constructible) = Default::default();
        let empty_entry = CacheEntry { operands: 0, address: program.code.next_idx(), result: Value::FAILED };
        let cache = Box::new([empty_entry; CACHE_SIZE]);
        Self { program, cache, values: Values::new(limits), arguments, is_constructible, fuel: 0, max_fuel: 0 }
    }

    #[inline]
    pub fn check_fuel(&self) -> Result<(), Limit> {
        if self.fuel > self.max_fuel { Err(Limit::FuelPerState) } else { Ok(()) }
    }

    /// As `compute_result`, for an instruction whose only operands have the values `first` and `second`.
    #[inline]
    pub fn get_cached_result(
        &mut self,
        address: Address,
        [first, second]: [Value; 2],
        registers: &IndexSlice<Register, [Value]>,
    ) -> Result<Value, Limit> {
        let operands = u64::from(first.0) << 32 | u64::from(second.0);
        // The results of one instruction with one operand are adjacent, so they share cache lines.
        let offset = first.get_index().wrapping_add((first.get_index() ^ second.get_index()).wrapping_mul(19));
        let index = address.index().wrapping_mul(661).wrapping_add(offset) % CACHE_SIZE;
        if self.cache[index].operands != operands || self.cache[index].address != address {
            std::hint::cold_path();
            self.cache[index] = CacheEntry { operands, address, result: self.compute_result(address, registers)? };
        }
        Ok(self.cache[index].result)
    }

    /// The result of the `Compute` at `address`. It depends on the operands alone.
    #[inline(never)]
    pub fn compute_result(
        &mut self,
        address: Address,
        registers: &IndexSlice<Register, [Value]>,
    ) -> Result<Value, Limit> {
        let Instruction { opcode: Opcode::Compute { operation, .. }, operands, .. } = &self.program.code[address]
        else {
            unreachable!("the instruction at {address:?} is a `Compute`");
        };
        let symbols = &self.program.signature.symbols;
        let (get_operand, mut all) =
            (|index: usize| registers[operands[index]], operands.iter().map(|&it| registers[it]));
        self.fuel += operands.len() as u64 / 4;
        let result = match *operation {
            Operation::Integer(ref integer) => return self.values.intern_integer(integer.clone()),
            Operation::Apply(_) | Operation::All if all.clone().any(|value| value == Value::FAILED) => None,
            Operation::Apply(symbol) => {
                self.arguments.clear();
                self.arguments.extend(all);
                if symbols[symbol].is_commutative {
                    self.arguments.sort_unstable();
                } else if symbols[symbol].sort == Sort::SUM {
                    return self.values.intern_sum(symbol, &self.arguments);
                }
                return self.values.intern_application(symbol, &self.arguments);
            }
            Operation::Subtract | Operation::Multiply => {
                return self.compute_arithmetic(operation, get_operand(0), get_operand(1));
            }
            Operation::IsHost => {
                let application = self.values.get_application(get_operand(0));
                application.filter(|it| symbols[it.0].sort.is_subset_of(Sort::HOST)).map(|_| get_operand(0))
            }
            Operation::IsConstructible { includes_leak } => {
                Some(get_operand(0)).filter(|&value| self.can_construct(value, includes_leak))
            }
            Operation::All => all.next_back().or(Some(Value::ZERO)),
            Operation::Any => all.find(|&value| value != Value::FAILED),
            Operation::Read
            | Operation::Equal
            | Operation::Not
            | Operation::Less { .. }
            | Operation::Add
            | Operation::Project { .. } => unreachable!("{operation:?} has its own `FlatOpcode`"),
        };
        Ok(result.unwrap_or(Value::FAILED))
    }

    #[inline(always)]
    pub fn compute_arithmetic(&mut self, operation: &Operation, left: Value, right: Value) -> Result<Value, Limit> {
        // No operation on two integers of 31 bits overflows 64.
        let result = left.to_small().zip(right.to_small()).and_then(|(first, second)| match *operation {
            Operation::Less { is_strict } => Some(select_if_less(left, first, second, is_strict)),
            _ => Value::from_small(apply_operator(operation, first, second)),
        });
        match result {
            Some(value) => Ok(value),
            None => self.compute_large_arithmetic(operation, left, right),
        }
    }

    #[cold]
    fn compute_large_arithmetic(&mut self, operation: &Operation, left: Value, right: Value) -> Result<Value, Limit> {
        let (Some(first), Some(second)) = (self.values.get_integer(left), self.values.get_integer(right)) else {
            return Ok(Value::FAILED);
        };
        self.fuel += 4 + (1 + count_bits(&first) as u64 / 64) * (1 + count_bits(&second) as u64 / 64);
        self.check_fuel()?;
        match *operation {
            Operation::Less { is_strict } => Ok(select_if_less(left, first, second, is_strict)),
            _ => self.values.intern_integer(apply_operator::<Integer>(operation, first, second)),
        }
    }

    /// No value has a compromised host, so no long-term key in it is the attacker's before the leak.
    fn can_construct(&mut self, value: Value, includes_leak: bool) -> bool {
        if let Some(&result) = self.is_constructible.get(&(value, includes_leak)) {
            return result;
        }
        let Some((symbol, arguments)) = self.values.get_application(value) else { return value != Value::FAILED };
        let (signature, arguments) = (&self.program.signature, arguments.to_vec());
        let is_accessible = match signature.symbols[symbol].access {
            Access::Public => true,
            Access::Private => false,
            Access::LongTerm { .. } => includes_leak,
        };
        let result = (is_accessible && arguments.into_iter().all(|it| self.can_construct(it, includes_leak)))
            || signature.rules.iter().any(|rule| self.can_apply_rule(rule, rule.conclusion, value, includes_leak));
        self.is_constructible.insert((value, includes_leak), result);
        result
    }

    /// Whether `value` is an instance of `pattern` in which the attacker can construct the value of each variable.
    fn can_apply_rule(&mut self, rule: &Rule, pattern: TermId, value: Value, includes_leak: bool) -> bool {
        let (Head::Symbol(symbol), patterns) = rule.terms.view(pattern) else {
            return self.can_construct(value, includes_leak);
        };
        let Some((_, arguments)) = self.values.get_application(value).filter(|it| it.0 == symbol) else { return false };
        let mut arguments = arguments.to_vec();
        (0..=usize::from(self.program.signature.symbols[symbol].is_commutative)).any(|rotation| {
            arguments.rotate_left(rotation);
            patterns.iter().zip(&arguments).all(|(&pattern, &it)| self.can_apply_rule(rule, pattern, it, includes_leak))
        })
    }
}

fn select_if_less<T: Ord>(result: Value, left: T, right: T, is_strict: bool) -> Value {
    if left < right || (!is_strict && left == right) { result } else { Value::FAILED }
}

fn apply_operator<T: Add<Output = T> + Sub<Output = T> + Mul<Output = T>>(
    operator: &Operation,
    left: T,
    right: T,
) -> T {
    match operator {
        Operation::Add => left + right,
        Operation::Subtract => left - right,
        _ => left * right,
    }
}
