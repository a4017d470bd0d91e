//! Finds the loads in a body whose indices are linear in the loops' counters. Front ends write a
//! reversal or a shifted read that way, and as a stream it needs no check per element.

use kerf_dialect::Size;
use kerf_dialect::linalg::{Generic, LinearExpr};
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Value};

/// How many ops deep an index is read.
const MAX_DEPTH: usize = 8;

/// The loads that run in every iteration and have such indices. Offsets are computed at `builder`.
pub(super) fn linear_loads<'m>(
    builder: Builder<'m>,
    generic: &Generic<'m>,
) -> Vec<(memref::Load<'m>, Vec<LinearExpr<Size<'m>>>)> {
    // A check in the body should fail before the load that it guards.
    if generic.body().ops().any(|op| op.is(Opcode::Assert)) {
        return Vec::new();
    }
    let reader = Reader { builder, generic };
    let is_outer = |load: &memref::Load<'m>| {
        !load.memref().is_defined_inside(generic.op) && load.memref().ty().layout().is_some()
    };
    let with_indices = |load: memref::Load<'m>| {
        let indices = load.indices().into_iter().map(|index| reader.index(index, MAX_DEPTH));
        Some((load, indices.collect::<Option<_>>()?))
    };
    generic
        .body()
        .ops()
        .filter_map(memref::Load::of)
        .filter(is_outer)
        .filter_map(with_indices)
        .collect()
}

struct Reader<'m, 'g> {
    builder: Builder<'m>,
    generic: &'g Generic<'m>,
}

impl<'m> Reader<'m, '_> {
    fn index(&self, value: Value<'m>, depth: usize) -> Option<LinearExpr<Size<'m>>> {
        let (builder, mut factors) = (self.builder, vec![0; self.generic.loop_count()]);
        if let Some(constant) = value.constant_int() {
            return Some(LinearExpr { factors, constant: constant.into() });
        }
        if !value.is_defined_inside(self.generic.op) {
            return Some(LinearExpr { factors, constant: value.into() });
        }
        let op = value.defining_op()?;
        if let Some(dim) = linalg::Index::of(op).map(linalg::Index::dim) {
            factors[dim] = 1;
            return Some(LinearExpr { factors, constant: 0.into() });
        }
        let operand = |number| self.index(op.operand(number), depth.checked_sub(1)?);
        let scaled = |index: LinearExpr<Size<'m>>, by: i64| {
            // Small factors keep the bounds that are computed from them far from overflowing.
            let times = |factor: &i64| {
                factor.checked_mul(by).filter(|product| i32::try_from(*product).is_ok())
            };
            Some(LinearExpr {
                factors: index.factors.iter().map(times).collect::<Option<_>>()?,
                constant: index.constant.times(builder, by),
            })
        };
        let sum = |a: LinearExpr<Size<'m>>, b: LinearExpr<Size<'m>>| LinearExpr {
            factors: a.factors.iter().zip(&b.factors).map(|(a, b)| a + b).collect(),
            constant: a.constant.plus(builder, b.constant),
        };
        match op.opcode() {
            Opcode::AddI => Some(sum(operand(0)?, operand(1)?)),
            Opcode::SubI => Some(sum(operand(0)?, scaled(operand(1)?, -1)?)),
            Opcode::MulI => {
                (0..2).find_map(|side| scaled(operand(side)?, op.operand(1 - side).constant_int()?))
            }
            _ => None,
        }
    }
}
