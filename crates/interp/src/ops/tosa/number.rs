//! The types of numbers as `tosa` reads them, and integer arithmetic that notes a broken `REQUIRE`.

use std::ops::{Add, Mul, Sub};

use kerf_ir::{Signedness, Type, TypeKind};

use super::only;
use crate::data::{Array, Element, Format, Quantized, Scalar, State, mask, signed};
use crate::fault::{Fault, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Int(Integer),
    Float(Format),
}

impl Kind {
    /// A signless integer is signed, a boolean is not, and a quantized type is its storage.
    pub fn of(ty: Type<'_>) -> Result<Self> {
        let is_signed = match ty.element().kind() {
            TypeKind::Integer(bits, signedness) => bits > 1 && signedness != Signedness::Unsigned,
            _ => Quantized::of(ty).is_none_or(|quantized| quantized.is_signed),
        };
        Ok(match Element::of(ty)? {
            Element::Int(bits) => Self::Int(Integer { bits, is_signed }),
            Element::Float(format) => Self::Float(format),
        })
    }

    pub fn integer(self) -> Result<Integer> {
        match self {
            Self::Int(integer) => Ok(integer),
            Self::Float(_) => Err(Fault::unsupported("a float in place of an integer")),
        }
    }

    /// Reads the zero point of a tensor of this kind. Only 8-bit integers may have one.
    pub fn zero_point(self, operand: &Array) -> Result<Whole> {
        let scalar = only("a zero point", operand)?;
        let bits = scalar.decisive("a zero point")?;
        let value = match self {
            Self::Int(integer @ Integer { bits: 8, .. }) => return Ok(integer.read(scalar)),
            Self::Int(integer) => signed(bits, integer.bits),
            Self::Float(format) => (format.decode(bits) != 0.0).into(),
        };
        let message = "only 8-bit integers may have a zero point other than 0";
        if value == 0 { Ok(0.into()) } else { Err(Fault::undefined(message).hint(value, 0)) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Integer {
    pub bits: u32,
    pub is_signed: bool,
}

impl Integer {
    pub const BOOL: Self = Self { bits: 1, is_signed: false };

    pub const fn signed(bits: u32) -> Self {
        Self { bits, is_signed: true }
    }

    pub fn of(ty: Type<'_>) -> Result<Self> {
        Kind::of(ty)?.integer()
    }

    pub fn least(self) -> i128 {
        if self.is_signed { -1 << (self.bits - 1) } else { 0 }
    }

    pub fn greatest(self) -> i128 {
        self.least() + i128::from(mask(self.bits))
    }

    pub fn holds(self, value: i128) -> bool {
        (self.least()..=self.greatest()).contains(&value)
    }

    fn wrap(self, value: i128) -> i128 {
        let bits = value as u64 & mask(self.bits);
        if self.is_signed { signed(bits, self.bits).into() } else { bits.into() }
    }

    pub fn read(self, scalar: Scalar) -> Whole {
        let value = self.wrap(scalar.bits.into());
        Whole { value, is_unpredictable: scalar.error_bound > 0.0, state: scalar.state }
    }

    /// Keeps the low bits.
    pub fn write(self, whole: Whole) -> Scalar {
        let error_bound = if whole.is_unpredictable { f32::INFINITY } else { 0.0 };
        match whole.state {
            State::Defined => {
                Scalar { error_bound, ..Scalar::new(whole.value as u64 & mask(self.bits)) }
            }
            state => Scalar { state, ..Scalar::UNDEFINED },
        }
    }
}

/// An integer of unlimited width, with what is known about the operands that it came from.
#[derive(Clone, Copy)]
pub(super) struct Whole {
    pub value: i128,
    is_unpredictable: bool,
    state: State,
}

impl Whole {
    pub fn map(self, function: impl FnOnce(i128) -> i128) -> Self {
        Self { value: function(self.value), ..self }
    }

    pub fn with(self, other: Self, function: impl FnOnce(i128, i128) -> i128) -> Self {
        Self {
            value: function(self.value, other.value),
            is_unpredictable: self.is_unpredictable || other.is_unpredictable,
            state: self.state.max(other.state),
        }
    }

    /// A value that is undefined if any of `sources` is.
    pub fn derived(value: i128, sources: &[Scalar]) -> Self {
        let state = sources.iter().fold(State::Defined, |state, it| state.max(it.state));
        Self { state, ..value.into() }
    }

    pub fn require(self, holds: bool) -> Self {
        Self { is_unpredictable: self.is_unpredictable || !holds, ..self }
    }

    /// Requires it to fit a type, and wraps it if it doesn't.
    pub fn fit(self, ty: Integer) -> Self {
        if ty.holds(self.value) { self } else { self.map(|it| ty.wrap(it)).require(false) }
    }

    pub fn saturate(self, ty: Integer) -> Self {
        self.map(|value| value.clamp(ty.least(), ty.greatest()))
    }
}

impl From<i128> for Whole {
    fn from(value: i128) -> Self {
        Self { value, is_unpredictable: false, state: State::Defined }
    }
}

impl Add for Whole {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.with(other, i128::wrapping_add)
    }
}

impl Sub for Whole {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.with(other, i128::wrapping_sub)
    }
}

impl Mul for Whole {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.with(other, i128::wrapping_mul)
    }
}
