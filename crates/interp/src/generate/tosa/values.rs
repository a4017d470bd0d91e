//! Element types, and the literals of each.

use std::ops::RangeInclusive;

use crate::data::Format;
use crate::generate::Generator;
use crate::generate::types::{BOOL, Element, F32, F64, I32, I64, list};

pub(super) const I4: Element = Element::Int(4);
pub(super) const I8: Element = Element::Int(8);
pub(super) const I16: Element = Element::Int(16);
pub(super) const I48: Element = Element::Int(48);
pub(super) const U8: Element = Element::Unsigned(8);
pub(super) const U16: Element = Element::Unsigned(16);
pub(super) const Q8: Element = Element::Quantized(8, true);
pub(super) const QU8: Element = Element::Quantized(8, false);
pub(super) const Q16: Element = Element::Quantized(16, true);
pub(super) const F16: Element = Element::Float("f16", 16);
pub(super) const BF16: Element = Element::Float("bf16", 16);
pub(super) const E4M3: Element = Element::Float("f8E4M3FN", 8);
pub(super) const E5M2: Element = Element::Float("f8E5M2", 8);

/// In each list a type comes as often as it should be picked.
#[rustfmt::skip]
pub(super) const ELEMENTS: &[Element] = &[
    F32, F32, F32, F32, F32, F32, F16, F16, BF16, BF16, F64, E4M3, E5M2, BOOL, BOOL, I4, I8, I8, I8,
    I16, I16, I32, I32, I32, I48, I64, U8, U8, U16, Element::Unsigned(32), Element::Unsigned(64),
    Q8, QU8, Q16,
];
/// The floats that have arithmetic.
pub(super) const FLOATS: &[Element] = &[F32, F32, F32, F16, BF16, F64];
pub(super) const BYTES: &[Element] = &[I8, I8, I8, U8, Q8, QU8];
#[rustfmt::skip]
pub(super) const INTEGERS: &[Element] = &[
    I4, I8, I8, I16, I32, I32, I32, I48, I64, U8, U16, Element::Unsigned(32), Element::Unsigned(64),
    Q8, QU8,
];

impl Element {
    /// The type of its constants, bounds and zero points.
    pub(super) fn storage(self) -> Self {
        match self {
            Self::Quantized(bits, true) => Self::Int(bits),
            Self::Quantized(bits, false) => Self::Unsigned(bits),
            _ => self,
        }
    }

    /// The values of an integer type.
    pub(super) fn range(self) -> RangeInclusive<i128> {
        let is_signed = matches!(self.storage(), Self::Int(2..));
        let least = if is_signed { -1 << (self.bits() - 1) } else { 0 };
        least..=least + (1 << self.bits()) - 1
    }

    pub(super) fn whole(self, value: i128) -> String {
        match self {
            BOOL => (value != 0).to_string(),
            Self::Float(..) => format!("{value}.0"),
            _ => value.to_string(),
        }
    }

    /// The nearest float, in hexadecimal if it is not plain.
    pub(super) fn real(self, value: f64) -> String {
        let format = self.format();
        let bits = format.encode(value).unwrap_or(0);
        match format.decode(bits) {
            plain if plain.abs() < 1e6 && (plain * 64.0).fract() == 0.0 => format!("{plain:?}"),
            _ => format!("{bits:#X}"),
        }
    }

    pub(super) fn format(self) -> Format {
        Format::named(&self.to_string()).unwrap_or(if self == F64 {
            Format::F64
        } else {
            Format::F32
        })
    }
}

impl Generator {
    /// Often an end of the range, or next to one.
    pub(super) fn integer_in(&mut self, range: &RangeInclusive<i128>) -> i128 {
        let (least, greatest) = (*range.start(), *range.end());
        let value = match self.rng.u8(..10) {
            0..2 => self.pick(&[least, least + 1, greatest - 1, greatest]),
            2..5 => self.rng.i128(-9..10),
            _ => self.rng.i128(range.clone()),
        };
        if range.contains(&value) { value } else { self.rng.i128(range.clone()) }
    }

    /// Often one that an integer lies next to, or halfway to.
    pub(super) fn moderate_float(&mut self) -> f64 {
        match self.rng.u8(..4) {
            0 => self.rng.f64() * 8.0 - 4.0,
            1 => f64::from(self.rng.i32(-600..600)) / 2.0,
            _ => f64::from(self.rng.i32(-24..24)) / 4.0,
        }
    }

    fn extreme_float(&mut self, format: Format) -> f64 {
        let (tiny, huge) = (format.least_normal() / 2.0, format.greatest());
        let limit = f64::from(self.pick(&[7, 8, 15, 16, 31, 32, 63, 64])).exp2();
        let size =
            self.pick(&[0.0, 0.0, f64::NAN, f64::INFINITY, f64::INFINITY, tiny, huge, limit]);
        if self.rng.bool() { size } else { -size }
    }

    pub(super) fn tosa_literal(&mut self, element: Element, extreme_percent: u8) -> String {
        match (element.is_float(), self.chance(extreme_percent)) {
            (true, true) => element.real(self.extreme_float(element.format())),
            (true, false) => element.real(self.moderate_float()),
            (false, true) => element.whole(self.integer_in(&element.range())),
            (false, false) => element.whole(self.integer_in(&within(element, 100))),
        }
    }

    pub(super) fn literals(
        &mut self,
        shape: &[i64],
        literal: &dyn Fn(&mut Self) -> String,
    ) -> String {
        match shape {
            [] => literal(self),
            [first, rest @ ..] => {
                format!("[{}]", list((0..*first).map(|_| self.literals(rest, literal))))
            }
        }
    }
}

/// The values of an integer type that are no larger than `size`.
pub(super) fn within(element: Element, size: i128) -> RangeInclusive<i128> {
    let (least, greatest) = element.range().into_inner();
    least.max(-size)..=greatest.min(size)
}
