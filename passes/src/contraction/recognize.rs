//! Recognizes a contraction from its maps and its body, whatever the op's name was.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{Block, TypeKind, Value};

use super::{COLUMNS, Contraction, DEPTH, Initial, Kind, ROWS};

/// With fewer products than this in each batch, a plain loop beats the runtime's set-up.
const MIN_PRODUCTS: i64 = 2048;

pub(super) fn contraction(generic: &Generic<'_>) -> Option<Contraction> {
    let (body, output) = (generic.body(), generic.inputs.len());
    let [yielded] = body.yielded()[..] else { return None };
    let sum = yielded.defining_op()?;
    let multiply = match sum.opcode() {
        Opcode::AddF => Opcode::MulF,
        Opcode::AddI => Opcode::MulI,
        _ => return None,
    };
    let side = sum.operands().iter().position(|&term| term == body.argument(output))?;
    let product = sum.operand(1 - side).defined_by(multiply)?;
    let [left, right, total] = [product.operand(0), product.operand(1), sum.operand(side)]
        .map(|value| operand_of(body, value));
    let (left, right, total) = (left?, right?, total?);
    let found = Contraction {
        initial: Initial::Output,
        operands: [left.0, right.0, output],
        kinds: [left.1, right.1, total.1],
    };

    let extensions =
        product.operands().iter().filter(|factor| factor.defining_op().is_some()).count();
    let is_strided = |&operand: &usize| {
        generic.linear_map(operand).is_some() && generic.op.operand(operand).ty().rank().is_some()
    };
    let is_plain = left.0.max(right.0) < output
        && body.ops().count() == 3 + extensions
        && found.operands.iter().all(is_strided)
        && generic.maps[output].as_projection().is_some();
    let has_kernel = total.1.can_sum(left.1) && total.1.can_sum(right.1);
    (is_plain && has_kernel && has_reuse(&found, generic)).then_some(found)
}

/// Whether an element that is packed once goes into many products. In row-wise dot products it goes
/// into one, so they are better as plain kernels. A dynamic extent may be any size, so it counts as enough.
fn has_reuse(found: &Contraction, generic: &Generic<'_>) -> bool {
    let [rows, columns, depth] = [ROWS, COLUMNS, DEPTH]
        .map(|indexed| found.extent(generic, indexed).unwrap_or(MIN_PRODUCTS));
    depth > 1
        && rows.max(columns) > 1
        && rows.saturating_mul(columns).saturating_mul(depth) >= MIN_PRODUCTS
}

/// The operand that a value of the body is, perhaps after widening.
fn operand_of<'m>(body: Block<'m>, value: Value<'m>) -> Option<(usize, Kind)> {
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
    (element.argument_of() == Some(body)).then(|| (element.index(), kind))
}

/// Whether a generic only widens its input to 32 bits, which the runtime can do as it packs.
pub(crate) fn only_widens(generic: &Generic<'_>) -> bool {
    let (body, widened) = (generic.body(), generic.body().yielded()[0]);
    generic.inputs.len() == 1
        && generic.linear_map(0).is_some()
        && body.ops().count() == 2
        && widened.ty().bits() == Some(32)
        && widened.defining_op() == body.first()
        && operand_of(body, widened).is_some()
}
