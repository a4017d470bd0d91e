//! The Rust types that stand for element kinds.

use half::{bf16, f16};

use crate::ElementKind;

mod sealed {
    pub trait Sealed {}
}

/// A Rust type for typed access. An integer type also reaches the codes of quantized and fused
/// kinds that it [stores](ElementKind::storage).
pub trait Element: Copy + Send + Sync + 'static + sealed::Sealed {
    /// The plain kind of this type.
    const KIND: ElementKind;

    /// The value with these low bits.
    fn from_raw(bits: u64) -> Self;

    /// The value's bits, zero-extended.
    fn to_raw(self) -> u64;
}

macro_rules! elements {
    ($($rust:ty, $kind:ident, $from:expr, $to:expr;)*) => {$(
        impl sealed::Sealed for $rust {}

        impl Element for $rust {
            const KIND: ElementKind = ElementKind::$kind;

            #[inline]
            fn from_raw(bits: u64) -> Self {
                $from(bits as _)
            }

            #[inline]
            fn to_raw(self) -> u64 {
                u64::from($to(self))
            }
        }
    )*};
}

elements! {
    bool, Bool, |byte: u8| byte != 0, u8::from;
    i8, I8, u8::cast_signed, i8::cast_unsigned;
    i16, I16, u16::cast_signed, i16::cast_unsigned;
    i32, I32, u32::cast_signed, i32::cast_unsigned;
    i64, I64, u64::cast_signed, i64::cast_unsigned;
    u8, U8, std::convert::identity::<u8>, u8::from;
    u16, U16, std::convert::identity::<u16>, u16::from;
    u32, U32, std::convert::identity::<u32>, u32::from;
    u64, U64, std::convert::identity::<u64>, u64::from;
    f16, F16, f16::from_bits, f16::to_bits;
    bf16, BF16, bf16::from_bits, bf16::to_bits;
    f32, F32, f32::from_bits, f32::to_bits;
    f64, F64, f64::from_bits, f64::to_bits;
}
