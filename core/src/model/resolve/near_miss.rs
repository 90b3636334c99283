//! Finds the near misses of a name with a deletion-neighbourhood index.
//!
//! Two names that are one insertion, deletion, substitution or transposition apart become equal when at most one
//! character is deleted from each. For example, `amount` and `amuont` both give `amunt`. The index holds a polynomial
//! hash of each name and of each of its deletions, so a query compares only the names that share such a hash.

use crate::diagnostic::{MIN_NEAR_MISS_LENGTH, is_near_miss};
use crate::syntax::{Symbol, SymbolTable};

const HASH_BASE: u32 = 0x0100_0193;

/// The maximum number of names that one query compares, which keeps the total time linear.
const MAX_CANDIDATES: usize = 1_000;

/// A query scans a table with at most this many names, which is quicker than building the index.
const MAX_SCANNED_NAMES: usize = 200;

pub(super) struct NearMissIndex {
    /// Sorted by hash. It is empty for a table that is scanned.
    entries: Vec<(u32, Symbol)>,
}

impl NearMissIndex {
    pub fn new(symbols: &SymbolTable) -> Self {
        let mut entries = vec![];
        if symbols.iter().len() > MAX_SCANNED_NAMES {
            let names = symbols.iter().filter(|(_, name)| name.len() >= MIN_NEAR_MISS_LENGTH);
            names.for_each(|(symbol, name)| iter_deletion_hashes(name).for_each(|hash| entries.push((hash, symbol))));
            entries.sort_unstable_by_key(|entry| entry.0);
        }
        Self { entries }
    }

    /// Returns a superset of the near misses of `name` in `symbols`, in order of first occurrence.
    pub fn find_candidates(&self, symbols: &SymbolTable, name: &str) -> Vec<Symbol> {
        if symbols.iter().len() <= MAX_SCANNED_NAMES {
            // In a name of five characters, one edit leaves the first character or the last unchanged.
            let get_ends = |name: &str| (name.bytes().next(), name.bytes().next_back());
            let (first, last) = get_ends(name);
            let is_candidate = |other: &str| {
                other.len() >= MIN_NEAR_MISS_LENGTH
                    && (get_ends(other).0 == first || get_ends(other).1 == last)
                    && other != name
                    && is_near_miss(name, other)
            };
            return symbols.iter().filter(|(_, other)| is_candidate(other)).map(|(symbol, _)| symbol).collect();
        }
        let candidates = iter_deletion_hashes(name).flat_map(|hash| {
            let start = self.entries.partition_point(|entry| entry.0 < hash);
            self.entries[start..].iter().take_while(move |entry| entry.0 == hash).map(|entry| entry.1)
        });
        let mut candidates: Vec<_> = candidates.take(MAX_CANDIDATES).collect();
        candidates.sort_unstable();
        candidates.dedup();

        candidates
    }
}

/// Iterates over the hash of `name` and of each distinct single-character deletion, in constant time each.
fn iter_deletion_hashes(name: &str) -> impl Iterator<Item = u32> {
    let append = |hash: u32, c: char| hash.wrapping_mul(HASH_BASE).wrapping_add(c as u32);
    // The first character has weight 1, so the hash of a name is `first + HASH_BASE * hash(rest)`.
    let mut rest = name.chars();
    let first = rest.next().unwrap_or_default();
    let first_deletion = rest.rev().fold(0, append);
    let full_hash = append(first_deletion, first);
    // Deleting the next character instead puts the previous one back in its position.
    let (mut hash, mut weight) = (first_deletion, 1u32);
    let other_deletions = name.chars().zip(name.chars().skip(1)).filter_map(move |(restored, deleted)| {
        hash = hash.wrapping_add((restored as u32).wrapping_sub(deleted as u32).wrapping_mul(weight));
        weight = weight.wrapping_mul(HASH_BASE);
        (restored != deleted).then_some(hash)
    });
    [full_hash, first_deletion].into_iter().chain(other_deletions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_agrees_with_a_linear_scan() {
        [MAX_SCANNED_NAMES, 2 * MAX_SCANNED_NAMES].into_iter().for_each(compare_with_linear_scan);
    }

    fn compare_with_linear_scan(name_count: usize) {
        let (mut rng, mut symbols) = (fastrand::Rng::with_seed(1), SymbolTable::default());
        while symbols.iter().len() < name_count {
            symbols.intern(&(0..rng.usize(4..8)).map(|_| ['a', 's', 'é'][rng.usize(..3)]).collect::<String>());
        }
        let (index, mut match_count) = (NearMissIndex::new(&symbols), 0);
        for (_, name) in symbols.iter() {
            let expected = symbols.iter().filter(|(_, other)| is_near_miss(name, other)).map(|(symbol, _)| symbol);
            let mut actual = index.find_candidates(&symbols, name);
            actual.retain(|&symbol| is_near_miss(name, &symbols[symbol]));
            assert_eq!(actual, expected.collect::<Vec<_>>(), "{name}");
            match_count += actual.len();
        }
        assert!(match_count > name_count / 2);
    }
}
