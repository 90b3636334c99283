//! Interned terms. Within one `Terms`, two terms are equal exactly when their ids are.
//!
//! The private and public key of a pair are each other's *inverse*, which is one bit of the id: the pattern `{|X|}K^-1`
//! is `{|X|}` under `K.inverse()`. If the text shows that `S` is no public key, then `pk(S)` is `S.inverse()`, and
//! otherwise it is an `Op::PublicKey`. `dh(x, P)` is stored as the unordered pair of `pk(x)` and `P`, so that its
//! equation is commutativity.

pub(crate) mod writer;

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

pub use crate::ids::RunId;
use crate::ids::{CellId, ConstructorId, DestructorId, GlobalId, IntegerId, ReadId, TagId, VarId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TermId(u32);

impl TermId {
    /// `s` for the public key `pk(s)`, and `pk(s)` for any other term `s`.
    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    pub fn invert_if(self, condition: bool) -> Self {
        Self(self.0 ^ u32::from(condition))
    }

    pub fn is_inverse(self) -> bool {
        self.0 & 1 == 1
    }

    /// This term without its inversion.
    pub fn strip_inverse(self) -> Self {
        Self(self.0 & !1)
    }

    /// A number below `Terms::len`, which a term shares with its inverse.
    pub fn index(self) -> usize {
        (self.0 >> 1) as usize
    }
}

/// The head of a term. The brackets show its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Op {
    /// A parameter or a binder.
    Variable(VarId, RunId),
    /// The name that a `new` generated in a run.
    Fresh(VarId, RunId),
    /// A constant, or `[arguments...]` of a `fun`.
    Global(GlobalId),
    /// `[first, rest]`
    Pair,
    /// `[fields...]`
    Tag(TagId),
    /// `[body, key]`, or `[body, key, associated data]`
    Encrypt,
    /// `[body, key]`: a ciphertext if `key` is a public key, and otherwise a signature.
    AsymmetricEncrypt,
    /// `[body]`
    Hash,
    /// `[body, key]`
    KeyedHash,
    /// `[share, share]` in no order. At least one is a public key.
    Dh,
    /// `[arguments...]`
    Kdf,
    /// `[operands...]`, as they are written. Its value may have any head, since equal summands cancel.
    Xor,
    /// `[term]`: `pk(term)`, where the value of `term` may be a public key. See `Protocol::intern_public_key`.
    PublicKey,
    /// `[arguments...]`
    Constructor(ConstructorId),
    /// `[arguments...]`: the result of the rule that matches them. If no rule does, the term fails.
    Destructor(DestructorId),
    /// An index into `Protocol::integers`.
    Integer(IntegerId),
    /// `[left, right]`. It fails unless both are integers. `-x` is `0 - x`.
    Arithmetic(Operator),
    /// `[arguments...]`: the value that the cell has when the first step with this term is executed.
    Read(CellId, ReadId),
    /// The time at which the first step with this term is executed.
    Now(ReadId),
    /// `[term]`: what `Terms::view` returns for an inverse. It is never stored.
    Inverse,
}

impl Op {
    /// Whether it is that of a ciphertext, a signature or a keyed hash, whose arguments start with a body and a key.
    pub fn is_keyed(self) -> bool {
        matches!(self, Self::Encrypt | Self::AsymmetricEncrypt | Self::KeyedHash)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
}

impl Operator {
    pub fn spelling(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
        }
    }
}

#[derive(Clone, Debug)]
struct Node {
    op: Op,
    /// `arguments[start]` is the term itself, for viewing its inverse, and its arguments follow.
    start: u32,
    arity: u32,
    depth: u32,
    is_ground: bool,
    has_destructor: bool,
    needs_evaluation: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Terms {
    nodes: Vec<Node>,
    arguments: Vec<TermId>,
    table: HashTable<TermId>,
}

impl Terms {
    pub fn with_capacity(term_count: usize) -> Self {
        let (nodes, arguments) = (Vec::with_capacity(term_count), Vec::with_capacity(3 * term_count));
        Self { nodes, arguments, table: HashTable::with_capacity(term_count) }
    }

