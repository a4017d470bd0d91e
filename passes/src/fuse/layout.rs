//! Chooses the order of each tensor's dimensions in memory.
//!
//! A register tile stores whole vectors, so a convolution makes its result with the channels last.
//! Each op after it then follows the order of its input, and a chain of them needs no transposition
//! but at its ends. A reordered result is transposed back for whoever can't follow; mostly nobody
//! is left, and that transposition is dead.

use std::ops::Range;

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{
    CollapseShape, Empty, ExpandShape, ExtractSlice, InsertSlice, Size, Sizes, Window,
};
use kerf_ir::{AffineExpr, AffineMap, Builder, Op, Value};
use kerf_kernel_rt::Target;
use rustc_hash::FxHashMap;

use super::draft::{Indexed, blank_like, is_on_plain_tensors, with_operands};
use super::roles::Roles;
use crate::constants::Constants;
use crate::contraction::{BATCH, COLUMNS, DEPTH, Product};

/// How far back the inserts that assemble a tensor are reordered with it.
const MAX_CHAIN: usize = 64;
/// With fewer channels, the planes of an image are as good as its pixels.
const MIN_CHANNELS: i64 = 8;

/// For each dimension in memory, which one of the program's tensor it is.
type Order = Vec<usize>;

#[derive(Clone)]
struct Stored<'m> {
    tensor: Value<'m>,
    order: Order,
}

struct Layouts<'m> {
    /// By the transposition that gives the program's tensor.
    stored: FxHashMap<Value<'m>, Stored<'m>>,
    constants: Constants<'m>,
}

pub(super) fn run(function: Op<'_>) {
    let mut layouts = Layouts { stored: FxHashMap::default(), constants: Constants::of(function) };
    for op in function.descendants() {
        let results = match op.opcode() {
            Opcode::Generic => Generic::of(op).and_then(|generic| layouts.generic(&generic)),
            _ => layouts.view_or_insert(op).map(|stored| vec![stored]),
        };
        results.inspect(|results| layouts.replace(op, results));
    }
}

fn picked<T: Clone, All: FromIterator<T>>(items: &[T], order: &[usize]) -> All {
    order.iter().map(|&axis| items[axis].clone()).collect()
}

/// The order that undoes `order`.
fn inverse(order: &[usize]) -> Order {
    let mut inverse: Order = (0..order.len()).collect();
    inverse.sort_by_key(|&at| order[at]);
    inverse
}

/// Whether `order` leaves the elements of `tensor` where they are.
fn changes_nothing(tensor: Value<'_>, order: &[usize]) -> bool {
    order.iter().filter(|&&axis| tensor.ty().extent(axis) != Some(1)).is_sorted()
}

fn transposed<'m>(builder: Builder<'m>, tensor: Value<'m>, order: &[usize]) -> Value<'m> {
    let sizes: Sizes = picked(&Size::dims(builder, tensor), order);
    let maps =
        [AffineMap::projection(order.len(), inverse(order)), AffineMap::identity(order.len())];
    let empty = Empty::build(builder, &sizes, tensor.ty());
    Generic::build(builder, &[tensor], &[empty], &maps, |_, x| vec![x[0]]).result(0)
}

fn estimated_count(tensor: Value<'_>) -> i64 {
    let extents = tensor.ty().shape().unwrap_or_default().into_iter();
    extents.map(|extent| extent.unwrap_or(Target::TYPICAL_EXTENT)).fold(1, i64::saturating_mul)
}

