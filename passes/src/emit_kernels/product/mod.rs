//! The kernel of a tiled product.
//!
//! ```text
//! parallel: outer loops, blocks of strips, panels
//!     for each block of depth                  the panel's part of it stays in the first-level cache
//!         for each strip of a few rows
//!             for each step in depth           the tile of sums stays in registers
//! ```
//!
//! `plan` sizes the blocks, `strips` says where the rows lie, `sums` writes the steps in depth, and
//! `finish` the epilogue. No size depends on the threads, and so no result does.

mod dot;
mod finish;
mod plan;
mod strips;
mod sums;

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Sizes};
use kerf_ir::{AffineExpr, Builder, List, Op, Result, Type, Value};

use self::plan::Plan;
use super::access::Tile as Access;
use super::nest::{Loop, Nest, flat_view};
use super::shapes::Operands;
use crate::contraction::{Product, Tile, arguments_behind};
use crate::scalar::quotient;
use crate::strided::Strided;

pub(super) struct Kernel<'m> {
    product: Product<'m>,
    tile: Tile,
    nest: Nest<'m>,
    /// The streams of left, right and sum.
    streams: [usize; 3],
    /// Whether the final sums are stored, beside what the epilogue makes of them.
    stores_sum: bool,
    plan: Plan<'m>,
}

/// The position in each stream at some point of the loops.
#[derive(Clone)]
struct At<'m> {
    builder: Builder<'m>,
    positions: Sizes<'m>,
}

impl<'m> At<'m> {
    fn within(&self, builder: Builder<'m>) -> Self {
        Self { builder, positions: self.positions.clone() }
    }

    /// `count` iterations of `each` further on.
    fn moved(&self, each: &Loop<'m>, count: impl Into<Size<'m>>) -> Self {
        let (builder, count) = (self.builder, count.into());
        let moved = |(position, stride): (&Size<'m>, &Size<'m>)| {
            position.plus(builder, count.times(builder, *stride))
        };
        Self { builder, positions: self.positions.iter().zip(&each.strides).map(moved).collect() }
    }

    /// Runs `body` in each iteration of `loops`, and carries values from one to the next.
    fn repeat(
        &self,
        loops: &[Loop<'m>],
        carried: List<Value<'m>>,
        body: &dyn Fn(&Self, List<Value<'m>>) -> List<Value<'m>>,
    ) -> List<Value<'m>> {
        match loops.split_first() {
            None => body(self, carried),
            Some((each, inner)) if each.extent == 1.into() => self.repeat(inner, carried, body),
            Some((each, inner)) => {
                let steps = scf::Steps::up_to(each.extent);
                let trip = |inside, counter: Value<'m>, carried: &[Value<'m>]| {
                    self.within(inside).moved(each, counter).repeat(inner, carried.into(), body)
                };
                scf::For::build(self.builder, steps, &carried, trip).results()
            }
        }
    }
}

/// Some strips by one panel.
struct Block<'m> {
    at: At<'m>,
    first_strip: Size<'m>,
    strips: Size<'m>,
    /// The lanes of each vector in a row. Only the last panel's last may be short.
    vectors: Vec<usize>,
    /// Where the sums wait, row by row, for the next block of depth or for the epilogue.
    waiting: Option<Value<'m>>,
}

impl<'m> Kernel<'m> {
    /// Reads `generic`, if `kerf-fuse` has tiled it.
    pub fn read(
        builder: Builder<'m>,
        generic: &Generic<'m>,
        operands: &Operands<'m>,
        fills: &[Option<Generic<'m>>],
        stores_sum: bool,
    ) -> Result<Option<Self>> {
        let found = Tile::of(generic.op).and_then(|tile| Some((tile, tile.product(generic.op)?)));
        let Some((tile, product)) = found else { return Ok(None) };
        let packed = tile.panel_axis(&product).zip(operands.places[tile.right].as_ref());
        let packed = packed.filter(|&(panel_axis, place)| is_dense_from(place, panel_axis + 1));
        let Some((panel_axis, place)) = packed else { return Ok(None) };
        let Some(flat) = within_panel(&product, tile, panel_axis) else { return Ok(None) };
        let panel_stride = place.strides[panel_axis];

        // A fill of any other output is simply overwritten.
        let mut fills = fills.to_vec();
        fills[1..].fill(None);
        let nest = Nest::read(builder, &flat, operands.clone(), &fills)?;
        let stream_of = |operand: usize| {
            nest.streams.iter().position(|stream| stream.element == nest.body.argument(operand))
        };
        let streams =
            product.operands.map(|operand| stream_of(operand).expect("the body uses all three"));
        let behind = product.factors.map(|factor| {
            arguments_behind(nest.body, factor).into_iter().filter_map(stream_of).collect()
        });
        let plan = Plan::new(builder, &nest, (&product, tile), &behind, streams, panel_stride);
        Ok(Some(Self { product, tile, nest, streams, stores_sum, plan }))
    }

    /// Writes the kernel in place of its generic.
    pub fn emit(self, builder: Builder<'m>) {
        let (plan, width) = (&self.plan, self.tile.width);
        let blocks =
            quotient(builder, plan.strips.count.plus(builder, plan.per_block - 1), plan.per_block);
        let extents = plan.outer.iter().map(|each| each.extent).chain([blocks, plan.panels.extent]);
        let counters: Vec<_> = extents.map(scf::Steps::up_to).collect();
        let kernel = scf::Parallel::build(builder, &counters, |inside, counters| {
            let positions = self.nest.streams.iter().map(|stream| stream.start).collect();
            let (block, panel) = (counters[plan.outer.len()], counters[plan.outer.len() + 1]);
            let loops = plan.outer.iter().zip(counters).chain([(&plan.panels, &panel)]);
            let at = loops.fold(At { builder: inside, positions }, |at, (each, &counter)| {
                at.moved(each, counter)
            });
            let (whole, rest) = (plan.columns / width, plan.columns % width);
            if whole == 0 || rest == 0 {
                return self.block(at, block, width.min(plan.columns));
            }
            let is_whole = inside.compare(panel, Compare::Slt, inside.index(whole as i64));
            inside.either(is_whole, |inside, is_whole| {
                self.block(at.within(inside), block, if is_whole { width } else { rest });
            });
        });
        self.tile.record(*kernel);
        // The sums' buffer is dead once nothing frees it. A dynamic one still lends its extents.
        let sum = self.product.tensor(2);
        if !self.stores_sum && self.initial().is_some() && sum.ty().static_shape().is_some() {
            sum.users().filter(|user| user.is(Opcode::Dealloc)).for_each(Op::erase);
        }
        self.product.generic.op.erase();
    }

    fn block(&self, at: At<'m>, number: Value<'m>, width: usize) {
        let (plan, builder, lanes) = (&self.plan, at.builder, self.tile.lanes);
        let first_strip = Size::from(number).times(builder, plan.per_block);
        let strips = match plan.strips.count.extent() {
            Some(count) if count % plan.per_block == 0 => plan.per_block.into(),
            _ => {
                let left = plan.strips.count.minus(builder, first_strip).materialize(builder);
                builder.minsi(builder.index(plan.per_block), left).into()
            }
        };
        let vectors = (0..width).step_by(lanes).map(|first| lanes.min(width - first)).collect();
        let elements = plan.per_block * (plan.strips.tall * self.tile.width) as i64;
        let waiting =
            plan.has_waiting_sums.then(|| Scratch::new(builder, elements, self.sum_type()));
        let block =
            Block { at, first_strip, strips, vectors, waiting: waiting.as_ref().map(|it| it.flat) };
        self.sum_block(&block);
        if let Some(waiting) = waiting {
            self.finish_block(&block, waiting.flat);
            waiting.free(builder);
        }
    }

    /// What all sums start from, unless that is in memory.
    fn initial(&self) -> Option<Value<'m>> {
        self.nest.streams[self.streams[2]].output()?.initial
    }

