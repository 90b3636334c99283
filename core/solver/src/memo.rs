//! A dense map that is cleared in constant time, by incrementing a generation counter.

#[derive(Debug, Default)]
pub struct GenerationalMap<T> {
    entries: Vec<(u64, T)>,
    /// An entry is present if its generation is greater than this.
    generation: u64,
}

impl<T: Copy + Default> GenerationalMap<T> {
    #[inline]
    pub fn clear(&mut self) {
        self.generation += 1;
    }

    #[inline]
    pub fn get(&self, key: usize) -> Option<T> {
        self.entries.get(key).filter(|entry| entry.0 > self.generation).map(|entry| entry.1)
    }

    /// Returns whether `key` was absent.
    #[inline]
    pub fn insert(&mut self, key: usize, value: T) -> bool {
        if self.entries.len() <= key {
            self.grow(key);
        }
        std::mem::replace(&mut self.entries[key], (self.generation + 1, value)).0 <= self.generation
    }

    #[cold]
    fn grow(&mut self, key: usize) {
        self.entries.resize(key + key / 2 + 128, (0, T::default()));
    }
}
