//! Which types compile, and what they become.

pub(super) use kerf_dialect::vector::{lanes, vector_like};
use kerf_ir::{Op, Result, Type, TypeKind};

use super::code::Code;
use super::narrow_float::narrow_format;

/// Refuses a type of `op` that has no machine form.
pub(super) fn check(op: Op<'_>, ty: Type<'_>) -> Result<()> {
    let element = ty.element();
    let is_number = match element.kind() {
        TypeKind::OtherFloat(_) => narrow_format(element).is_some(),
        _ => element.storage_bytes().is_some(),
    };
    let is_supported = is_number
        && match ty.kind() {
            TypeKind::MemRef => ty.layout().is_some(),
            TypeKind::Vector => ty.rank() == Some(1) && ty == vector_like(ty, element),
            TypeKind::Tensor => false,
            _ => true,
        };
    match is_supported {
        true => Ok(()),
        false => Err(op.error(format!("`{}` on `{ty}` can't be compiled", op.name()))),
    }
}

impl<'m> Code<'m> {
    /// The type of a number or vector in a register. Floats narrower than `f32` are their bits.
    pub(super) fn lower_type(&self, ty: Type<'m>) -> Type<'m> {
        match ty.element().kind() {
            TypeKind::F32 | TypeKind::F64 => ty,
            _ => self.ints_like(ty, ty.element().bits().expect("the type was checked")),
        }
    }

    /// The type of a number or vector in a buffer.
    pub(super) fn storage_type(&self, ty: Type<'m>) -> Type<'m> {
        match ty.element().kind() {
            TypeKind::F32 | TypeKind::F64 => ty,
            _ => self.ints_like(ty, 8 * element_bytes(ty) as u32),
        }
    }

    /// Integers of `bits` bits, as many as `ty` has lanes.
    pub(super) fn ints_like(&self, ty: Type<'m>, bits: u32) -> Type<'m> {
        vector_like(ty, Type::int(self.context(), bits))
    }
}

/// The bytes of one element of a checked type.
pub(super) fn element_bytes(ty: Type<'_>) -> i64 {
    ty.element().storage_bytes().unwrap_or(8) as i64
}