    fn sum_type(&self) -> Type<'m> {
        self.product.tensor(2).ty().element()
    }

    /// `width` lanes of a stream from `at` on.
    fn access(&self, at: &At<'m>, stream: usize, width: usize) -> Access<'m, '_> {
        Access {
            builder: at.builder,
            stream: &self.nest.streams[stream],
            position: at.positions[stream],
            width,
            lane_stride: self.plan.lanes.strides[stream],
            rows: 1,
            row_stride: 0.into(),
        }
    }

    /// The values at `at` of the body's arguments with these numbers.
    fn elements(
        &self,
        at: &At<'m>,
        arguments: &[usize],
        width: usize,
    ) -> Vec<(Value<'m>, Value<'m>)> {
        let is_wanted = |element: Value<'m>| arguments.contains(&element.index());
        let streams =
            self.nest.streams.iter().enumerate().filter(|(_, stream)| is_wanted(stream.element));
        streams
            .map(|(number, stream)| (stream.element, self.access(at, number, width).load()[0]))
            .collect()
    }
}

/// The generic as it runs within one panel, if all its indices are then linear.
fn within_panel<'m>(product: &Product<'m>, tile: Tile, panel_axis: usize) -> Option<Generic<'m>> {
    let mut flat = product.generic.clone();
    let indices = &mut flat.maps[tile.right].results;
    let within = indices.len() - 1 - usize::from(tile.group > 1);
    (indices[panel_axis], indices[within]) =
        (AffineExpr::Constant(0), AffineExpr::Dim(tile.vector_loop));
    let is_linear = (0..flat.maps.len()).all(|operand| flat.linear_map(operand).is_some());
    is_linear.then_some(flat)
}

/// Whether the dimensions from `first` on leave no gaps.
fn is_dense_from(place: &Strided<'_>, first: usize) -> bool {
    let mut axes = place.sizes[first..].iter().zip(&place.strides[first..]).rev();
    axes.try_fold(1, |step: i64, (size, &stride)| {
        step.checked_mul(size.extent()?).filter(|_| stride == step.into())
    })
    .is_some()
}

/// A small buffer of one iteration of the parallel loop, which ends up on the thread's stack.
struct Scratch<'m> {
    memref: Value<'m>,
    flat: Value<'m>,
}

impl<'m> Scratch<'m> {
    fn new(builder: Builder<'m>, elements: i64, element: Type<'m>) -> Self {
        let ty = Type::memref(&[Some(elements)], element, None);
        let memref = memref::NewAlloc { sizes: &[], symbols: &[], ty }.value(builder);
        Self { memref, flat: flat_view(builder, memref, 0.into()) }
    }

    fn free(self, builder: Builder<'m>) {
        memref::NewDealloc { memref: self.memref }.build(builder);
    }
}

fn load<'m>(
    builder: Builder<'m>,
    memref: Value<'m>,
    position: Size<'m>,
    lanes: usize,
) -> Value<'m> {
    let (indices, element) = (&[position.materialize(builder)], memref.ty().element());
    match lanes {
        1 => memref::NewLoad { memref, indices }.value(builder),
        _ => vector::NewLoad { memref, indices, ty: Type::vector(lanes, element) }.value(builder),
    }
}

fn store<'m>(builder: Builder<'m>, value: Value<'m>, memref: Value<'m>, position: Size<'m>) {
    let indices = &[position.materialize(builder)];
    match value.ty().is_vector() {
        true => drop(vector::NewStore { value, memref, indices }.build(builder)),
        false => drop(memref::NewStore { value, memref, indices }.build(builder)),
    }
}
