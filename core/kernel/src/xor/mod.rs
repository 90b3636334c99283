//! The rules about exclusive-or.
//!
//! No term of a system is a sum: an `Xor` binds a variable, and adds a linear equation over GF(2). So unification stays
//! syntactic, and `equations` combines it with those equations (Baader and Schulz, 1996). `deduction` treats the
//! attacker's knowledge as a vector space (Chevalier, Küsters, Rusinowitch and Turuani, LICS 2003).

mod deduction;
mod equations;
#[cfg(test)]
mod tests;

use crate::certificate::{Choice, Frame, Value, XorRule};
use crate::flow::OperandId;
use crate::rules::{Cases, require};
use crate::system::{System, Vertex};
use crate::unify::Halt;

/// `value` is an exclusive-or of generators that precede `before`.
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    pub value: Value,
    pub before: Vertex,
    /// The index of a sum that has one more generator, and agrees with this one in all later generators.
    parent: Option<usize>,
    /// When the attacker gets that generator, unless it is a tuple.
    generator: Option<Vertex>,
    /// Whether it is a component of a deduction, or that is its first ancestor.
    is_from_deduction: bool,
}

impl Sum {
    /// Whether it is a smaller number than a component of a deduction with the same `before`.
    pub fn is_below_deduction(self) -> bool {
        self.is_from_deduction && self.parent.is_some()
    }
}

/// The result of a run's `Xor` is, or is part of, a generator of the sum at index `sum`.
#[derive(Clone, Copy)]
struct Mask {
    sum: usize,
    frame: Frame,
    operand: OperandId,
    /// Whether the result is that generator.
    is_last: bool,
}

#[derive(Default)]
pub(crate) struct XorFacts {
    /// The exclusive-or of each is the unit. Those of the executed steps are not listed.
    equations: Vec<Vec<Value>>,
    pub sums: Vec<Sum>,
    masks: Vec<Mask>,
    /// The attacker does not know each value before its step.
    pub unknown_operands: Vec<(Value, Vertex)>,
}

impl XorFacts {
    pub fn save(&self) -> [usize; 4] {
        [self.equations.len(), self.sums.len(), self.masks.len(), self.unknown_operands.len()]
    }

    pub fn restore(&mut self, [equation_count, sum_count, mask_count, operand_count]: [usize; 4]) {
        self.equations.truncate(equation_count);
        self.sums.truncate(sum_count);
        self.masks.truncate(mask_count);
        self.unknown_operands.truncate(operand_count);
    }
}

impl System<'_> {
    pub(crate) fn list_xor_cases(&mut self, rule: &XorRule) -> Result<Cases, Halt> {
        require(self.protocol.signature.xor.is_some())?;
        match *rule {
            XorRule::Equate(left, right) => self.require_unit(&[left, right]).and(Ok(Cases::from([Choice::Only]))),
            XorRule::Cancel(ref sums) => self.list_cancellations(sums),
            XorRule::Generator { sum, summand, ref others } => self.list_generators(sum, summand, others),
            XorRule::Transfer(mask) | XorRule::LastTransfer(mask) => self.list_transfers(mask),
            XorRule::Add { ref sums, latest_count } => self.list_latest_sums(sums, latest_count),
            XorRule::Repeated(value) => require(self.is_repeated(value)).and(Ok(Cases::new())),
        }
    }

    /// Adds the constraints of `case`, which is one of `list_xor_cases(rule)`.
    pub(crate) fn assume_xor_case(&mut self, rule: &XorRule, case: Choice) -> Result<(), Halt> {
        match (rule, case) {
            (&XorRule::Equate(left, right), _) | (&XorRule::Generator { summand: left, .. }, Choice::Equal(right)) => {
                self.unify(left, right)
            }
            (XorRule::Cancel(sums), Choice::Pair(left, right)) => {
                let summands = sums.concat();
                self.unify(summands[left as usize], summands[right as usize])
            }
            (&XorRule::Generator { sum, summand, .. }, _) => self.assume_generator(sum, summand, case),
            (&XorRule::Transfer(mask), _) => self.assume_transfer(self.xor.masks[mask], case, false),
            (&XorRule::LastTransfer(mask), _) => self.assume_transfer(self.xor.masks[mask], case, true),
            (XorRule::Add { sums, .. }, Choice::Latest(latest)) => self.assume_latest_sum(sums, latest),
            _ => Err(Halt::Invalid),
        }
    }
}
