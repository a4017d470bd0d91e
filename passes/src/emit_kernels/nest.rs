//! A structured op as loops over flat memory.

use kerf_dialect::linalg::{Generic, LinearExpr};
use kerf_dialect::prelude::*;
use kerf_dialect::{Size, Sizes};
use kerf_ir::{AffineExpr, Attribute, Block, Builder, Op, Result, Type, Value};

use super::gathers::linear_loads;
use super::shapes::Operands;
use crate::combiner::Combiner;
use crate::marks;
use crate::scalar::Checked;
use crate::strided::Strided;
use crate::structured::check_range;

/// The length of a flat view, which stands for "all that there is".
const FLAT_LENGTH: i64 = 1 << 56;

#[derive(Clone)]
pub(super) struct Nest<'m> {
    pub body: Block<'m>,
    pub streams: Vec<Stream<'m>>,
    /// From the outside in.
    pub loops: Vec<Loop<'m>>,
    /// Whether the order of the sequential loops' iterations is free.
    pub may_reorder: bool,
    /// Whether the body only copies stream 0 to stream 1.
    pub is_copy: bool,
}

/// Something that the body reads or writes at a position that is linear in the loops' counters.
#[derive(Clone)]
pub(super) struct Stream<'m> {
    pub role: Role<'m>,
    /// The value that stands for it in the body.
    pub element: Value<'m>,
    /// A flat view of its memory. Without one, the position itself is read: a loop's counter.
    pub memory: Option<Value<'m>>,
    /// The position where all counters are zero.
    pub start: Size<'m>,
    /// Whether the program asked to prefetch it, or to write it past the caches.
    pub is_streamed: bool,
    /// Whether it may be touched outside a loop that turns out to be empty; see [`Nest::is_speculatable`].
    pub is_speculatable: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Role<'m> {
    Input,
    Output(Output<'m>),
}

#[derive(Clone, Copy)]
pub(super) struct Output<'m> {
    /// Which operand of the body's terminator it gets.
    pub number: usize,
    /// Whether it stays put along all sequential loops, and so can live in a register.
    pub accumulates: bool,
    /// What it starts as, if not what is in memory.
    pub initial: Option<Value<'m>>,
    pub combiner: Option<Combiner<'m>>,
}

#[derive(Clone)]
pub(super) struct Loop<'m> {
    pub extent: Size<'m>,
    /// One per stream.
    pub strides: Sizes<'m>,
    /// Whether its iterations depend on each other.
    pub is_sequential: bool,
}

impl<'m> Stream<'m> {
    pub fn output(&self) -> Option<Output<'m>> {
        if let Role::Output(output) = self.role { Some(output) } else { None }
    }

    pub fn element_bytes(&self) -> usize {
        self.element.ty().storage_bytes().unwrap_or(8)
    }
}

