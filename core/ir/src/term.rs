//! Hash-consed terms. Within one table, two terms are equal modulo the equations exactly if their ids are equal.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use oxc_index::IndexVec;
use rustc_hash::FxBuildHasher;

use crate::{Signature, Sort, SymbolId, TermId, VariableId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Head {
    Symbol(SymbolId),
    /// The number distinguishes variables with the same id, such as the copies in a [`Case`](crate::Case).
    Variable(VariableId, u32),
    /// A fresh name. In a trace the number is the run that generated it, and in a role it is 0.
    Name(VariableId, u32),
    /// In a trace, a host or a name that the attacker chose, or an integer. Its sort says which.
    Atom(u32),
}

#[derive(Clone, Copy, Debug)]
struct Node {
    head: Head,
    sort: Sort,
    first_argument: u32,
    arity: u32,
    depth: u32,
}

/// A table of terms, in which each term follows its arguments.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    nodes: IndexVec<TermId, Node>,
    arguments: Vec<TermId>,
    index: HashTable<TermId>,
}

impl Terms {
    pub fn with_capacity(term_count: usize) -> Self {
        let (nodes, arguments) = (IndexVec::with_capacity(term_count), Vec::with_capacity(2 * term_count));
        Self { nodes, arguments, index: HashTable::with_capacity(term_count) }
    }

    pub fn apply(&mut self, signature: &Signature, symbol: SymbolId, arguments: &[TermId]) -> TermId {
        let (head, declaration) = (Head::Symbol(symbol), &signature.symbols[symbol]);
        match *arguments {
            _ if declaration.sort == Sort::SUM => self.add_sum(head, arguments),
            [left, right] if declaration.is_commutative && left > right => {
                self.intern(head, declaration.sort, &[right, left])
            }
            _ => self.intern(head, declaration.sort, arguments),
        }
    }

    /// The normal form of the exclusive-or of `operands`.
    #[cold]
    fn add_sum(&mut self, head: Head, operands: &[TermId]) -> TermId {
        let mut summands: Vec<_> = operands.iter().flat_map(|operand| self.get_summands(operand)).copied().collect();
        cancel_pairs(&mut summands);
        if let [only] = summands[..] { only } else { self.intern(head, Sort::SUM, &summands) }
    }

    /// The arguments of a sum, or else `term` alone.
    pub fn get_summands<'a>(&'a self, term: &'a TermId) -> &'a [TermId] {
        if self.is_sum(*term) { self.get_arguments(*term) } else { std::slice::from_ref(term) }
    }

    pub fn is_sum(&self, term: TermId) -> bool {
        self.get_sort(term) == Sort::SUM && !self.is_variable(term)
    }

    pub fn add_variable(&mut self, variable: VariableId, instance: u32, sort: Sort) -> TermId {
        self.intern(Head::Variable(variable, instance), sort, &[])
    }

    /// A variable that differs from every other term of the table.
    pub fn add_fresh_variable(&mut self, sort: Sort) -> TermId {
        self.add_variable(VariableId::ANONYMOUS, self.len() as u32, sort)
    }

    pub fn add_name(&mut self, name: VariableId, instance: u32) -> TermId {
        self.intern(Head::Name(name, instance), Sort::NAME, &[])
    }

    pub fn add_atom(&mut self, number: u32, class: Sort) -> TermId {
        self.intern(Head::Atom(number), class, &[])
    }

    fn intern(&mut self, head: Head, sort: Sort, arguments: &[TermId]) -> TermId {
        let hash = FxBuildHasher.hash_one((head, arguments));
        let is_equal = |&term: &TermId| {
            self.get_head(term) == head && self.get_arguments(term).iter().eq(arguments) && self.get_sort(term) == sort
        };
        if let Some(&term) = self.index.find(hash, is_equal) {
            return term;
        }
        let depth = 1 + arguments.iter().map(|&argument| self.get_depth(argument)).max().unwrap_or(0);
        let (first_argument, arity) = (self.arguments.len() as u32, arguments.len() as u32);
        let term = self.nodes.push(Node { head, sort, first_argument, arity, depth });
        self.arguments.extend_from_slice(arguments);
        let mut index = std::mem::take(&mut self.index);
        index.insert_unique(hash, term, |&term| FxBuildHasher.hash_one(self.view(term)));
        self.index = index;
        term
    }

    /// The head and the arguments of `term`.
    #[inline]
    pub fn view(&self, term: TermId) -> (Head, &[TermId]) {
        (self.get_head(term), self.get_arguments(term))
    }

    #[inline]
    pub fn get_head(&self, term: TermId) -> Head {
        self.nodes[term].head
    }

    #[inline]
    pub fn get_arguments(&self, term: TermId) -> &[TermId] {
        let node = &self.nodes[term];
        &self.arguments[node.first_argument as usize..][..node.arity as usize]
    }

    /// The range of a variable, or the class of any other term.
    #[inline]
    pub fn get_sort(&self, term: TermId) -> Sort {
        self.nodes[term].sort
    }

    pub fn get_depth(&self, term: TermId) -> u32 {
        self.nodes[term].depth
    }

    #[inline]
    pub fn is_variable(&self, term: TermId) -> bool {
        matches!(self.get_head(term), Head::Variable(..))
    }

    /// Whether `term` is an application of a symbol of the class [`Sort::TUPLE`].
    #[inline]
    pub fn is_tuple(&self, term: TermId) -> bool {
        self.get_sort(term) == Sort::TUPLE && !self.is_variable(term)
    }

    pub fn contains(&self, term: TermId) -> bool {
        term.index() < self.len()
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// Every term, each after its arguments.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = TermId> + use<> {
        (0..self.len()).map(TermId::new)
    }
}

/// Sorts `items`, and keeps one of each that occurs an odd number of times. This is addition of vectors over GF(2).
pub fn cancel_pairs<T: Copy + Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    let mut length = 0;
    for index in 0..items.len() {
        if length > 0 && items[length - 1] == items[index] {
            length -= 1;
        } else {
            items[length] = items[index];
            length += 1;
        }
    }
    items.truncate(length);
}

/// Tables are equal if they list the same terms in the same order.
impl PartialEq for Terms {
    fn eq(&self, other: &Self) -> bool {
        let is_equal = |term| self.view(term) == other.view(term) && self.get_sort(term) == other.get_sort(term);
        self.len() == other.len() && self.iter().all(is_equal)
    }
}
