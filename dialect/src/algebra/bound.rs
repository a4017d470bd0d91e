//! How large a number can be.

use std::ops::RangeInclusive;

/// A tensor that has elements has fewer than 2⁴⁸, since no memory holds more.
pub(super) const ELEMENT_COUNT_BITS: u32 = 48;

/// A limit on the size of a symbol, or of a product of symbols.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    /// Whether it is known not to be negative.
    pub natural: bool,
    /// Its magnitude is at most 2 to this power, and less than that if it is natural.
    pub bits: u32,
}

impl Bound {
    /// Any `index`.
    pub const ANY: Self = Self { natural: false, bits: 63 };
    /// Any size. An extent of a tensor without elements can be that large.
    pub const SIZE: Self = Self::natural(63);
    /// An extent of a tensor that has elements, or a position in one.
    pub const IN_MEMORY: Self = Self::natural(ELEMENT_COUNT_BITS);

    pub const fn natural(bits: u32) -> Self {
        Self { natural: true, bits }
    }

    /// The least bound that holds all of `range`.
    pub fn around(range: RangeInclusive<i128>) -> Self {
        let magnitude = range.start().unsigned_abs().max(range.end().unsigned_abs());
        Self { natural: *range.start() >= 0, bits: u128::BITS - magnitude.leading_zeros() }
    }

    /// What is known if both hold.
    pub fn and(self, other: Self) -> Self {
        Self { natural: self.natural || other.natural, bits: self.bits.min(other.bits) }
    }

    pub fn times(self, other: Self) -> Self {
        Self { natural: self.natural && other.natural, bits: self.bits.saturating_add(other.bits) }
    }

    /// The numbers within it. Beyond 128 bits the ends saturate.
    pub fn range(self) -> RangeInclusive<i128> {
        let limit = 2i128.saturating_pow(self.bits);
        if self.natural { 0..=limit - 1 } else { -limit..=limit }
    }
}