impl<'m> Nest<'m> {
    /// Reads `generic`, and erases those of its outputs' `fills` that the nest takes over.
    pub fn read(
        builder: Builder<'m>,
        generic: &Generic<'m>,
        Operands { extents, places }: Operands<'m>,
        fills: &[Option<Generic<'m>>],
    ) -> Result<Self> {
        let (body, inputs) = (generic.body(), generic.inputs.len());
        let is_copy = generic
            .copied_input()
            .is_some_and(|input| places[input].is_some() && generic.linear_map(input).is_some());
        let to_loop = |(dim, &extent): (usize, &Size<'m>)| Loop {
            extent,
            strides: Sizes::new(),
            is_sequential: !generic.is_parallel(dim) && extent != 1.into(),
        };
        let loops = extents.iter().enumerate().map(to_loop).collect();
        let mut nest = Self { body, streams: Vec::new(), loops, may_reorder: true, is_copy };

        for (operand, place) in places.into_iter().enumerate() {
            let (element, value) = (body.argument(operand), generic.op.operand(operand));
            let role = match (operand.checked_sub(inputs), &place, generic.linear_map(operand)) {
                (None, ..) if !element.is_used() => continue,
                (None, None, _) => {
                    element.replace_uses_with(value);
                    continue;
                }
                (None, _, None) => {
                    element.replace_uses_with(load_in_body(generic, operand));
                    continue;
                }
                (None, ..) => Role::Input,
                (Some(output), Some(_), Some(_)) => {
                    Role::Output(nest.output(generic, output, &fills[output]))
                }
                _ => return Err(crate::unsupported(generic.op)),
            };
            let (place, indices) =
                (place.expect("the operand is strided"), map_indices(generic, operand));
            nest.add_memory(
                builder,
                value,
                place,
                (&indices, &generic.maps[operand].results),
                (role, element),
            );
        }
        for (load, indices) in linear_loads(builder, generic) {
            let (builder, memref) = (builder.located(load.location()), load.memref());
            let place = Strided::of(builder, memref);
            for (axis, (index, &size)) in indices.iter().zip(&place.sizes).enumerate() {
                check_range(builder, index, &extents, size, &format!("dimension {axis}"));
            }
            let element = body.add_argument(memref.ty().element());
            load.replace_with(&[element]);
            nest.add_memory(builder, memref, place, (&indices, &[]), (Role::Input, element));
        }
        // Index arithmetic may have become dead, and its counters would keep loops from merging.
        for op in body.ops().collect::<Vec<_>>().into_iter().rev().filter(|op| !op.is_used()) {
            if matches!(
                op.opcode(),
                Opcode::AddI | Opcode::SubI | Opcode::MulI | Opcode::Constant | Opcode::LinalgIndex
            ) {
                op.erase();
            }
        }
        for op in generic.op.descendants().into_iter().filter(|op| counts_for(*op, generic.op)) {
            nest.add_counter(op);
        }
        Ok(nest)
    }

    fn output(
        &mut self,
        generic: &Generic<'m>,
        number: usize,
        fill: &Option<Generic<'m>>,
    ) -> Output<'m> {
        let (operand, yielded) = (generic.inputs.len() + number, self.body.yielded()[number]);
        let map = &generic.maps[operand];
        let mut sequential = (0..self.loops.len()).filter(|&dim| self.loops[dim].is_sequential);
        let is_speculatable = self.is_speculatable(
            generic.outputs[number],
            &map_indices(generic, operand),
            &map.results,
        );
        let accumulates = is_speculatable
            && sequential.all(|dim| !map.results.iter().any(|index| index.mentions(dim)));
        let combiner = Combiner::take(self.body.argument(operand), yielded).filter(|_| accumulates);
        self.may_reorder &= combiner.is_some() || generic.visits_once(operand);
        let fill =
            fill.as_ref().filter(|_| accumulates && generic.spanning_loops(operand).is_some());
        let initial = fill.and_then(Generic::fill_value);
        fill.inspect(|fill| fill.op.erase());
        Output { number, accumulates, initial, combiner }
    }

