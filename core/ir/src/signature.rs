//! The function symbols of a protocol, and what the Dolev-Yao attacker can do with each.

use oxc_index::IndexVec;

use crate::{ExtractionId, Head, Integer, RuleId, Sort, SymbolId, TermId, Terms};

#[derive(Clone, Debug, Default)]
pub struct Signature {
    pub symbols: IndexVec<SymbolId, Symbol>,
    pub rules: IndexVec<RuleId, Rule>,
    pub extractions: IndexVec<ExtractionId, Extraction>,
    /// The one symbol of the class [`Sort::SUM`], if some role has an `Action::Xor`. Only a trace applies it.
    pub xor: Option<SymbolId>,
}

#[derive(Clone, Debug)]
pub struct Symbol {
    /// The class of every application of the symbol.
    pub sort: Sort,
    pub access: Access,
    /// Whether `f(x, y)` equals `f(y, x)`.
    pub is_commutative: bool,
    pub interpretation: Interpretation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Interpretation {
    Free,
    /// A literal. These are the symbols of the class [`Sort::INTEGER`], and no two have the same value.
    Integer(Integer),
    /// The symbol of records. It is private, and its first argument is a name that identifies the record.
    Record(Storage),
}

/// Which of the records that have been stored, and not consumed, a `Load` can get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    /// Any of them.
    Table,
    /// One whose *key*, which is its second argument, is that of no record with the same symbol that was stored later.
    Cell,
}

/// When the attacker can apply a symbol to arguments that it knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Access {
    Public,
    Private,
    /// If the argument at one of the indices `owners` is a compromised host, or after the final leak.
    LongTerm {
        owners: Vec<usize>,
    },
}

/// A construction rule: an attacker that knows each of `premises` knows `conclusion`.
///
/// For example, `dh{pk(x), y}` follows from `x` and `y`.
#[derive(Clone, Debug)]
pub struct Rule {
    pub terms: Terms,
    /// Variables of `conclusion`.
    pub premises: Vec<TermId>,
    pub conclusion: TermId,
}

/// A deconstruction rule: an attacker that knows `container` and each of `keys` knows one argument of `container`.
///
/// For example, `seal(m, pk(s))` and `s` give argument 0.
#[derive(Clone, Debug)]
pub struct Extraction {
    pub terms: Terms,
    pub container: TermId,
    pub argument_index: usize,
    /// Variables of `container`.
    pub keys: Vec<TermId>,
}

impl Signature {
    pub fn add_symbol(&mut self, sort: Sort, access: Access) -> SymbolId {
        self.symbols.push(Symbol { sort, access, is_commutative: false, interpretation: Interpretation::Free })
    }

    /// The value of a term with `head`, if that is a literal.
    pub fn get_integer(&self, head: Head) -> Option<&Integer> {
        match head {
            Head::Symbol(symbol) if let Interpretation::Integer(value) = &self.symbols.get(symbol)?.interpretation => {
                Some(value)
            }
            _ => None,
        }
    }

    /// How a term with `head` is stored, if it is a record.
    pub fn get_storage(&self, head: Head) -> Option<Storage> {
        match head {
            Head::Symbol(symbol) if let Interpretation::Record(storage) = self.symbols.get(symbol)?.interpretation => {
                Some(storage)
            }
            _ => None,
        }
    }
}