impl<'m> Layouts<'m> {
    fn replace(&mut self, op: Op<'m>, results: &[Stored<'m>]) {
        let mut restored = Vec::new();
        for (stored, old) in results.iter().zip(op.results()) {
            let mut new = stored.tensor;
            if !stored.order.is_sorted() {
                new = transposed(Builder::before(op), new, &inverse(&stored.order));
                self.stored.insert(new, stored.clone());
            }
            self.constants.inherit(old, &[new, stored.tensor]);
            restored.push(new);
        }
        op.replace_with(&restored);
    }

    /// `tensor` with its dimensions in `order`.
    fn in_order(
        &self,
        builder: Builder<'m>,
        tensor: Value<'m>,
        order: &[usize],
        depth: usize,
    ) -> Value<'m> {
        if order.is_sorted() {
            return tensor;
        }
        if let Some(stored) = self.stored.get(&tensor).filter(|stored| stored.order == order) {
            return stored.tensor;
        }
        let is_private = |_: &InsertSlice<'m>| depth > 0 && tensor.only_use().is_some();
        let insert = InsertSlice::defining(tensor).filter(is_private);
        insert
            .and_then(|insert| self.insert(builder, insert, order, depth - 1))
            .or_else(|| {
                blank_like(
                    builder,
                    tensor,
                    &picked::<_, Sizes>(&Size::dims(builder, tensor), order),
                )
            })
            .unwrap_or_else(|| transposed(builder, tensor, order))
    }

    fn insert(
        &self,
        builder: Builder<'m>,
        insert: InsertSlice<'m>,
        order: &[usize],
        depth: usize,
    ) -> Option<Value<'m>> {
        let window = Some(insert.window()).filter(|window| !window.dropped().contains(&true))?;
        let destination = self.in_order(builder, insert.destination(), order, depth);
        let source = self.in_order(builder, insert.source(), order, depth / 2);
        Some(InsertSlice::build(builder, source, destination, &picked(&window.ranges, order)))
    }

    fn view_or_insert(&self, op: Op<'m>) -> Option<Stored<'m>> {
        let Stored { tensor, order } =
            op.operands().iter().take(2).find_map(|it| self.stored.get(it))?;
        let builder = Builder::before(op);
        let new = if let Some(insert) = InsertSlice::of(op) {
            // Reordering a whole tensor for the sake of one part would cost more than it saves.
            let is_assembled =
                self.stored.contains_key(&insert.destination()) || starts_blank(insert);
            let tensor = is_assembled.then(|| self.insert(builder, insert, order, MAX_CHAIN))??;
            Stored { tensor, order: order.clone() }
        } else if let Some(slice) = ExtractSlice::of(op) {
            let window = Some(slice.window()).filter(|window| !window.dropped().contains(&true))?;
            let window: Window = picked(&window.ranges, order);
            Stored { tensor: ExtractSlice::build(builder, *tensor, &window), order: order.clone() }
        } else if let Some(expand) = ExpandShape::of(op) {
            let groups: Vec<Range<usize>> = picked(&expand.groups(), order);
            let order: Order = groups.iter().cloned().flatten().collect();
            let sizes: Sizes = picked(&expand.sizes(), &order);
            Stored {
                tensor: ExpandShape::build(builder, *tensor, &consecutive(&groups), &sizes),
                order,
            }
        } else {
            let groups = CollapseShape::of(op)?.groups();
            let (mut kept, places): (Order, _) = ((0..groups.len()).collect(), inverse(order));
            kept.sort_by_key(|&axis| places[groups[axis].start]);
            let groups: Vec<Range<usize>> = picked(&groups, &kept);
            let stay_together = groups.iter().cloned().flatten().eq(order.iter().copied());
            let tensor = stay_together
                .then(|| CollapseShape::build(builder, *tensor, &consecutive(&groups)))?;
            Stored { tensor, order: kept }
        };
        let shape: kerf_ir::Shape = picked(&op.result(0).ty().shape()?, &new.order);
        (new.tensor.ty() == op.result(0).ty().with_shape(&shape)).then_some(new)
    }

    fn generic(&self, generic: &Generic<'m>) -> Option<Vec<Stored<'m>>> {
        let (builder, inputs) = (Builder::before(generic.op), generic.inputs.len());
        let roles = Some(generic)
            .filter(|it| is_on_plain_tensors(it))
            .map(|it| Roles::of(it.op, &self.constants))?;
        let stored_order =
            |operand| Some(self.stored.get(&generic.op.operand(operand))?.order.clone());
        let mut orders: Vec<Option<Order>> = (0..generic.maps.len()).map(stored_order).collect();
        let leader = (0..inputs)
            .filter(|&input| orders[input].is_some() && generic.reads(input))
            .max_by_key(|&input| estimated_count(generic.inputs[input]));
        if let Some(roles) = &roles {
            let [left, _, sum] = roles.product.operands;
            orders[left] = left_order(roles, orders[left].take());
            orders[sum] = Some(sum_order(roles));
        } else if let Some(leader) =
            leader.filter(|_| Product::of(generic.op).is_none_or(|it| !it.has_reuse()))
        {
            let loops: Indexed =
                reordered(&Indexed::operands(generic)[leader], orders[leader].as_ref()?);
            let is_large = |output: Value<'m>| {
                estimated_count(output) / 8 <= estimated_count(generic.inputs[leader])
            };
            for output in
                (inputs..orders.len()).filter(|&output| is_large(generic.op.operand(output)))
            {
                orders[output] = Some(following(&loops, &generic.maps[output]));
            }
        }
        for (order, &output) in orders[inputs..].iter_mut().zip(&generic.outputs) {
            order.take_if(|order| changes_nothing(output, order));
        }
        orders.iter().any(Option::is_some).then_some(())?;

        let operands = Indexed::operands(generic).into_iter().zip(&orders);
        let operands = operands.map(|(operand, order)| match order {
            Some(order) => Indexed {
                tensor: self.in_order(builder, operand.tensor, order, MAX_CHAIN),
                ..reordered(&operand, order)
            },
            None => operand,
        });
        let new = with_operands(generic, generic.loop_count(), &operands.collect::<Vec<_>>());
        let results = new.results().into_iter().zip(orders.drain(inputs..));
        Some(
            results
                .map(|(tensor, order)| Stored { tensor, order: order.unwrap_or_default() })
                .collect(),
        )
    }
}

