//! The set of the states that an exploration has reached.

use super::{Limit, State, Store, Value};

/// The hash of a state, so that growing the table reads no state, and its number.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Bucket {
    hash: u32,
    id: u32,
}

const VACANT: Bucket = Bucket { hash: 0, id: u32::MAX };

/// The states are numbered in the order of their insertion. Each entry of a state is stored as two numbers in LEB128:
/// the difference between its location and the previous one, and its value.
pub(super) struct StateSet {
    bytes: Vec<u8>,
    /// The offset of each state in `bytes`, and the end of the last.
    offsets: Vec<u32>,
    /// A hash table with linear probing, so that a search touches one cache line. Its length is a power of two, and at
    /// least a quarter of it is vacant.
    buckets: Vec<Bucket>,
    buffer: State,
}

impl StateSet {
    pub fn new() -> Self {
        Self { bytes: vec![], offsets: vec![0], buckets: vec![VACANT; 16], buffer: vec![] }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn count_bytes(&self) -> usize {
        self.bytes.len()
    }

    /// Returns the number of the state in `store`. It is an error if that is new and the set has `max_count` states.
    pub fn insert_state(&mut self, store: &Store, max_count: usize) -> Result<u32, Limit> {
        let (hash, count) = (store.get_hash(), self.len());
        let index = find_bucket(&self.buckets, hash, |id| store.has_state(self.iter_entries(id)));
        if self.buckets[index] != VACANT {
            return Ok(self.buckets[index].id);
        }
        if count == max_count {
            return Err(Limit::States);
        }
        self.buckets[index] = Bucket { hash, id: count as u32 };
        if 4 * (count + 1) > 3 * self.buckets.len() {
            self.grow_table();
        }
        store.copy_state_into(&mut self.buffer);
        let mut previous = 0;
        for &(location, value) in &self.buffer {
            encode_number(&mut self.bytes, location.0 - std::mem::replace(&mut previous, location.0));
            encode_number(&mut self.bytes, value.0);
        }
        self.offsets.push(self.bytes.len() as u32);
        Ok(count as u32)
    }

    fn grow_table(&mut self) {
        let mut buckets = vec![VACANT; 2 * self.buckets.len()];
        for &bucket in self.buckets.iter().filter(|&&bucket| bucket != VACANT) {
            let index = find_bucket(&buckets, bucket.hash, |_| false);
            buckets[index] = bucket;
        }
        self.buckets = buckets;
    }

    /// Frees the memory that only `insert_state` needs, which must not be called afterwards.
    pub fn drop_index(&mut self) {
        self.buckets = vec![];
    }

    #[inline]
    pub fn iter_entries(&self, id: u32) -> impl Iterator<Item = (Value, Value)> {
        let range = self.offsets[id as usize] as usize..self.offsets[id as usize + 1] as usize;
        let (mut bytes, mut location) = (self.bytes[range].iter(), 0);
        std::iter::from_fn(move || {
            location += decode_number(&mut bytes)?;
            Some((Value(location), Value(decode_number(&mut bytes)?)))
        })
    }
}

/// The index of the bucket with `hash` whose state `is_equal`, or else of the vacant bucket that ends the search.
#[inline]
fn find_bucket(buckets: &[Bucket], hash: u32, is_equal: impl Fn(u32) -> bool) -> usize {
    let mask = buckets.len() - 1;
    let mut index = hash as usize & mask;
    while buckets[index] != VACANT && !(buckets[index].hash == hash && is_equal(buckets[index].id)) {
        index = (index + 1) & mask;
    }
    index
}

#[inline]
fn encode_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

#[inline]
fn decode_number(bytes: &mut std::slice::Iter<u8>) -> Option<u32> {
    let (mut number, mut shift) = (u32::from(*bytes.next()?), 7);
    // The bit at `shift` is the continuation bit of the last byte.
    while shift < 32 && number >> shift != 0 {
        number = number ^ (1 << shift) | u32::from(*bytes.next()?) << shift;
        shift += 7;
    }
    Some(number)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// Random writes and undos, against a map for the state and a map for the set.
    #[test]
    fn states_have_one_number_exactly_if_they_are_equal() {
        let (mut random, mut store, mut set) = (fastrand::Rng::with_seed(1), Store::default(), StateSet::new());
        let (mut history, mut numbers) = (vec![(0, BTreeMap::new())], BTreeMap::<State, u32>::new());
        let values = [0, 2, 0x7e, 0x80, 0x4000, 0x1000_0000, u32::MAX - 1, u32::MAX].map(Value);
        for _ in 0..20_000 {
            if random.u8(..10) == 0 {
                history.truncate(random.usize(1..=history.len()));
                store.undo_writes(history[history.len() - 1].0);
            }
            let mut expected = history[history.len() - 1].1.clone();
            let (location, value) = (Value([1, 3, 129, 301, 40_001][random.usize(..5)]), values[random.usize(..8)]);
            store.write_location(location, value, usize::MAX).unwrap();
            expected.insert(location, value);
            expected.retain(|_, value| *value != Value::FAILED);
            let (state, next_number) = (State::from_iter(expected.clone()), numbers.len() as u32);
            let number = *numbers.entry(state.clone()).or_insert(next_number);
            assert_eq!(set.insert_state(&store, usize::MAX), Ok(number));
            assert_eq!([set.iter_entries(number).collect(), store.copy_state()], [state.clone(), state]);
            let other = random.u32(..set.len() as u32);
            assert_eq!(store.has_state(set.iter_entries(other)), other == number);
            history.push((store.count_writes(), expected));
            if random.u8(..50) == 0 {
                store.commit_writes();
                history = vec![(0, store.copy_state().into_iter().collect())];
            }
        }
    }

    #[test]
    fn states_with_one_hash_stay_distinct() {
        let (mut store, mut set, mut hashes) = (Store::default(), StateSet::new(), vec![]);
        for number in 0..300_000 {
            store.load_state([(Value(1), Value(number)), (Value(3), Value(3 * number))]);
            assert_eq!(set.insert_state(&store, usize::MAX), Ok(number));
            hashes.push(store.get_hash());
        }
        hashes.sort_unstable();
        assert!(hashes.array_windows().any(|[left, right]| left == right), "no two hashes collide");
    }
}
