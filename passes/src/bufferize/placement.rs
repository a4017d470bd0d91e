//! Chooses where a new tensor goes: straight into the window of the insert that will receive it,
//! over an input that dies as it is made, or else into a new allocation.
//!
//! The inserts that assemble a tensor from pieces form a *chain*, each the only user of the one
//! before. Its buffer is *opened* when the first piece needs it, and each piece's window is set
//! aside as a root of its own until its insert comes.

use kerf_dialect::prelude::*;
use kerf_dialect::{
    Empty, Expr, Footprint, Insert, Range, Size, Sizes, SliceWrite, Window, destination,
};
use kerf_ir::{Op, Use, Value};

use super::roots::{Buffer, Placed, RESERVED, Reader};
use super::writes::{Access, preserves_operands};
use super::{Bufferizer, shape_of};
use crate::strided::subview;

/// How far a search follows a chain. It keeps the pass linear.
const MAX_STEPS: usize = 64;

fn is_insert(op: Op<'_>) -> bool {
    op.is(Opcode::InsertSlice) || op.is(Opcode::ParallelInsertSlice)
}

/// The one use of a tensor that reads its elements.
fn only_reader(tensor: Value<'_>) -> Option<Use<'_>> {
    let uses = tensor.some_uses(MAX_STEPS);
    let mut readers = uses.iter().filter(|each| !each.op.is(Opcode::Dim));
    readers.next().copied().filter(|_| readers.next().is_none() && uses.len() < MAX_STEPS)
}

impl<'m> Bufferizer<'m, '_> {
    /// Memory for `tensor`, which the current op writes while it uses `others`.
    pub(super) fn fresh(
        &mut self,
        tensor: Value<'m>,
        sizes: Sizes<'m>,
        others: &[Access<'m>],
    ) -> Buffer<'m> {
        let placed =
            self.receiver(tensor).and_then(|insert| self.place(tensor, &sizes, insert, others));
        placed
            .or_else(|| self.reusable_input(tensor, &sizes, others))
            .unwrap_or_else(|| self.allocate(tensor, sizes))
    }

    fn reusable_input(
        &self,
        tensor: Value<'m>,
        sizes: &Sizes<'m>,
        others: &[Access<'m>],
    ) -> Option<Buffer<'m>> {
        let fits = |input: &Buffer<'m>| {
            let same = |(&a, &b): (&Size<'m>, &Size<'m>)| {
                a.extent() == b.extent() && Expr::from(a).same_as(&b.into())
            };
            let mut sharing = others.iter().filter(|other| other.buffer.root == input.root);
            input.memref.ty().element() == tensor.ty().element()
                && input.sizes.iter().zip(sizes).all(same)
                && self.is_last_use(input)
                && sharing.all(|other| other.is_elementwise && other.buffer.memref == input.memref)
        };
        others.iter().map(|other| &other.buffer).find(|input| fits(input)).cloned()
    }

    /// The insert whose source `tensor` will be, after any updates in place.
    fn receiver(&self, mut tensor: Value<'m>) -> Option<Op<'m>> {
        for _ in 0..MAX_STEPS {
            let uses = tensor.some_uses(MAX_STEPS).into_iter();
            let ((_, is_direct), last) = uses
                .filter_map(|each| Some((self.position_of(each.op)?, each)))
                .max_by_key(|each| each.0)?;
            tensor = match destination::operands(last.op) {
                _ if !is_direct => return None,
                _ if is_insert(last.op) && last.index == 0 => return Some(last.op),
                Some(updated) if updated.contains(&last.index) => {
                    last.op.result(last.index - updated.start)
                }
                _ if last.op.is(Opcode::TensorCast) => last.op.result(0),
                _ => return None,
            };
        }
        None
    }

    fn place(
        &mut self,
        tensor: Value<'m>,
        sizes: &Sizes<'m>,
        insert: Op<'m>,
        others: &[Access<'m>],
    ) -> Option<Buffer<'m>> {
        let window = Window::of(insert)?;
        let fits = crate::shapes_agree(&window.shape(), &shape_of(sizes));
        let is_ready = fits
            && !self.reservations.contains_key(&insert)
            && self.make_available(&SliceWrite::of(insert)?.window_operands(), MAX_STEPS / 8);
        let head = is_ready.then(|| self.chain_head(insert))??;
        let whole = self.open(head, insert, others)?;

        let window = self.window_of(&whole, insert);
        self.check_insert(insert, sizes, &window);
        let placed = Placed { parent: whole.root, region: window.region.clone(), is_merged: false };
        let window = self.with_shape(window, &shape_of(sizes)).ok()?;
        let buffer = self.new_root(tensor, window.memref, window.sizes, true);
        self.roots[buffer.root].placed = Some(placed);
        self.reservations.insert(insert, buffer.root);
        Some(buffer)
    }

    /// The first insert still to come of the chain that leads to `insert`, if none from there on
    /// touches the window of `insert` before it does.
    fn chain_head(&self, insert: Op<'m>) -> Option<Op<'m>> {
        let (window, mut head) = (Footprint::of(insert)?, insert);
        for _ in 0..MAX_STEPS {
            let tensor = destination_of(head);
            if self.buffers.contains_key(&tensor) || Empty::defining(tensor).is_some() {
                return Some(head);
            }
            head = tensor
                .defined_by(Opcode::InsertSlice)
                .filter(|&earlier| earlier != self.scope().current)?;
            only_reader(tensor).filter(|_| {
                Footprint::of(head).is_some_and(|other| other.is_disjoint(&window).is_yes())
            })?;
        }
        None
    }

    /// The buffer that the chain from `head` will write, if the current op may write the window of
    /// `insert` in it now.
    fn open(&mut self, head: Op<'m>, insert: Op<'m>, others: &[Access<'m>]) -> Option<Buffer<'m>> {
        let (tensor, was_open) = (destination_of(head), self.opened.contains_key(&head));
        let old = self.opened.get(&head).cloned().or_else(|| self.existing(tensor));
        let is_usable = |old: &Buffer<'m>| {
            let window = old.region.narrowed(insert);
            window.is_exact
                && self.may_write(old.root, &old.region, Some(head))
                && preserves_operands(others, old.root, &window)
        };
        let buffer = match old {
            Some(old) if is_usable(&old) => old,
            _ if was_open || head.result_count() == 0 => return None,
            // The insert could still work in place, which for a small window is the better deal.
            Some(old) if self.is_writable(old.root) && surroundings(insert).is_none() => {
                return None;
            }
            None if !self.make_available(&tensor.defining_op()?.operands(), MAX_STEPS / 8) => {
                return None;
            }
            _ => self.open_anew(head, insert, old, others),
        };
        // Nothing else may write, take or free the buffer before the chain begins.
        let reader = Reader { direct: Some((head, RESERVED)), region: buffer.region.clone() };
        self.add_reader(buffer.root, self.position_of(head)?.0, reader);
        self.opened.insert(head, buffer.clone());
        Some(buffer)
    }

    /// A new buffer for the chain from `head`, with those elements of `old` that `insert` leaves.
    pub(super) fn open_anew(
        &mut self,
        head: Op<'m>,
        insert: Op<'m>,
        old: Option<Buffer<'m>>,
        others: &[Access<'m>],
    ) -> Buffer<'m> {
        let buffers = others.iter().map(|other| &other.buffer).chain(&old);
        let others: Vec<_> = buffers.map(|buffer| Access::unordered(buffer.clone())).collect();
        let new = self.fresh(head.result(0), self.sizes(destination_of(head)), &others);
        if is_covered(head) {
            return new;
        }
        match (old, surroundings(insert)) {
            (None, _) => self.zero(&new),
            (Some(old), None) => self.copy(old.memref, new.memref),
            (Some(old), Some(windows)) => {
                for window in windows {
                    let [from, to] =
                        [&old, &new].map(|buffer| subview(self.builder(), buffer.memref, &window));
                    self.copy(from, to);
                }
            }
        }
        new
    }

    /// Whether `values` are, or by moving cheap arithmetic up can be, defined before the current op.
    fn make_available(&mut self, values: &[Value<'m>], depth: usize) -> bool {
        let current = self.scope().current;
        values.iter().all(|&value| {
            let is_pending = |op: &Op<'m>| {
                op.block() == current.block()
                    && self.positions.get(op).is_some_and(|&at| at >= self.now())
            };
            let Some(op) = value.defining_op().filter(is_pending) else { return true };
            let cannot_fail = op.dialect() == "arith" && !op.opcode().divides();
            let moves = cannot_fail
                && !value.ty().is_tensor()
                && depth > 0
                && self.make_available(&op.operands(), depth - 1);
            if moves {
                op.move_before(current);
                self.positions.remove(&op);
            }
            moves
        })
    }
}

/// Whether the chain from `head` writes every element before anything reads one.
fn is_covered(head: Op<'_>) -> bool {
    let chain = std::iter::successors(Some(head), |insert| {
        only_reader(insert.result(0))
            .filter(|next| next.op.name() == head.name() && next.index == 1)
            .map(|next| next.op)
    });
    let parts: Option<Vec<Footprint>> = chain.take(MAX_STEPS).map(Footprint::of).collect();
    parts.is_some_and(|parts| Footprint::cover(&parts, &Expr::dims(destination_of(head))).is_yes())
}

fn destination_of(link: Op<'_>) -> Value<'_> {
    let of_element = || Insert::of(link).map(Insert::destination);
    let destination = SliceWrite::of(link).map(SliceWrite::destination).or_else(of_element);
    destination.expect("a chain consists of inserts")
}

/// The blocks around the window of `insert`, if that is a static block of over half its tensor.
fn surroundings<'m>(insert: Op<'m>) -> Option<Vec<Window<'m>>> {
    let insert = SliceWrite::of(insert)?;
    let (window, ty) = (insert.window(), insert.destination().ty());
    let extents = ty.static_shape()?;
    let is_large = insert.source().ty().element_count()? > ty.element_count()? / 2;
    let mut inside: Window = extents.iter().map(|&extent| Range::new(0, extent, 1)).collect();
    let mut blocks = Vec::new();
    for (axis, range) in window.ranges.iter().enumerate() {
        let (start, size) = range
            .offset
            .extent()
            .zip(range.size.extent())
            .filter(|_| is_large && range.stride == 1.into())?;
        let end = start.checked_add(size).filter(|&end| end <= extents[axis])?;
        for (from, to) in
            [(0, start), (end, extents[axis])].into_iter().filter(|(from, to)| from < to)
        {
            inside.ranges[axis] = Range::new(from, to - from, 1);
            blocks.push(inside.clone());
        }
        inside.ranges[axis] = Range::new(start, size, 1);
    }
    Some(blocks)
}
