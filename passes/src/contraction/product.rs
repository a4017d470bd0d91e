//! Reads a generic as a sum of products, whatever the op's name was.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{Block, Op, Value};
use rustc_hash::FxHashSet;

use crate::scalar::is_total;

// The kinds of loop, by whether one indexes the left operand, the right one and the sum.
pub(crate) const BATCH: [bool; 3] = [true, true, true];
pub(crate) const ROWS: [bool; 3] = [true, false, true];
pub(crate) const COLUMNS: [bool; 3] = [false, true, true];
pub(crate) const DEPTH: [bool; 3] = [true, true, false];

/// With fewer products than this in each batch, a plain loop beats any set-up.
const MIN_PRODUCTS: i64 = 2048;

/// A generic whose first output is `sum += f(left) * g(right)`.
///
/// `f` and `g` may also read inputs that stay the same throughout a sum, such as a zero point.
#[derive(Clone)]
pub(crate) struct Product<'m> {
    pub generic: Generic<'m>,
    /// The two values of the body that are multiplied.
    pub factors: [Value<'m>; 2],
    /// The operand numbers of left, right and sum.
    pub operands: [usize; 3],
}

impl<'m> Product<'m> {
    pub fn of(op: Op<'m>) -> Option<Self> {
        let generic = Generic::of(op)?;
        let (body, sum) = (generic.body(), generic.inputs.len());
        let addition =
            body.yielded().first()?.defining_op().filter(|it| it.block() == Some(body))?;
        let multiply = match addition.opcode() {
            Opcode::AddF => Opcode::MulF,
            Opcode::AddI => Opcode::MulI,
            _ => return None,
        };
        let running = body.argument(sum).only_use().filter(|only| only.op == addition)?;
        let term = addition.operand(1 - running.index).defined_by(multiply)?;
        let factors = [term.operand(0), term.operand(1)];

        let (extents, kept) = (generic.static_extents(), generic.spanning_loops(sum)?);
        let moves_in_depth = |&input: &usize| {
            let mut depth = (0..extents.len())
                .filter(|&dim| extents[dim] != Some(1) && !kept.contains(&Some(dim)));
            depth.any(|dim| generic.maps[input].results.iter().any(|index| index.mentions(dim)))
        };
        let operand = |factor| {
            let read = arguments_behind(body, factor);
            let mut moving = read.iter().copied().filter(moves_in_depth);
            let is_plain = read.iter().all(|&input| input < sum);
            moving.next().filter(|_| is_plain && moving.next().is_none())
        };
        let operands = [operand(factors[0])?, operand(factors[1])?, sum];
        let is_plain = body.ops().all(|op| op.next().is_none() || is_total(op))
            && addition.result(0).ty().bits().is_some_and(|bits| bits == 32 || bits == 64);
        is_plain.then_some(Self { generic, factors, operands })
    }

    /// The same sum, with left and right exchanged.
    pub fn swapped(&self) -> Self {
        let ([a, b], [left, right, sum]) = (self.factors, self.operands);
        Self { generic: self.generic.clone(), factors: [b, a], operands: [right, left, sum] }
    }

    /// Left, right or sum.
    pub fn tensor(&self, which: usize) -> Value<'m> {
        self.generic.op.operand(self.operands[which])
    }

    /// The loops of one kind, without those of one iteration.
    pub fn loops(&self, kind: [bool; 3]) -> Vec<usize> {
        let extents = self.generic.static_extents();
        let mentions = |dim, operand: usize| {
            self.generic.maps[operand].results.iter().any(|index| index.mentions(dim))
        };
        (0..extents.len())
            .filter(|&dim| extents[dim] != Some(1))
            .filter(|&dim| self.operands.map(|operand| mentions(dim, operand)) == kind)
            .collect()
    }

    /// The iterations of the loops of one kind, unless an extent is dynamic.
    pub fn extent(&self, kind: [bool; 3]) -> Option<i64> {
        let extents = self.generic.static_extents();
        let mut loops = self.loops(kind).into_iter();
        loops.try_fold(1, |all: i64, dim| Some(all.saturating_mul(extents[dim]?)))
    }

    /// Whether a window slides over left or right, as in a convolution.
    pub fn is_windowed(&self, which: usize) -> bool {
        let (depth, indices) =
            (self.loops(DEPTH), &self.generic.maps[self.operands[which]].results);
        let kept = self.loops([ROWS, COLUMNS][which]);
        indices.iter().any(|index| {
            [&depth, &kept].iter().all(|loops| loops.iter().any(|&dim| index.mentions(dim)))
        })
    }

    /// Whether an element that is loaded once goes into many products. In row-wise dot products it
    /// goes into one. A dynamic extent may be any size, so it counts as enough.
    pub fn has_reuse(&self) -> bool {
        let [batch, rows, columns, depth] =
            [BATCH, ROWS, COLUMNS, DEPTH].map(|kind| self.extent(kind).unwrap_or(MIN_PRODUCTS));
        let channels = if self.is_windowed(0) || self.is_windowed(1) { batch } else { 1 };
        let products = [channels, rows, columns, depth].into_iter().fold(1, i64::saturating_mul);
        depth > 1
            && rows.max(columns) > 1
            && products >= MIN_PRODUCTS
            && (rows.min(columns) > 1 || batch == channels)
    }
}

/// The ops of `body` that `value` is computed by, in order.
pub(crate) fn ops_behind<'m>(body: Block<'m>, value: Value<'m>) -> Vec<Op<'m>> {
    let (mut needed, mut ops) = (FxHashSet::from_iter([value]), Vec::new());
    for op in body.ops().collect::<Vec<_>>().into_iter().rev() {
        if op.results().iter().any(|result| needed.contains(result)) {
            needed.extend(op.operands());
            ops.push(op);
        }
    }
    ops.reverse();
    ops
}

/// The numbers of the arguments of `body` that `value` is computed from.
pub(crate) fn arguments_behind<'m>(body: Block<'m>, value: Value<'m>) -> Vec<usize> {
    let read: FxHashSet<Value> =
        ops_behind(body, value).into_iter().flat_map(Op::operands).chain([value]).collect();
    (0..body.argument_count()).filter(|&number| read.contains(&body.argument(number))).collect()
}
