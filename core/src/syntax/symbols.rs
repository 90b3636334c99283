//! The string interner for names. Two names get the same symbol if their Unicode NFC forms are equal.

use std::hash::BuildHasher;
use std::ops::{Index, Range};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Symbol(u32);

/// The default symbol is the empty name.
#[derive(Clone, Debug)]
pub struct SymbolTable {
    text: String,
    /// Symbol `n` is the text from `bounds[n]` to `bounds[n + 1]`.
    bounds: Vec<u32>,
    table: HashTable<Symbol>,
}

impl Default for SymbolTable {
    fn default() -> Self {
        let mut bounds = Vec::with_capacity(128);
        bounds.extend([0, 0]);
        Self { text: String::with_capacity(1024), bounds, table: HashTable::with_capacity(100) }
    }
}

impl SymbolTable {
    #[inline]
    pub fn intern(&mut self, name: &str) -> Symbol {
        if name.is_ascii() { self.intern_normalized(name) } else { self.intern_normalized(&normalize_nfc(name)) }
    }

    /// Returns the symbol of `name`, which must be normalized, if it has been interned.
    pub fn get(&self, name: &str) -> Option<Symbol> {
        self.find_symbol(name, FxBuildHasher.hash_one(name))
    }

    #[inline]
    fn find_symbol(&self, name: &str, hash: u64) -> Option<Symbol> {
        // Names are short, so a loop is quicker than a call of `memcmp`.
        let is_equal =
            |bytes: &[u8]| bytes.len() == name.len() && bytes.iter().zip(name.as_bytes()).all(|it| it.0 == it.1);
        self.table.find(hash, |&symbol| is_equal(&self.text.as_bytes()[self.get_range(symbol)])).copied()
    }

    #[inline]
    fn intern_normalized(&mut self, name: &str) -> Symbol {
        let hash = FxBuildHasher.hash_one(name);
        if let Some(existing) = self.find_symbol(name, hash) {
            return existing;
        }
        self.add_symbol(name, hash)
    }

    #[inline(never)]
    fn add_symbol(&mut self, name: &str, hash: u64) -> Symbol {
        let symbol = Symbol(self.bounds.len() as u32 - 1);
        self.text.push_str(name);
        self.bounds.push(self.text.len() as u32);
        let mut table = std::mem::take(&mut self.table);
        table.insert_unique(hash, symbol, |&symbol| FxBuildHasher.hash_one(&self[symbol]));
        self.table = table;
        symbol
    }

    fn get_range(&self, Symbol(index): Symbol) -> Range<usize> {
        self.bounds[index as usize] as usize..self.bounds[index as usize + 1] as usize
    }
}

impl SymbolTable {
    /// Iterates over every interned name, in order of first occurrence.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Symbol, &str)> {
        (1..self.bounds.len() as u32 - 1).map(|index| (Symbol(index), &self[Symbol(index)]))
    }
}

impl Index<Symbol> for SymbolTable {
    type Output = str;

    #[inline]
    fn index(&self, symbol: Symbol) -> &str {
        &self.text[self.get_range(symbol)]
    }
}

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
fn normalize_nfc(name: &str) -> String {
    unicode_normalization::UnicodeNormalization::nfc(name).collect()
}

/// Uses the browser's normalization, since the Unicode tables are large.
#[cfg(all(target_family = "wasm", target_os = "unknown"))]
fn normalize_nfc(name: &str) -> String {
    js_sys::JsString::from(name).normalize("NFC").into()
}

#[cfg(test)]
mod tests {
    use super::SymbolTable;

    #[test]
    fn canonically_equivalent_names_share_a_symbol() {
        let mut symbols = SymbolTable::default();
        let [composed, other, decomposed] = ["clé", "cle", "cle\u{301}"].map(|name| symbols.intern(name));
        assert_eq!(composed, decomposed);
        assert_eq!(symbols.iter().collect::<Vec<_>>(), [(composed, "clé"), (other, "cle")]);
    }
}
