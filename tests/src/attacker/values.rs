//! Ground values, hash-consed in a table of their own.

use std::collections::BTreeSet;

use cryptyc_core::model::{IntegerId, Protocol, VarId};
use cryptyc_core::terms::{Op, RunId, TermId, Terms};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// A term of `Values::terms`. It is never an inverse: `pk(s)` is an `Op::PublicKey`.
pub(super) type Value = TermId;
pub(super) type Arguments = SmallVec<Value, 4>;
/// An `xor` of values that are no `xor`. The sum of two is their symmetric difference.
pub(super) type Summands = BTreeSet<Value>;

/// The attacker's atoms are variables, whose `RunId` is one of these classes.
const HONEST_HOST: RunId = RunId::from_raw_unchecked(0);
const COMPROMISED_HOST: RunId = RunId::from_raw_unchecked(1);
const ATTACKER_NAME: RunId = RunId::from_raw_unchecked(2);

#[derive(Default)]
pub(super) struct Values {
    pub terms: Terms,
    /// By `IntegerId`, in the order in which the execution first used them.
    pub integers: Vec<i128>,
    integer_ids: FxHashMap<i128, IntegerId>,
    /// Whether an integer was outside `i128`, which invalidates the execution.
    pub has_overflowed: bool,
}

impl Values {
    fn add_atom(&mut self, number: usize, class: RunId) -> Value {
        self.terms.intern(Op::Variable(VarId::new(number), class), &[])
    }

    pub fn add_honest_host(&mut self, number: usize) -> Value {
        self.add_atom(number, HONEST_HOST)
    }

    pub fn add_compromised_host(&mut self) -> Value {
        self.add_atom(0, COMPROMISED_HOST)
    }

    pub fn add_attacker_name(&mut self, number: usize) -> Value {
        self.add_atom(number, ATTACKER_NAME)
    }

    pub fn add_constant_hosts(&mut self, model: &Protocol) -> Vec<Value> {
        let hosts = model.globals.indices().map(Op::Global).filter(|&op| model.is_host(op));
        hosts.map(|op| self.terms.intern(op, &[])).collect()
    }

    pub fn add_fresh_name(&mut self, name: VarId) -> Value {
        self.terms.intern(Op::Fresh(name, RunId::new(self.terms.len())), &[])
    }

    /// `integer` is `None` after an overflow.
    pub fn add_integer(&mut self, integer: Option<i128>) -> Option<Value> {
        self.has_overflowed |= integer.is_none();
        let integer = integer?;
        let id = *self.integer_ids.entry(integer).or_insert_with(|| {
            self.integers.push(integer);
            IntegerId::new(self.integers.len() - 1)
        });
        Some(self.terms.intern(Op::Integer(id), &[]))
    }

    /// The normal form of the function `op` at `arguments`.
    pub fn apply_function(&mut self, model: &Protocol, op: Op, mut arguments: Arguments) -> Value {
        if op == Op::Xor {
            let mut summands = Summands::new();
            arguments.iter().for_each(|&argument| summands = &summands ^ &self.list_summands(argument));
            return match Vec::from_iter(summands)[..] {
                [only] => only,
                ref summands => self.terms.intern(op, summands),
            };
        }
        if op == Op::Dh
            && let Some(identity) = model.identity_share.map(|share| model.terms.get_op(share))
            && let Some(&share) = arguments.iter().find(|&&share| self.terms.get_op(share) == identity)
        {
            return share;
        }
        if model.is_commutative(op) {
            arguments.sort_unstable();
        }
        self.terms.intern(op, &arguments)
    }

    pub fn list_summands(&self, value: Value) -> Summands {
        if let (Op::Xor, summands) = self.terms.view(value) {
            summands.iter().copied().collect()
        } else {
            [value].into()
        }
    }

    pub fn copy_arguments(&self, value: Value) -> Arguments {
        self.terms.get_arguments(value).iter().copied().collect()
    }

    pub fn get_integer(&self, value: Value) -> Option<i128> {
        if let Op::Integer(id) = self.terms.get_op(value) { Some(self.integers[id.index()]) } else { None }
    }

    /// The `s` of a `value` that is `pk(s)`.
    pub fn get_private_key(&self, value: Value) -> Option<Value> {
        if let (Op::PublicKey, &[key]) = self.terms.view(value) { Some(key) } else { None }
    }

    pub fn is_host(&self, model: &Protocol, value: Value) -> bool {
        match self.terms.get_op(value) {
            Op::Variable(_, class) => class != ATTACKER_NAME,
            op => model.is_host(op),
        }
    }

    pub fn is_compromised(&self, value: Value) -> bool {
        matches!(self.terms.get_op(value), Op::Variable(_, class) if class == COMPROMISED_HOST)
    }

    pub fn is_tuple(&self, value: Value) -> bool {
        matches!(self.terms.get_op(value), Op::Pair | Op::Tag(_))
    }
}
