//! Recognizes matrix products and convolutions from their maps and body, whatever their name was.

use kerf_ir::{Block, Op, TypeKind, Value};

use crate::structured::Generic;

/// With fewer products than this in each batch, a plain loop beats the runtime's set-up.
const MIN_PRODUCTS: i64 = 2048;

/// The element types that the runtime contracts, in its numbering.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    F32,
    F64,
    F16,
    BF16,
    I8,
    U8,
    I16,
    I32,
}

/// A generic that means `output += left * right`, with enough reuse that packing pays.
pub(crate) struct Contraction {
    /// The operand numbers of left, right and output. Other operands only lend their extents.
    pub operands: [usize; 3],
    pub kinds: [Kind; 3],
}

impl Contraction {
    /// The contraction, if the runtime has kernels for its types.
    pub fn of(generic: &Generic<'_>) -> Option<Self> {
        use Kind::*;
        let found = Self::of_any_type(generic)?;
        let fits = |factor: &Kind| match found.kinds[2] {
            F32 => matches!(factor, F32 | F16 | BF16),
            F64 => *factor == F64,
            I32 => matches!(factor, I8 | U8 | I16 | I32),
            _ => false,
        };
        found.kinds[..2].iter().all(fits).then_some(found)
    }

    fn of_any_type(generic: &Generic<'_>) -> Option<Self> {
        let (body, output) = (generic.body(), generic.inputs.len());
        let [yielded] = body.yielded()[..] else { return None };
        let sum = yielded.defining_op()?;
        let multiply = match sum.name() {
            "arith.addf" => "arith.mulf",
            "arith.addi" => "arith.muli",
            _ => return None,
        };
        let side = sum.operands().iter().position(|&term| term == body.argument(output))?;
        let product = sum.operand(1 - side).defined_by(multiply)?;
        let [left, right, total] = [product.operand(0), product.operand(1), sum.operand(side)]
            .map(|value| operand_of(body, value));
        let (left, right, total) = (left?, right?, total?);
        let found = Self { operands: [left.0, right.0, output], kinds: [left.1, right.1, total.1] };

        let extensions =
            product.operands().iter().filter(|factor| factor.defining_op().is_some()).count();
        let is_strided = |&operand: &usize| {
            generic.linear_map(operand).is_some()
                && generic.op.operand(operand).ty().rank().is_some()
        };
        let is_plain = left.0.max(right.0) < output
            && body.ops().count() == 3 + extensions
            && found.operands.iter().all(is_strided)
            && generic.maps[output].as_projection().is_some();
        (is_plain && found.has_reuse(generic)).then_some(found)
    }

    /// The product of the extents of the loops that index just these of the three operands, unless
    /// one is dynamic.
    pub fn extent(&self, generic: &Generic<'_>, indexed: [bool; 3]) -> Option<i64> {
        let mentions = |dim, operand: usize| {
            generic.maps[operand].results.iter().any(|index| index.mentions(dim))
        };
        let mut loops = generic
            .static_extents()
            .into_iter()
            .enumerate()
            .filter(|&(dim, _)| self.operands.map(|operand| mentions(dim, operand)) == indexed);
        loops.try_fold(1, |all: i64, (_, extent)| Some(all.saturating_mul(extent?)))
    }

    /// Row-wise dot products have none, and are better as plain kernels.
    fn has_reuse(&self, generic: &Generic<'_>) -> bool {
        let [rows, columns, depth] = [ROWS, COLUMNS, DEPTH]
            .map(|indexed| self.extent(generic, indexed).unwrap_or(MIN_PRODUCTS));
        depth > 1
            && rows.max(columns) > 1
            && rows.saturating_mul(columns).saturating_mul(depth) >= MIN_PRODUCTS
    }
}

pub(crate) const ROWS: [bool; 3] = [true, false, true];
pub(crate) const COLUMNS: [bool; 3] = [false, true, true];
pub(crate) const DEPTH: [bool; 3] = [true, true, false];

/// The operand that a value of the body is, perhaps after widening.
fn operand_of<'m>(body: Block<'m>, value: Value<'m>) -> Option<(usize, Kind)> {
    let extension = value.defining_op().map_or("", Op::name);
    let element = value.defining_op().map_or(Some(value), |op| op.operands().first().copied())?;
    let kind = match (element.ty().kind(), extension) {
        (TypeKind::F32, "") => Kind::F32,
        (TypeKind::F64, "") => Kind::F64,
        (TypeKind::F16, "" | "arith.extf") => Kind::F16,
        (TypeKind::BF16, "" | "arith.extf") => Kind::BF16,
        (TypeKind::Integer(8, _), "arith.extsi") => Kind::I8,
        (TypeKind::Integer(8, _), "arith.extui") => Kind::U8,
        (TypeKind::Integer(16, _), "arith.extsi") => Kind::I16,
        (TypeKind::Integer(32, _), "") => Kind::I32,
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
