//! The types of numbers.

use kerf_ir::{Type, TypeKind};

use super::{Format, Quantized};
use crate::fault::{Fault, Result};

/// How to read a scalar's bits. `index` has 64, and a quantized type is its storage.
/// A pointer, a function and a value of an unknown type are 64 bits too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    Int(u32),
    Float(Format),
}

impl Element {
    /// Of a scalar type, or of the elements of a shaped one.
    pub fn of(ty: Type<'_>) -> Result<Self> {
        let ty = ty.element();
        let element = match ty.kind() {
            TypeKind::Index => Some(Self::Int(64)),
            TypeKind::Integer(bits @ 1..=64, _) => Some(Self::Int(bits)),
            TypeKind::F32 => Some(Self::Float(Format::F32)),
            TypeKind::F64 => Some(Self::Float(Format::F64)),
            _ if ty.is_float() => Format::named(&ty.to_string()).map(Self::Float),
            TypeKind::Other if is_opaque(ty) => Some(Self::Int(64)),
            TypeKind::Other => Quantized::of(ty).map(|quantized| Self::Int(quantized.bits)),
            _ => None,
        };
        element.ok_or_else(|| Fault::unsupported(format_args!("the type `{ty}`")))
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Int(bits) => bits,
            Self::Float(format) => format.bits(),
        }
    }

    /// The bytes that it takes in a memref.
    pub fn size(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    pub fn format(self) -> Result<Format> {
        match self {
            Self::Float(format) => Ok(format),
            Self::Int(_) => Err(Fault::unsupported("an integer in place of a float")),
        }
    }
}

/// Whether a type is none of those whose values have parts or a meaning of their own.
fn is_opaque(ty: Type<'_>) -> bool {
    let text = ty.to_string();
    let known = ["complex<", "tuple<", "!quant.", "!tosa.", "!llvm.struct", "!llvm.array"];
    !known.iter().any(|start| text.starts_with(start))
}

/// The low `width` bits set.
pub(crate) fn mask(width: u32) -> u64 {
    u64::MAX >> (64 - width)
}

/// The low `width` bits as a two's complement number.
pub(crate) fn signed(bits: u64, width: u32) -> i64 {
    ((bits << (64 - width)) as i64) >> (64 - width)
}
