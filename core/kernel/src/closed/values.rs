//! Interned ground terms. Two values of one table are equal exactly if their terms are, modulo the equations.

use std::hash::BuildHasher;

use cryptyc_ir::{Integer, SymbolId, cancel_pairs};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{Limit, Limits};

/// An even number is twice an integer of 31 bits. An odd number is twice an index into `Values`, plus 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(super) u32);

impl Value {
    /// No term: that of a failed register, or of a location that a state does not have.
    pub const FAILED: Self = Self(u32::MAX);
    pub(super) const ZERO: Self = Self(0);

    #[inline]
    pub(super) fn from_small(integer: i64) -> Option<Self> {
        i32::try_from(integer.checked_mul(2)?).ok().map(|doubled| Self(doubled.cast_unsigned()))
    }

    /// Its index in `Values`, if it is not an integer of 31 bits.
    #[inline]
    pub(super) fn get_index(self) -> usize {
        self.0 as usize / 2
    }

    #[inline]
    pub(super) fn to_small(self) -> Option<i64> {
        self.0.is_multiple_of(2).then(|| i64::from(self.0.cast_signed() / 2))
    }
}

#[derive(Clone, Debug)]
pub enum Node {
    /// It does not fit in 31 bits.
    Integer(Integer),
    Application {
        symbol: SymbolId,
        arguments: Box<[Value]>,
        depth: u32,
    },
}

#[derive(Clone, Debug)]
pub struct Values {
    nodes: Vec<Node>,
    index: HashTable<u32>,
    limits: Limits,
    pub(super) bytes: usize,
}

impl Values {
    pub(super) fn new(limits: Limits) -> Self {
        Self { nodes: vec![], index: HashTable::new(), limits, bytes: 0 }
    }

    #[inline]
    fn get_node(&self, value: Value) -> Option<&Node> {
        self.nodes.get(value.get_index()).filter(|_| value.to_small().is_none())
    }

    pub fn get_integer(&self, value: Value) -> Option<Integer> {
        match self.get_node(value) {
            Some(Node::Integer(integer)) => Some(integer.clone()),
            _ => value.to_small().map(Integer::from),
        }
    }

    #[inline]
    pub fn get_application(&self, value: Value) -> Option<(SymbolId, &[Value])> {
        match self.get_node(value)? {
            Node::Application { symbol, arguments, .. } => Some((*symbol, arguments)),
            Node::Integer(_) => None,
        }
    }

    /// Whether `value`, which is an application, is one of `symbol`.
    #[inline]
    pub(super) fn has_head(&self, value: Value, symbol: SymbolId) -> bool {
        matches!(self.nodes[value.get_index()], Node::Application { symbol: head, .. } if head == symbol)
    }

    pub(super) fn intern_integer(&mut self, integer: Integer) -> Result<Value, Limit> {
        if let Some(value) = i64::try_from(&integer).ok().and_then(Value::from_small) {
            return Ok(value);
        }
        let (hash, bits) = (FxBuildHasher.hash_one(&integer), count_bits(&integer));
        if bits > self.limits.integer_bits {
            return Err(Limit::IntegerBits);
        }
        let known = self.find_node(hash, |node| matches!(node, Node::Integer(other) if *other == integer));
        known.map_or_else(|| self.add_node(Node::Integer(integer), bits / 8), Ok)
    }

    #[inline]
    pub(super) fn intern_application(&mut self, symbol: SymbolId, arguments: &[Value]) -> Result<Value, Limit> {
        let is_equal = |node: &Node| {
            matches!(node, Node::Application { symbol: head, arguments: others, .. }
                if *head == symbol && others.iter().eq(arguments))
        };
        if let Some(value) = self.find_node(FxBuildHasher.hash_one((symbol, arguments)), is_equal) {
            return Ok(value);
        }
        let get_depth = |&argument: &Value| match self.get_node(argument) {
            Some(Node::Application { depth, .. }) => *depth,
            _ => 1,
        };
        let depth = 1 + arguments.iter().map(get_depth).max().unwrap_or(0);
        if depth > self.limits.term_depth {
            return Err(Limit::TermDepth);
        }
        self.add_node(Node::Application { symbol, arguments: arguments.into(), depth }, 4 * arguments.len())
    }

    /// The normal form of the exclusive-or of `operands`.
    #[cold]
    pub(super) fn intern_sum(&mut self, xor: SymbolId, operands: &[Value]) -> Result<Value, Limit> {
        let mut summands = vec![];
        for operand in operands {
            summands.extend(
                self.get_application(*operand)
                    .filter(|it| it.0 == xor)
                    .map_or(std::slice::from_ref(operand), |it| it.1),
            );
        }
        cancel_pairs(&mut summands);
        if let [only] = summands[..] { Ok(only) } else { self.intern_application(xor, &summands) }
    }

    #[inline]
    fn find_node(&self, hash: u64, is_equal: impl Fn(&Node) -> bool) -> Option<Value> {
        self.index.find(hash, |&index| is_equal(&self.nodes[index as usize])).map(|index| Value(2 * index + 1))
    }

    fn add_node(&mut self, node: Node, heap_bytes: usize) -> Result<Value, Limit> {
        // A constant, and not `size_of`, so that every machine stops at the same point.
        self.bytes += 56 + heap_bytes;
        if self.bytes > self.limits.bytes {
            return Err(Limit::Bytes);
        }
        let index = self.nodes.len() as u32;
        self.nodes.push(node);
        let hash_node = |&index: &u32| match &self.nodes[index as usize] {
            Node::Integer(integer) => FxBuildHasher.hash_one(integer),
            Node::Application { symbol, arguments, .. } => FxBuildHasher.hash_one((*symbol, &arguments[..])),
        };
        self.index.insert_unique(hash_node(&index), index, hash_node);
        Ok(Value(2 * index + 1))
    }
}

/// The bits of the absolute value of `integer`.
pub(super) fn count_bits(integer: &Integer) -> usize {
    let words = integer.as_sign_words().1;
    words.last().map_or(0, |last| 8 * size_of_val(words) - last.leading_zeros() as usize)
}