fn reordered<'m>(operand: &Indexed<'m>, order: &[usize]) -> Indexed<'m> {
    Indexed { tensor: operand.tensor, indices: picked(&operand.indices, order) }
}

/// Groups of the same lengths, one after another.
fn consecutive(groups: &[Range<usize>]) -> Vec<Range<usize>> {
    let mut end = 0;
    let next = |group: &Range<usize>| {
        end += group.len();
        end - group.len()..end
    };
    groups.iter().map(next).collect()
}

/// Whether `insert` is one of a few that fill a new tensor.
fn starts_blank(insert: InsertSlice<'_>) -> bool {
    let chain = std::iter::successors(Some(insert), |it| InsertSlice::defining(it.destination()));
    let first = chain.take(MAX_CHAIN).last().unwrap_or(insert).destination();
    Empty::defining(first).is_some() || super::draft::fill_value(first).is_some()
}

/// The order in which the loops of `output` run through `leader`. Its other dimensions stay put.
fn following(leader: &Indexed<'_>, output: &AffineMap) -> Order {
    let place = |axis: usize| {
        let dim = output.results[axis].as_dim()?;
        leader.indices.iter().rposition(|index| index.mentions(dim))
    };
    let mut moved: Order =
        (0..output.results.len()).filter(|&axis| place(axis).is_some()).collect();
    moved.sort_by_key(|&axis| place(axis));
    let mut moved = moved.into_iter();
    (0..output.results.len())
        .map(|axis| place(axis).and_then(|_| moved.next()).unwrap_or(axis))
        .collect()
}

/// The dimensions of `operand`, with the one of loop `dim` last. The groups of a grouped convolution
/// come along with their channels, so that the two can be collapsed again.
fn ending_with(product: &Product<'_>, which: usize, dim: usize) -> Order {
    let (indices, batch) =
        (&product.generic.maps[product.operands[which]].results, product.loops(BATCH));
    let mut order: Order = (0..indices.len()).collect();
    if let Some(last) = indices.iter().rposition(|index| index.mentions(dim)) {
        let is_group = |&axis: &usize| {
            product.is_windowed(0) && batch.iter().any(|&dim| indices[axis].mentions(dim))
        };
        let first = (0..last).rev().take_while(is_group).last().unwrap_or(last);
        order[first..].rotate_left(last + 1 - first);
    }
    order
}

fn sum_order(roles: &Roles<'_>) -> Order {
    ending_with(&roles.product, 2, roles.vector_loop)
}

/// A tile reads a few rows of its left operand along their depth, or else whole vectors of it.
fn left_order(roles: &Roles<'_>, stored: Option<Order>) -> Option<Order> {
    let (product, extents) = (&roles.product, roles.product.generic.static_extents());
    let (left, indices) = (product.tensor(0), &product.generic.maps[product.operands[0]].results);
    let wanted = match roles.is_lanewise() {
        true => Some(roles.vector_loop),
        // With few columns, a transposition would take longer than the product.
        false if product.extent(COLUMNS) < Some(4 * MIN_CHANNELS) && !product.is_windowed(0) => {
            None
        }
        false => {
            let is_channel = |&dim: &usize| {
                extents[dim] >= Some(MIN_CHANNELS) && indices.contains(&AffineExpr::Dim(dim))
            };
            product.loops(DEPTH).into_iter().filter(is_channel).max_by_key(|&dim| extents[dim])
        }
    };
    let current = stored.clone().unwrap_or_else(|| (0..indices.len()).collect());
    let innermost = current.into_iter().rfind(|&axis| left.ty().extent(axis) != Some(1))?;
    let is_in_depth = !roles.is_lanewise()
        && product.loops(DEPTH).iter().any(|&dim| indices[innermost].as_dim() == Some(dim));
    match wanted.filter(|&dim| !is_in_depth && !indices[innermost].mentions(dim)) {
        Some(dim) => Some(ending_with(product, 0, dim)),
        None => stored,
    }
}
