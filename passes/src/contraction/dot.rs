//! Instructions that multiply a few neighbouring small integers, and add the products exactly.

use kerf_dialect::prelude::*;
use kerf_ir::Value;
use kerf_kernel_rt::Target;
use kerf_kernel_rt::abi::Kind;

use super::{Contraction, Product};
use crate::marks;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Dot {
    /// The products in each sum.
    pub group: usize,
    /// The elements of its left operand. Those on the right are as wide, and signed.
    pub left: Kind,
    /// The registers that it needs beside its operands.
    pub temporaries: usize,
}

impl Dot {
    /// The best one for `product`.
    pub fn of(target: Target, product: &Product<'_>) -> Self {
        let (group, left, temporaries) = match target {
            Target::Avx2Vnni | Target::Avx512Vnni => (4, Kind::U8, 0),
            Target::NeonDot => (4, Kind::I8, 0),
            Target::Avx2 | Target::Avx512 if has_small_bytes(product.tensor(1)) => (4, Kind::U8, 2),
            _ => (2, Kind::I16, 1),
        };
        Self { group, left, temporaries }
    }

    /// Whether the factors of `product` are such elements on the left, and signed bytes on the right.
    pub fn takes(self, product: &Product<'_>) -> bool {
        let kinds = Contraction::for_product(product).map(|it| it.kinds);
        kinds == Some([self.left, Kind::I8, Kind::I32])
    }
}

/// Whether two of these, each times any unsigned byte, still add up within 16 bits.
///
/// Without VNNI, that is the condition under which x86's product of bytes does not saturate. Many
/// quantizers keep to it.
pub fn are_small(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| byte.cast_signed().unsigned_abs() <= 64)
}

/// Whether `tensor` is a constant whose bytes [are small](are_small).
pub(crate) fn has_small_bytes(tensor: Value<'_>) -> bool {
    let Some(op) = tensor.defining_op().filter(|_| tensor.ty().element().bits() == Some(8)) else {
        return false;
    };
    match tensor.constant() {
        Some(value) if value.is_dense() => value.elements().is_some_and(|it| are_small(it.bytes())),
        Some(_) => op.attribute(marks::SMALL_BYTES).is_some(),
        None => {
            matches!(
                op.opcode(),
                Opcode::ExpandShape | Opcode::CollapseShape | Opcode::ExtractSlice
            ) && has_small_bytes(op.operand(0))
        }
    }
}