    /// The term with the head `op` and `arguments`. The caller compares its depth with the limit.
    pub fn intern(&mut self, op: Op, arguments: &[TermId]) -> TermId {
        match (op, arguments) {
            (Op::Inverse, &[term]) => return term.inverse(),
            (Op::Dh, &[left, right]) if left > right => return self.intern(op, &[right, left]),
            _ => {}
        }
        let hash = FxBuildHasher.hash_one((op, arguments));
        if let Some(&existing) =
            self.table.find(hash, |&term| self.get_op(term) == op && self.get_arguments(term).iter().eq(arguments))
        {
            return existing;
        }
        let term = TermId((self.nodes.len() as u32) << 1);
        self.nodes.push(Node {
            op,
            start: self.arguments.len() as u32,
            arity: arguments.len() as u32,
            depth: 1 + arguments.iter().map(|&argument| self.get_depth(argument)).max().unwrap_or(0),
            is_ground: !matches!(op, Op::Variable(..) | Op::Fresh(..) | Op::Read(..) | Op::Now(_))
                && arguments.iter().all(|&a| self.is_ground(a)),
            has_destructor: matches!(op, Op::Destructor(_)) || arguments.iter().any(|&a| self.has_destructor(a)),
            needs_evaluation: matches!(op, Op::Destructor(_) | Op::Arithmetic(_) | Op::Read(..) | Op::Now(_))
                || arguments.iter().any(|&a| self.needs_evaluation(a)),
        });
        self.arguments.push(term);
        self.arguments.extend_from_slice(arguments);
        let mut table = std::mem::take(&mut self.table);
        table.insert_unique(hash, term, |&term| FxBuildHasher.hash_one(self.view(term)));
        self.table = table;
        term
    }

    /// Empties the table and keeps its memory.
    pub fn clear(&mut self) {
        self.nodes.clear();
        self.arguments.clear();
        self.table.clear();
    }

    /// `(a, b, c)` as `(a, (b, c))`, and a single field as itself.
    pub fn intern_tuple(&mut self, fields: &[TermId]) -> TermId {
        let (&last, before) = fields.split_last().expect("a tuple has a field");
        before.iter().rev().fold(last, |rest, &first| self.intern(Op::Pair, &[first, rest]))
    }

    pub fn intern_dh(&mut self, secret: TermId, share: TermId) -> TermId {
        self.intern(Op::Dh, &[secret.inverse(), share])
    }

    #[inline]
    pub fn view(&self, term: TermId) -> (Op, &[TermId]) {
        let node = &self.nodes[term.index()];
        let start = node.start as usize;
        if term.is_inverse() {
            (Op::Inverse, &self.arguments[start..=start])
        } else {
            (node.op, &self.arguments[start + 1..=start + node.arity as usize])
        }
    }

    #[inline]
    pub fn get_op(&self, term: TermId) -> Op {
        if term.is_inverse() { Op::Inverse } else { self.nodes[term.index()].op }
    }

    #[inline]
    pub fn get_arguments(&self, term: TermId) -> &[TermId] {
        self.view(term).1
    }

    /// The fields of a tuple, or else the term alone.
    pub fn iter_fields(&self, term: TermId) -> impl Iterator<Item = TermId> {
        let mut rest = Some(term);
        std::iter::from_fn(move || match self.view(rest?) {
            (Op::Pair, &[first, others]) => rest.replace(others).and(Some(first)),
            _ => rest.take(),
        })
    }

    /// The innermost argument of the hashes around `term`, or else `term`.
    pub fn strip_hashes(&self, mut term: TermId) -> TermId {
        while let (Op::Hash, &[body]) = self.view(term) {
            term = body;
        }
        term
    }

    pub fn get_depth(&self, term: TermId) -> u32 {
        self.nodes[term.index()].depth
    }

    /// Whether `term` contains no variable and no fresh name.
    pub fn is_ground(&self, term: TermId) -> bool {
        self.nodes[term.index()].is_ground
    }

    /// Whether `term` contains an `Op::Destructor`, and so can fail.
    pub fn has_destructor(&self, term: TermId) -> bool {
        self.nodes[term.index()].has_destructor
    }

    /// Whether `term` contains a destructor, arithmetic, a read or the time.
    pub fn needs_evaluation(&self, term: TermId) -> bool {
        self.nodes[term.index()].needs_evaluation
    }

    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every term that is no inverse, each after its arguments.
    pub fn iter(&self) -> impl Iterator<Item = TermId> + use<> {
        (0..self.nodes.len() as u32).map(|index| TermId(index << 1))
    }

    /// Visits `term` and its subterms in preorder, without their inversions. `enter` returns whether to descend, and must
    /// return false for a term that it has visited, since the expansion of a term can be exponentially large.
    pub fn visit_subterms(&self, term: TermId, enter: &mut impl FnMut(TermId) -> bool) {
        if enter(term.strip_inverse()) {
            self.get_arguments(term.strip_inverse()).iter().for_each(|&argument| self.visit_subterms(argument, enter));
        }
    }
}