    fn add_memory(
        &mut self,
        builder: Builder<'m>,
        value: Value<'m>,
        place: Strided<'m>,
        (indices, written): (&[LinearExpr<Size<'m>>], &[AffineExpr]),
        (role, element): (Role<'m>, Value<'m>),
    ) {
        // Only a loop that the operand ignores may have a stride that is known to be zero: loads
        // move out of such loops, even if they turn out to be empty.
        let hide_zero =
            |stride: &Size<'m>| if *stride == 0.into() { builder.index(0).into() } else { *stride };
        let strides: Sizes = place.strides.iter().map(hide_zero).collect();
        let position = |weights: &mut dyn Iterator<Item = i64>| {
            let terms = weights.zip(&strides).filter(|(weight, _)| *weight != 0);
            let scaled =
                terms.map(
                    |(weight, &stride)| {
                        if weight == 1 { stride } else { stride.times(builder, weight) }
                    },
                );
            scaled.reduce(|sum, term| sum.plus(builder, term)).unwrap_or(0.into())
        };
        for (dim, each) in self.loops.iter_mut().enumerate() {
            each.strides.push(position(&mut indices.iter().map(|index| index.factors[dim])));
        }
        let terms = indices.iter().zip(&strides);
        let mut start = terms.fold(Size::from(0), |sum, (index, &stride)| {
            sum.plus(builder, index.constant.times(builder, stride))
        });
        // Indices into the flat view must not be negative.
        let only_ascends = value.ty().is_dense_memref()
            || strides.iter().all(|s| s.extent().is_some_and(|s| s > 0));
        let offset = match only_ascends {
            true => place.offset,
            false => {
                start = start.plus(builder, place.offset);
                0.into()
            }
        };
        let flat = flat_view(builder, place.base, offset);
        let is_speculatable = self.is_speculatable(value, indices, written);
        let is_streamed = match role {
            Role::Input => is_prefetched(value),
            Role::Output(_) => is_nontemporal(value),
        };
        self.streams.push(Stream {
            role,
            element,
            memory: Some(flat),
            start,
            is_streamed,
            is_speculatable,
        });
    }

    /// Whether `indices` are in bounds whenever the loops that they mention have begun, so that the
    /// access can move out of the others. Only an index that is `written` as a bare counter is checked
    /// even if some loop is empty.
    fn is_speculatable(
        &self,
        memref: Value<'m>,
        indices: &[LinearExpr<Size<'m>>],
        written: &[AffineExpr],
    ) -> bool {
        let is_safe = |(axis, index): (usize, &LinearExpr<Size<'m>>)| {
            let place = index.constant.extent().zip(memref.ty().extent(axis));
            written.get(axis).is_some_and(|index| index.as_dim().is_some())
                || index.factors.iter().all(|&factor| factor == 0)
                    && place.is_some_and(|(at, size)| (0..size).contains(&at))
        };
        self.loops.iter().all(|each| each.extent.extent() > Some(0))
            || indices.iter().enumerate().all(is_safe)
    }

    fn add_counter(&mut self, op: Op<'m>) {
        for (dim, each) in self.loops.iter_mut().enumerate() {
            each.strides
                .push(i64::from(linalg::Index::of(op).map(linalg::Index::dim) == Some(dim)).into());
        }
        // As an argument it is visible in nested regions too.
        let element = self.body.add_argument(Type::index(op.context()));
        op.replace_with(&[element]);
        self.streams.push(Stream {
            role: Role::Input,
            element,
            memory: None,
            start: 0.into(),
            is_streamed: false,
            is_speculatable: true,
        });
    }
}

/// All elements of `base` from `offset` on. Accesses through it are not checked.
pub(super) fn flat_view<'m>(builder: Builder<'m>, base: Value<'m>, offset: Size<'m>) -> Value<'m> {
    let (sizes, strides) =
        (Sizes::from_slice(&[FLAT_LENGTH.into()]), Sizes::from_slice(&[1.into()]));
    let flat = Strided { base, offset, sizes, strides }.build(builder);
    flat.defining_op()
        .inspect(|op| op.set_attribute(marks::IN_BOUNDS, Attribute::unit(op.context())));
    flat
}

fn map_indices<'m>(generic: &Generic<'m>, operand: usize) -> Vec<LinearExpr<Size<'m>>> {
    let linear = generic.linear_map(operand).expect("the map is linear");
    linear.into_iter().map(LinearExpr::into_sized).collect()
}

/// Whether `op` is a `linalg.index` of `generic`.
fn counts_for<'m>(op: Op<'m>, generic: Op<'m>) -> bool {
    op.is(Opcode::LinalgIndex)
        && op.ancestors().skip(1).find(|around| around.dialect() == "linalg") == Some(generic)
}

/// Reads an input whose indices round or wrap with a load of its own, which is checked.
fn load_in_body<'m>(generic: &Generic<'m>, operand: usize) -> Value<'m> {
    let (body, memref) = (Builder::at_start(generic.body()), generic.op.operand(operand));
    let counters: Sizes =
        (0..generic.loop_count()).map(|dim| linalg::Index::build(body, dim).into()).collect();
    let index = |index| body.affine(index, &counters, &[]).materialize(body);
    let indices: Vec<Value> = generic.maps[operand].results.iter().map(index).collect();
    memref::NewLoad { memref, indices: &indices }.value(body)
}

/// The buffer that a memref is a view of.
fn underlying(memref: Value<'_>) -> Value<'_> {
    let source = memref.defining_op().and_then(|op| op.operands().first().copied());
    source.filter(|source| source.ty().is_memref()).map_or(memref, underlying)
}

fn is_prefetched(memref: Value<'_>) -> bool {
    let buffer = underlying(memref);
    let mark = |block: Block<'_>| {
        block.parent().argument_attribute(buffer.index(), marks::PREFETCH).is_some()
    };
    buffer.argument_of().is_some_and(mark)
}

fn is_nontemporal(memref: Value<'_>) -> bool {
    let buffer = underlying(memref);
    buffer.block().is_some_and(|block| {
        block.yielded().into_iter().enumerate().any(|(index, result)| {
            block.parent().result_attribute(index, marks::NONTEMPORAL).is_some()
                && underlying(result) == buffer
        })
    })
}
