//! An index of terms by their first two levels, so that a look-up does not scan the terms of unrelated roles.

use cryptyc_ir::{Head, Signature, SymbolId, TermId, Terms};
use oxc_index::{Idx, IndexVec};
use smallvec::SmallVec;

const WILDCARD: u64 = 0;

/// The head of a term and those of its first two arguments. Terms that unify have keys that differ only in wildcards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct IndexKey([u64; 3]);

fn encode_head(head: Head) -> u64 {
    match head {
        Head::Variable(..) | Head::Atom(_) => WILDCARD,
        Head::Symbol(symbol) => 1 << 32 | u64::from(symbol.raw()),
        Head::Name(name, _) => 2 << 32 | u64::from(name.raw()),
    }
}

impl IndexKey {
    pub fn new(signature: &Signature, head: Head, argument_heads: impl Iterator<Item = Head>) -> Self {
        let mut key = [encode_head(head), WILDCARD, WILDCARD];
        if !matches!(head, Head::Symbol(symbol) if signature.symbols[symbol].is_commutative) {
            key[1..].iter_mut().zip(argument_heads).for_each(|(code, head)| *code = encode_head(head));
        }
        Self(key)
    }

    pub fn from_term(signature: &Signature, terms: &Terms, term: TermId) -> Self {
        let (head, arguments) = terms.view(term);
        Self::new(signature, head, arguments.iter().map(|&argument| terms.get_head(argument)))
    }
}

#[derive(Clone, Debug)]
pub struct HeadIndex<T>(Vec<(IndexKey, T)>);

impl<T: Idx> HeadIndex<T> {
    /// An index of the `items` that have a key.
    pub fn new<Item>(items: &IndexVec<T, Item>, get_key: impl Fn(&Item) -> Option<IndexKey>) -> Self {
        let mut entries: Vec<_> = items.iter_enumerated().filter_map(|(id, item)| Some((get_key(item)?, id))).collect();
        entries.sort_unstable();
        Self(entries)
    }

    pub fn has_symbol(&self, symbol: SymbolId) -> bool {
        !select_range(&self.0, 0, encode_head(Head::Symbol(symbol))).is_empty()
    }

    /// In ascending order, every item whose term may unify with the term of `key`, which is no variable.
    pub fn find(&self, IndexKey(key): IndexKey) -> SmallVec<T, 8> {
        let mut found = SmallVec::new();
        collect_matches(select_range(&self.0, 0, key[0]), &key, 1, &mut found);
        found.sort_unstable();
        found
    }
}

fn collect_matches<T: Copy>(entries: &[(IndexKey, T)], key: &[u64; 3], level: usize, found: &mut SmallVec<T, 8>) {
    if entries.len() > 8 && level < 3 && key[level] != WILDCARD {
        for code in [WILDCARD, key[level]] {
            collect_matches(select_range(entries, level, code), key, level + 1, found);
        }
        return;
    }
    let is_compatible = |(&left, &right): (&u64, &u64)| left == right || left == WILDCARD || right == WILDCARD;
    found.extend(entries.iter().filter(|entry| entry.0.0.iter().zip(key).all(is_compatible)).map(|entry| entry.1));
}

/// The entries with `code` at `level`, among entries that agree on the levels before it.
fn select_range<T>(entries: &[(IndexKey, T)], level: usize, code: u64) -> &[(IndexKey, T)] {
    let entries = &entries[entries.partition_point(|entry| entry.0.0[level] < code)..];
    &entries[..entries.partition_point(|entry| entry.0.0[level] == code)]
}
