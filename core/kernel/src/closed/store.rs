//! The machine's current state, in a form in which a read, a write and its undoing take constant time.

use super::{Limit, Value};

/// Locations with their values, sorted. It omits a cell that has its initial value, and a row that does not occur.
pub type State = Vec<(Value, Value)>;

#[derive(Clone, Copy)]
struct Slot {
    /// It is failed if the state does not have the location.
    value: Value,
    /// Whether `Store::locations` has the location.
    is_listed: bool,
}

const EMPTY_SLOT: Slot = Slot { value: Value::FAILED, is_listed: false };

/// Equal states have equal summaries.
#[derive(Clone, Copy, Default)]
struct Summary {
    entry_count: u32,
    /// The sum of the hashes of the entries, which does not depend on their order.
    hash: u32,
}

#[derive(Default)]
pub struct Store {
    /// Indexed by location.
    slots: Vec<Slot>,
    /// The locations of the loaded state, and then the others that have been written. None occurs twice.
    locations: Vec<Value>,
    summary: Summary,
    /// For each write since the state was loaded, its location and what it replaced.
    trail: Vec<(Value, Slot, Summary)>,
}

impl Store {
    /// Replaces the state with `entries`, whose locations are distinct and whose values are not failed.
    pub fn load_state(&mut self, entries: impl IntoIterator<Item = (Value, Value)>) {
        self.locations.drain(..).for_each(|location| self.slots[location.get_index()] = EMPTY_SLOT);
        self.trail.clear();
        let mut hash = 0_u32;
        for (location, value) in entries {
            *self.get_slot_mut(location) = Slot { value, is_listed: true };
            self.locations.push(location);
            hash = hash.wrapping_add(hash_entry(location, value));
        }
        self.summary = Summary { entry_count: self.locations.len() as u32, hash };
    }

    pub fn copy_state(&self) -> State {
        let mut state = State::new();
        self.copy_state_into(&mut state);
        state
    }

    pub(super) fn copy_state_into(&self, state: &mut State) {
        state.clear();
        let entries = self.locations.iter().map(|&location| (location, self.read_location(location)));
        state.extend(entries.filter(|entry| entry.1 != Value::FAILED));
        state.sort_unstable_by_key(|entry| entry.0);
    }

    /// Whether the state consists of exactly `entries`, which are as for `load_state`.
    pub fn has_state(&self, entries: impl IntoIterator<Item = (Value, Value)>) -> bool {
        let count_entry = |count, (location, value)| (self.read_location(location) == value).then_some(count + 1);
        entries.into_iter().try_fold(0, count_entry) == Some(self.count_entries())
    }

    pub fn count_entries(&self) -> usize {
        self.summary.entry_count as usize
    }

    pub(super) fn get_hash(&self) -> u32 {
        self.summary.hash
    }

    /// Every location of the state, and some that it no longer has. A write only appends to them.
    pub(super) fn get_locations(&self) -> &[Value] {
        &self.locations
    }

    /// The result is failed if the state does not have `location`.
    #[inline]
    pub(super) fn read_location(&self, location: Value) -> Value {
        self.slots.get(location.get_index()).map_or(Value::FAILED, |slot| slot.value)
    }

    /// A failed `value` erases `location`. It is an error if the state then has more than `max_entry_count` entries.
    #[inline(always)]
    pub(super) fn write_location(
        &mut self,
        location: Value,
        value: Value,
        max_entry_count: usize,
    ) -> Result<(), Limit> {
        if self.read_location(location) == value {
            return Ok(());
        }
        let previous = std::mem::replace(self.get_slot_mut(location), Slot { value, is_listed: true });
        if !previous.is_listed {
            self.locations.push(location);
        }
        self.trail.push((location, previous, self.summary));
        let Summary { entry_count, hash } = &mut self.summary;
        if previous.value != Value::FAILED {
            (*entry_count, *hash) = (*entry_count - 1, hash.wrapping_sub(hash_entry(location, previous.value)));
        }
        if value != Value::FAILED {
            (*entry_count, *hash) = (*entry_count + 1, hash.wrapping_add(hash_entry(location, value)));
        }
        if self.count_entries() > max_entry_count { Err(Limit::StateSize) } else { Ok(()) }
    }

    pub(super) fn count_writes(&self) -> usize {
        self.trail.len()
    }

    /// Undoes all writes but the first `write_count`.
    #[inline]
    pub(super) fn undo_writes(&mut self, write_count: usize) {
        while self.trail.len() > write_count
            && let Some((location, slot, summary)) = self.trail.pop()
        {
            (self.slots[location.get_index()], self.summary) = (slot, summary);
            self.locations.truncate(self.locations.len() - usize::from(!slot.is_listed));
        }
    }

    /// Makes the current state the one that `undo_writes(0)` restores.
    pub(super) fn commit_writes(&mut self) {
        if !self.trail.is_empty() {
            self.load_state(self.copy_state());
        }
    }

    #[inline]
    fn get_slot_mut(&mut self, location: Value) -> &mut Slot {
        if location.get_index() >= self.slots.len() {
            assert!(location != Value::FAILED, "a location is an application");
            self.slots.resize(location.get_index() + 1, EMPTY_SLOT);
        }
        &mut self.slots[location.get_index()]
    }
}

/// A sum of linear hashes would be the same for states that permute their values, so this one is quadratic.
#[inline]
fn hash_entry(location: Value, value: Value) -> u32 {
    let word = (u64::from(value.0) << 32 | u64::from(location.0)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (word.wrapping_mul(word.rotate_left(32)) >> 32) as u32
}
