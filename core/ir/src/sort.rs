//! Sorts: sets of term classes.
//!
//! Every ground term is in exactly one class, which depends on its head alone. A variable ranges over a set of
//! classes, so "is a host", "is honest" and "is no public key" are all restrictions of a sort.

use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Sort(u32);

impl Sort {
    pub const EMPTY: Self = Self(0);
    pub const HONEST_HOST: Self = Self(1);
    pub const COMPROMISED_HOST: Self = Self(1 << 1);
    pub const PUBLIC_CONSTANT: Self = Self(1 << 2);
    /// A fresh name of a run or of the attacker.
    pub const NAME: Self = Self(1 << 3);
    pub const PUBLIC_KEY: Self = Self(1 << 4);
    /// A term that the attacker knows exactly if it knows its arguments: a pair or a tagged message.
    pub const TUPLE: Self = Self(1 << 5);
    /// A term in none of the other classes.
    pub const OPAQUE: Self = Self(1 << 6);
    pub const INTEGER: Self = Self(1 << 7);
    /// An exclusive-or in normal form: the unit, or two or more distinct *summands* of the other classes.
    pub const SUM: Self = Self(1 << 8);
    pub const ANY: Self = Self((1 << 9) - 1);

    pub const HOST: Self = Self(Self::HONEST_HOST.0 | Self::COMPROMISED_HOST.0);
    /// Anything but a compromised host.
    pub const UNCOMPROMISED: Self = Self(Self::ANY.0 & !Self::COMPROMISED_HOST.0);
    /// The atoms that the attacker knows initially.
    pub const PUBLIC: Self = Self(Self::HOST.0 | Self::PUBLIC_CONSTANT.0 | Self::INTEGER.0);

    #[inline]
    pub fn is_subset_of(self, other: Self) -> bool {
        self.0 & !other.0 == 0
    }

    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether the sort consists of exactly one class.
    pub fn is_class(self) -> bool {
        self.0.is_power_of_two()
    }
}

impl BitAnd for Sort {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Sort {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Not for Sort {
    type Output = Self;

    fn not(self) -> Self {
        Self(Self::ANY.0 & !self.0)
    }
}
