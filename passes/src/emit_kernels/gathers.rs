//! Finds the loads in a body whose indices are linear in the loops' counters. Front ends write a
//! reversal or a shifted read that way, and as a stream it needs no check per element.

use kerf_dialect::Size;
use kerf_ir::{Builder, Op, Value};

use crate::structured::{Generic, LinearExpr, counted_loop};

/// How many ops deep an index is read.
const MAX_DEPTH: usize = 8;

/// An index that is `offset + Σ factors[loop] · counter[loop]`.
pub(super) struct Index<'m> {
    pub factors: Vec<i64>,
    pub offset: Size<'m>,
    /// Whether an indexing map has just a counter here, which ties the two extents together.
    pub is_bare: bool,
}

impl From<&LinearExpr> for Index<'_> {
    fn from(index: &LinearExpr) -> Self {
        Self { is_bare: false, factors: index.factors.clone(), offset: index.constant.into() }
    }
}

/// The loads that run in every iteration and have such indices. Offsets are computed at `builder`.
pub(super) fn linear_loads<'m>(
    builder: Builder<'m>,
    generic: &Generic<'m>,
) -> Vec<(Op<'m>, Vec<Index<'m>>)> {
    // A check in the body should fail before the load that it guards.
    if generic.body().ops().any(|op| op.is("cf.assert")) {
        return Vec::new();
    }
    let reader = Reader { builder, generic };
    let is_outer = |op: &Op<'m>| {
        op.is("memref.load")
            && !op.operand(0).is_defined_inside(generic.op)
            && op.operand(0).ty().layout().is_some()
    };
    let indices = |load: Op<'m>| {
        load.operands()[1..]
            .iter()
            .map(|&index| reader.index(index, MAX_DEPTH))
            .collect::<Option<_>>()
    };
    generic.body().ops().filter(is_outer).filter_map(|load| Some((load, indices(load)?))).collect()
}

struct Reader<'m, 'g> {
    builder: Builder<'m>,
    generic: &'g Generic<'m>,
}

impl<'m> Reader<'m, '_> {
    fn index(&self, value: Value<'m>, depth: usize) -> Option<Index<'m>> {
        let (builder, mut factors) = (self.builder, vec![0; self.generic.loop_count()]);
        if let Some(constant) = value.constant_int() {
            return Some(Index { is_bare: false, factors, offset: constant.into() });
        }
        if !value.is_defined_inside(self.generic.op) {
            return Some(Index { is_bare: false, factors, offset: value.into() });
        }
        let op = value.defining_op()?;
        if let Some(dim) = counted_loop(op) {
            factors[dim] = 1;
            return Some(Index { is_bare: false, factors, offset: 0.into() });
        }
        let operand = |number| self.index(op.operand(number), depth.checked_sub(1)?);
        let scaled = |index: Index<'m>, by: i64| {
            // Small factors keep the bounds that are computed from them far from overflowing.
            let times = |factor: &i64| {
                factor.checked_mul(by).filter(|product| i32::try_from(*product).is_ok())
            };
            Some(Index {
                is_bare: false,
                factors: index.factors.iter().map(times).collect::<Option<_>>()?,
                offset: index.offset.times(builder, by),
            })
        };
        let sum = |a: Index<'m>, b: Index<'m>| Index {
            is_bare: false,
            factors: a.factors.iter().zip(&b.factors).map(|(a, b)| a + b).collect(),
            offset: a.offset.plus(builder, b.offset),
        };
        match op.name() {
            "arith.addi" => Some(sum(operand(0)?, operand(1)?)),
            "arith.subi" => Some(sum(operand(0)?, scaled(operand(1)?, -1)?)),
            "arith.muli" => {
                (0..2).find_map(|side| scaled(operand(side)?, op.operand(1 - side).constant_int()?))
            }
            _ => None,
        }
    }
}
