//! The element types of operands, and the three types that sums are kept in.

use super::Kind;

impl Kind {
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::F16 | Self::BF16 | Self::I16 => 2,
            Self::F32 | Self::I32 => 4,
            Self::F64 => 8,
        }
    }
}

/// A type in which products are summed.
pub trait Accumulator: Source<Self> + Default + Sync + 'static {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;

    /// Runs `action` with the type that `kind` names.
    unsafe fn with_source(kind: Kind, action: impl WithSource<Self>);

    /// Stores `self`, or adds it to what is there.
    #[inline(always)]
    unsafe fn write_to(self, out: *mut Self, accumulate: bool) {
        // SAFETY: the caller passes an element of the result.
        unsafe { *out = if accumulate { (*out).plus(self) } else { self } }
    }
}

/// An operand's element, which converts exactly to `T`.
pub trait Source<T>: Copy {
    const KIND: Kind;

    fn widen(self) -> T;
}

/// Code that is generic over an operand's element type.
pub trait WithSource<T> {
    unsafe fn run<S: Source<T>>(self);
}

macro_rules! accumulator {
    ($type:ty, $kind:ident, $plus:path, $times:path, [$($narrow_kind:ident: $narrow:ty),*]) => {
        impl Source<$type> for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn widen(self) -> Self {
                self
            }
        }

        $(impl Source<$type> for $narrow {
            const KIND: Kind = Kind::$narrow_kind;

            #[inline(always)]
            fn widen(self) -> $type {
                self.into()
            }
        })*

        impl Accumulator for $type {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }

            #[inline(always)]
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }

            #[inline(always)]
            unsafe fn with_source(kind: Kind, action: impl WithSource<Self>) {
                // SAFETY: the caller vouches for the action.
                unsafe {
                    match kind {
                        Kind::$kind => action.run::<Self>(),
                        $(Kind::$narrow_kind => action.run::<$narrow>(),)*
                        _ => unreachable!("{kind:?} can't be summed as {:?}", Kind::$kind),
                    }
                }
            }
        }
    };
}

accumulator!(f32, F32, std::ops::Add::add, std::ops::Mul::mul, [F16: F16Bits, BF16: Bf16Bits]);
accumulator!(f64, F64, std::ops::Add::add, std::ops::Mul::mul, []);
accumulator!(i32, I32, i32::wrapping_add, i32::wrapping_mul, [I8: i8, U8: u8, I16: i16]);

/// The bits of an `f16`.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct F16Bits(u16);

/// The bits of a `bf16`.
#[repr(transparent)]
#[derive(Clone, Copy)]
struct Bf16Bits(u16);

impl From<F16Bits> for f32 {
    /// Written with selects, so that a loop over it becomes vector code.
    #[inline(always)]
    fn from(F16Bits(bits): F16Bits) -> Self {
        const REBIAS: u32 = (127 - 15) << 23;
        const SUBNORMAL_UNIT: f32 = 1.0 / (1 << 24) as f32;
        let (sign, magnitude) = (u32::from(bits & 0x8000), i32::from(bits & 0x7fff));
        let normal = ((magnitude as u32) << 13) + REBIAS;
        let subnormal = (magnitude as f32 * SUBNORMAL_UNIT).to_bits();
        let finite = if magnitude < 0x0400 { subnormal } else { normal };
        let special = if magnitude >= 0x7c00 { REBIAS } else { 0 };
        Self::from_bits(sign << 16 | (finite + special))
    }
}

impl From<Bf16Bits> for f32 {
    #[inline(always)]
    fn from(Bf16Bits(bits): Bf16Bits) -> Self {
        Self::from_bits(u32::from(bits) << 16)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_widens_exactly() {
        for bits in 0..=u16::MAX {
            let (exponent, fraction) = (i32::from(bits >> 10 & 31), f32::from(bits & 1023));
            let magnitude = match exponent {
                0 => fraction * 2f32.powi(-24),
                31 if fraction == 0.0 => f32::INFINITY,
                31 => f32::NAN,
                _ => (1024.0 + fraction) * 2f32.powi(exponent - 25),
            };
            let expected = if bits >> 15 == 1 { -magnitude } else { magnitude };
            let widened = f32::from(F16Bits(bits));
            assert!(
                widened.to_bits() == expected.to_bits() || widened.is_nan() && expected.is_nan()
            );
        }
    }
}
