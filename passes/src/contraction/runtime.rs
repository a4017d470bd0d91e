//! Products that the runtime's kernels compute, whatever their extents and strides.
//!
//! ```text
//! kerf.contraction = {operands = array<i64: 0, 1, 2>, kinds = ["f32", "f32", "f32"], initial = "zero"}
//! ```

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Block, List, Op, TypeKind, Value};
use kerf_kernel_rt::abi::Kind;

use super::Product;
use crate::marks;

/// How the attribute spells a kind.
fn spelled(kind: Kind) -> String {
    format!("{kind:?}").to_lowercase()
}

/// What the sum starts from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Initial {
    /// The elements that the output has.
    Output,
    /// Zero. The fill that says so is [absorbed](marks::ABSORBED), since the kernel can overwrite.
    Zero,
}

/// A generic that means `output += left * right`, with enough reuse that packing pays.
pub(crate) struct Contraction {
    /// The operand numbers of left, right and output. Other operands only lend their extents.
    pub operands: [usize; 3],
    pub kinds: [Kind; 3],
    pub initial: Initial,
}

impl Contraction {
    /// How the runtime would compute `product`, if it has a kernel for it.
    pub fn for_product(product: &Product<'_>) -> Option<Self> {
        let (generic, body, operands) =
            (&product.generic, product.generic.body(), product.operands);
        let [left, right] = product.factors.map(|factor| kind_of(body, factor));
        let kinds = [left?, right?, kind_of(body, body.argument(operands[2]))?];
        let is_plain = generic.outputs.len() == 1
            && operands.iter().all(|&operand| generic.linear_map(operand).is_some())
            && operands.iter().all(|&operand| generic.op.operand(operand).ty().rank().is_some());
        let has_kernel = kinds[2].can_sum(kinds[0]) && kinds[2].can_sum(kinds[1]);
        (is_plain && has_kernel).then_some(Self { operands, kinds, initial: Initial::Output })
    }

    /// What is recorded on `op`.
    pub fn of(op: Op<'_>) -> Option<Self> {
        let entries = op.attribute(marks::CONTRACTION)?.as_dictionary()?;
        let entry = |key: &str| entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
        let operand =
            |number: i64| usize::try_from(number).ok().filter(|&n| n < op.operand_count());
        let kind = |name: Attribute<'_>| {
            Kind::ALL.into_iter().find(|&kind| name.as_str() == Some(&spelled(kind)))
        };
        let operands: List<_> =
            entry("operands")?.as_ints()?.into_iter().map(operand).collect::<Option<_>>()?;
        let kinds: List<_> =
            entry("kinds")?.as_array()?.into_iter().map(kind).collect::<Option<_>>()?;
        let initial =
            if entry("initial")?.as_str()? == "zero" { Initial::Zero } else { Initial::Output };
        Some(Self {
            operands: operands[..].try_into().ok()?,
            kinds: kinds[..].try_into().ok()?,
            initial,
        })
    }

    pub fn record(&self, op: Op<'_>) {
        let context = op.context();
        let kinds = self.kinds.map(|kind| Attribute::string(context, &spelled(kind)));
        let initial = if self.initial == Initial::Zero { "zero" } else { "output" };
        let entries = [
            ("operands", Attribute::i64_array(context, &self.operands.map(|number| number as i64))),
            ("kinds", Attribute::array(context, &kinds)),
            ("initial", Attribute::string(context, initial)),
        ];
        op.set_attribute(marks::CONTRACTION, Attribute::dictionary(context, &entries));
    }
}

/// The kind of the operand that a value of the body is, perhaps after widening.
fn kind_of<'m>(body: Block<'m>, value: Value<'m>) -> Option<Kind> {
    let extension = value.defining_op().map(|op| op.opcode());
    let element = value.defining_op().map_or(Some(value), |op| op.operands().first().copied())?;
    let kind = match (element.ty().kind(), extension) {
        (TypeKind::F32, None) => Kind::F32,
        (TypeKind::F64, None) => Kind::F64,
        (TypeKind::F16, None | Some(Opcode::ExtF)) => Kind::F16,
        (TypeKind::BF16, None | Some(Opcode::ExtF)) => Kind::BF16,
        (TypeKind::Integer(8, _), Some(Opcode::ExtSI)) => Kind::I8,
        (TypeKind::Integer(8, _), Some(Opcode::ExtUI)) => Kind::U8,
        (TypeKind::Integer(16, _), Some(Opcode::ExtSI)) => Kind::I16,
        (TypeKind::Integer(32, _), None) => Kind::I32,
        _ => return None,
    };
    (element.argument_of() == Some(body)).then_some(kind)
}

/// Whether a generic only widens its input to 32 bits, which the runtime can do as it packs.
pub(crate) fn only_widens(generic: &Generic<'_>) -> bool {
    let (body, widened) = (generic.body(), generic.body().yielded()[0]);
    generic.inputs.len() == 1
        && generic.linear_map(0).is_some()
        && body.ops().count() == 2
        && widened.ty().bits() == Some(32)
        && widened.defining_op() == body.first()
        && kind_of(body, widened).is_some()
}
