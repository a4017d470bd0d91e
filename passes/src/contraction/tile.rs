//! Products that get code of their own, which keeps a tile of sums in registers.
//!
//! The right operand is packed in panels of `width` lanes. Outputs after the first are the
//! *epilogue*: functions of the running sum, of which the last iteration leaves the final value.
//!
//! ```text
//! kerf.tile = {right = 1, loop = 1, height = 6, width = 16, lanes = 8, group = 1, small = 0}
//! ```

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{AffineExpr, AffineOp, Attribute, Op, Type, Use, Value};

use super::Product;
use crate::marks;

/// No target has use for a larger number in a tile's shape.
const MAX_SIDE: usize = 1024;
const MAX_SUMS: usize = 32;

#[derive(Clone, Copy)]
pub(crate) struct Tile {
    /// The operand number of the packed operand.
    pub right: usize,
    /// The loop that runs along the vectors.
    pub vector_loop: usize,
    /// The most rows.
    pub height: usize,
    /// The lanes of all vectors in a row.
    pub width: usize,
    /// The lanes of one vector.
    pub lanes: usize,
    /// The products that a [`Dot`](super::Dot) adds to each lane at once; if above 1, one loop counts them.
    pub group: usize,
    /// Whether the packed operand has [small bytes](super::has_small_bytes).
    pub is_small: bool,
}

const FIELDS: [&str; 7] = ["right", "loop", "height", "width", "lanes", "group", "small"];

impl Tile {
    /// What is recorded on `op`.
    pub fn of(op: Op<'_>) -> Option<Self> {
        let entries = op.attribute(marks::TILE)?.as_dictionary()?;
        let [right, vector_loop, height, width, lanes, group, small] = FIELDS.map(|key| {
            let number = entries.iter().find(|entry| entry.0 == key)?.1.as_int()?;
            usize::try_from(number).ok()
        });
        let side = |number: Option<usize>| number.filter(|number| (1..=MAX_SIDE).contains(number));
        Some(Self {
            right: right?,
            vector_loop: vector_loop?,
            height: side(height)?,
            width: side(width)?,
            lanes: side(lanes)?,
            group: side(group)?,
            is_small: small? == 1,
        })
    }

    pub fn record(self, op: Op<'_>) {
        let Self { right, vector_loop, height, width, lanes, group, is_small } = self;
        let number = |number: usize| Attribute::int(Type::int(op.context(), 64), number as i64);
        let numbers =
            [right, vector_loop, height, width, lanes, group, is_small.into()].map(number);
        let entries: Vec<_> = FIELDS.into_iter().zip(numbers).collect();
        op.set_attribute(marks::TILE, Attribute::dictionary(op.context(), &entries));
    }

    /// The dimension of the right operand that counts its panels, provided that it is packed for this tile.
    pub fn panel_axis(self, product: &Product<'_>) -> Option<usize> {
        let (generic, lane) = (&product.generic, AffineExpr::Dim(self.vector_loop));
        let (indices, extents) = (&generic.maps[self.right].results, generic.static_extents());
        let [panel, within] = [AffineOp::FloorDiv, AffineOp::Mod].map(|op| {
            let split =
                AffineExpr::binary(op, lane.clone(), AffineExpr::Constant(self.width as i64));
            indices.iter().position(|index| *index == split)
        });
        let (panel, within, kept) = (panel?, within?, generic.spanning_loops(product.operands[2])?);
        let (columns, shape) =
            ((*extents.get(self.vector_loop)?)?, product.tensor(1).ty().shape()?);
        let depth =
            (0..extents.len()).filter(|&dim| extents[dim] != Some(1) && !kept.contains(&Some(dim)));
        let is_in_panel =
            |dim: usize| extents[dim] > Some(0) && indices[panel..].contains(&AffineExpr::Dim(dim));
        let is_bare = |axis: usize| {
            let dim = indices[axis].as_dim().filter(|&dim| dim != self.vector_loop);
            dim.is_some_and(|dim| {
                (extents[dim] == Some(1) || (axis < panel) == kept.contains(&Some(dim)))
                    && !indices[..axis].contains(&indices[axis])
            })
        };
        let is_packed = kept.contains(&Some(self.vector_loop))
            && self.width.is_multiple_of(self.lanes)
            && self.height * self.width / self.lanes <= MAX_SUMS
            && within + 1 + usize::from(self.group > 1) == indices.len()
            && (self.group == 1 || shape[within + 1] == Some(self.group as i64))
            && [shape[panel], shape[within]]
                == [Some((columns - 1) / self.width as i64 + 1), Some(self.width as i64)]
            && (0..indices.len()).all(|axis| axis == panel || axis == within || is_bare(axis))
            && { depth }.all(is_in_panel);
        (is_packed && columns > 0).then_some(panel)
    }

    /// The product that `op` is, with the packed operand on the right.
    pub fn product<'m>(self, op: Op<'m>) -> Option<Product<'m>> {
        let product = Product::of(op)?;
        [product.swapped(), product].into_iter().find(|it| it.operands[1] == self.right)
    }
}

/// Whether a buffer only holds the sums behind an epilogue, which then never leave their kernel.
pub(crate) fn is_private_sum(buffer: Value<'_>) -> bool {
    let is_sum = |each: &Use<'_>| {
        let generic = Generic::of(each.op).filter(|_| Tile::of(each.op).is_some());
        generic.is_some_and(|it| it.outputs.len() > 1 && each.index == it.inputs.len())
    };
    let is_incidental = |each: &Use<'_>| {
        each.op.is(Opcode::Dealloc)
            || Generic::of(each.op).is_some_and(|it| it.fill_value().is_some())
    };
    let uses = buffer.some_uses(4);
    let mut others = uses.iter().filter(|each| !is_incidental(each));
    buffer.defined_by(Opcode::Alloc).is_some()
        && uses.len() < 4
        && others.next().is_some_and(is_sum)
        && others.next().is_none()
}
