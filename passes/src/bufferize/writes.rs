//! The ops that write: in place where that is safe, and otherwise to a new buffer.
//!
//! A tensor never changes, so overwriting its buffer is safe only if nothing can observe the old
//! elements afterwards. All four of these conditions must hold:
//!
//! 1. **The scope owns the memory** ([`Bufferizer::is_writable`]). An argument belongs to the
//!    caller, a constant to every call, and a buffer from outside a loop to the next iteration too.
//! 2. **The elements have distinct addresses** (`Region::may_repeat`). Under a stride of 0, writing
//!    one element would change others of the same tensor.
//! 3. **No later op observes the change** ([`Reader::observes`]). Each use still to come reads
//!    another part of the memory, or replaces the written part without reading it.
//! 4. **The op's own operands survive** ([`preserves_operands`]). Each of them lies elsewhere, or
//!    has every element read just before that same address is written.
//!
//! An insert whose source already lies in its window ([`is_in_place`]) writes nothing, and so needs
//! none of them.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Insert, InsertSlice, Size, Window};
use kerf_ir::{List, Op, Result, Value};

use super::Bufferizer;
use super::roots::{Buffer, Reader, Region, RootId};
use crate::contraction::copy_decision;
use crate::insert_checks::require_distinct_positions;
use crate::scalar::Checked;

/// With more uses to come than this, the write goes to a copy. It keeps the pass linear.
const MAX_READERS: usize = 32;

/// Another operand that an op reads or writes while it writes the buffer in question.
#[derive(Clone)]
pub(super) struct Access<'m> {
    pub buffer: Buffer<'m>,
    /// Whether each of its elements is read just before the same element of the output is written.
    pub is_elementwise: bool,
}

impl<'m> Access<'m> {
    /// An access that may touch any element at any time during the op.
    pub fn unordered(buffer: Buffer<'m>) -> Self {
        Self { buffer, is_elementwise: false }
    }
}

/// Condition 4: whether writing `written` of a root leaves `others` as the op needs them.
pub(super) fn preserves_operands<'m>(
    others: &[Access<'m>],
    root: RootId,
    written: &Region<'m>,
) -> bool {
    others.iter().filter(|other| other.buffer.root == root).all(|other| {
        let is_read_first = other.is_elementwise && other.buffer.region.coincides(written);
        is_read_first || other.buffer.region.is_disjoint(written)
    })
}

impl<'m> Reader<'m> {
    /// Condition 3: whether this use could tell that `written` has changed.
    fn observes(&self, written: &Region<'m>) -> bool {
        match self.direct.map(|(op, operand)| (op, op.opcode(), operand)) {
            // These read only their window.
            Some((op, Opcode::ExtractSlice | Opcode::Extract, _)) => {
                !self.region.narrowed(op).is_disjoint(written)
            }
            // An insert reads its destination only outside its window.
            Some((op, Opcode::InsertSlice | Opcode::ParallelInsertSlice, 1)) => {
                let window = self.region.narrowed(op);
                let is_replaced =
                    window.is_exact && window.footprint.contains(&written.footprint).is_yes();
                !is_replaced && !self.region.is_disjoint(written)
            }
            _ => !self.region.is_disjoint(written),
        }
    }
}

impl<'m> Bufferizer<'m, '_> {
    /// Conditions 1 to 3 for writing `written` of a root. The write may be made on behalf of an
    /// insert, whose own use of its destination then does not count.
    pub(super) fn may_write(
        &self,
        id: RootId,
        written: &Region<'m>,
        on_behalf_of: Option<Op<'m>>,
    ) -> bool {
        let mut later =
            self.roots[id].readers.range((self.now() + 1, 0)..).map(|(_, reader)| reader);
        let is_the_insert = |reader: &Reader<'m>| {
            reader.direct.is_some_and(|(op, operand)| Some(op) == on_behalf_of && operand != 0)
        };
        let is_unobserved = (later.by_ref().take(MAX_READERS))
            .all(|reader| is_the_insert(reader) || !reader.observes(written))
            && later.next().is_none();
        self.is_writable(id) && !written.may_repeat && is_unobserved
    }

    pub(super) fn copy(&mut self, from: Value<'m>, to: Value<'m>) {
        self.shared.counts.copies += 1;
        memref::NewCopy { source: from, target: to }.build(self.builder());
    }

    /// A dense copy of `buffer`, which has the shape of `tensor`.
    pub(super) fn snapshot(&mut self, tensor: Value<'m>, buffer: &Buffer<'m>) -> Buffer<'m> {
        let copy = self.allocate(tensor, buffer.sizes.clone());
        self.copy(buffer.memref, copy.memref);
        copy
    }

    /// Undefined elements may reach a result, which must not show what the memory held before.
    pub(super) fn zero(&self, buffer: &Buffer<'m>) {
        let (builder, element) = (self.builder(), buffer.memref.ty().element());
        let zero = crate::decompose::constant(builder, element, 0);
        Generic::elementwise(builder, &[], buffer.memref, |_, _| zero);
    }

    /// The buffer in which the current op makes `result` by updating `destination`. It holds the
    /// destination's elements if they are `needed`.
    pub(super) fn updatable(
        &mut self,
        destination: Value<'m>,
        result: Value<'m>,
        others: &[Access<'m>],
        needed: bool,
    ) -> Buffer<'m> {
        let old = self.existing(destination);
        if let Some(old) = &old
            && self.may_write(old.root, &old.region, None)
            && preserves_operands(others, old.root, &old.region)
        {
            return old.clone();
        }
        // The copy into the new buffer comes before the op has read any of its operands.
        let unordered = |buffer: &Buffer<'m>| Access::unordered(buffer.clone());
        let others = match needed {
            true => others.iter().map(|other| &other.buffer).chain(&old).map(unordered).collect(),
            false => others.to_vec(),
        };
        let new = self.fresh(result, self.sizes(destination), &others);
        match old {
            _ if !needed => {}
            Some(old) => self.copy(old.memref, new.memref),
            None => self.zero(&new),
        }
        new
    }

    pub(super) fn generic(&mut self, op: Op<'m>) -> Result<()> {
        let generic = Generic::of(op).ok_or_else(|| crate::unsupported(op))?;
        let mut buffers: Vec<Option<Buffer>> = Vec::new();
        for (operand, value) in op.operands().into_iter().enumerate() {
            super::dense_type(op, value.ty())?;
            buffers.push(match self.existing(value) {
                _ if !value.ty().is_tensor() => None,
                _ if operand >= generic.inputs.len() => {
                    Some(self.generic_output(&generic, operand, &buffers))
                }
                None if !generic.reads(operand) => Some(self.allocate(value, self.sizes(value))),
                _ => Some(self.buffer(value)),
            });
        }
        let operands: List<Value> = (buffers.iter().zip(op.operands()))
            .map(|(buffer, value)| buffer.as_ref().map_or(value, |buffer| buffer.memref))
            .collect();
        self.enter(generic.body());
        self.block()?;
        self.leave();
        let (inputs, outputs) = operands.split_at(generic.inputs.len());
        let new = Generic::create(self.builder(), inputs, outputs, &generic.maps);
        new.region(0).take_blocks(op.region(0));
        copy_decision(op, new);
        for (result, buffer) in
            op.results().into_iter().zip(buffers.drain(inputs.len()..).flatten())
        {
            self.define(result, buffer);
        }
        Ok(())
    }

    /// `earlier` has the buffers of the operands before this one.
    fn generic_output(
        &mut self,
        generic: &Generic<'m>,
        operand: usize,
        earlier: &[Option<Buffer<'m>>],
    ) -> Buffer<'m> {
        let (inputs, operands) = (generic.inputs.len(), generic.op.operands());
        let access = |other: usize| {
            let buffer =
                earlier.get(other).cloned().unwrap_or_else(|| self.existing(operands[other]))?;
            let is_elementwise = other < inputs
                && generic.visits_once(operand)
                && generic.maps[other] == generic.maps[operand];
            // A later output that is wholly overwritten gets its buffer after this one has.
            let holds_output = other >= inputs && (other < operand || !generic.replaces(other));
            let is_accessed = other != operand && (holds_output || generic.reads(other));
            is_accessed.then_some(Access { buffer, is_elementwise })
        };
        let others: Vec<Access> = (0..operands.len()).filter_map(access).collect();
        let (destination, result) = (operands[operand], generic.op.result(operand - inputs));
        self.updatable(destination, result, &others, !generic.replaces(operand))
    }

    pub(super) fn insert(&mut self, op: Op<'m>) -> Result<()> {
        let insert = Insert::of(op).expect("the op is an insert");
        let target = self.insert_target(op, insert.destination());
        let (value, indices) = (insert.scalar(), &insert.indices());
        memref::NewStore { value, memref: target.memref, indices }.build(self.builder());
        self.define(op.result(0), target);
        Ok(())
    }

    pub(super) fn insert_slice(&mut self, op: Op<'m>) -> Result<()> {
        let insert = InsertSlice::of(op).expect("the op is an insert");
        self.merge_placed(op);
        let source = self.buffer(insert.source());
        let destination =
            self.opened.get(&op).cloned().or_else(|| self.existing(insert.destination()));
        let target = match destination.filter(|destination| is_in_place(&source, destination, op)) {
            Some(destination) => destination,
            None => {
                let target = self.insert_target(op, insert.destination());
                let source = self.without_overlap(insert.source(), source, &target, op);
                self.copy_to_window(&source, &target, op);
                target
            }
        };
        self.opened.remove(&op);
        self.define(op.result(0), target);
        Ok(())
    }

    /// A buffer with the elements of `destination`, in which `op` may write its window.
    fn insert_target(&mut self, op: Op<'m>, destination: Value<'m>) -> Buffer<'m> {
        let old = self.opened.get(&op).cloned().or_else(|| self.existing(destination));
        match old {
            Some(old) if self.may_write(old.root, &old.region.narrowed(op), None) => old,
            _ => {
                let source = self.existing(op.operand(0)).map(Access::unordered);
                self.open_anew(op, op, old, source.as_slice())
            }
        }
    }

    /// `source`, or a copy of it if writing the window of `op` in `target` might change it.
    pub(super) fn without_overlap(
        &mut self,
        tensor: Value<'m>,
        source: Buffer<'m>,
        target: &Buffer<'m>,
        op: Op<'m>,
    ) -> Buffer<'m> {
        let overlaps =
            source.root == target.root && !source.region.is_disjoint(&target.region.narrowed(op));
        if overlaps { self.snapshot(tensor, &source) } else { source }
    }

    pub(super) fn copy_to_window(&mut self, source: &Buffer<'m>, target: &Buffer<'m>, op: Op<'m>) {
        let window = self.window_of(target, op);
        self.check_insert(op, &source.sizes, &window);
        self.copy(source.memref, window.memref);
    }

    /// Checks what a view of the window does not: the source's sizes, and that no element is written twice.
    pub(super) fn check_insert(&self, insert: Op<'m>, sizes: &[Size<'m>], window: &Buffer<'m>) {
        let builder = self.builder().located(insert.location());
        require_distinct_positions(builder, &Window::of(insert).unwrap_or_default());
        for (axis, (&size, &wanted)) in sizes.iter().zip(&window.sizes).enumerate() {
            let message = format!(
                "dimension {axis} of the inserted tensor has extent {{0}}, but the window has {{1}}"
            );
            builder.require(size, Compare::Eq, wanted, &message);
        }
    }

    /// Gives the window that was set aside for this insert back to its parent.
    pub(super) fn merge_placed(&mut self, insert: Op<'m>) {
        let Some(id) = self.reservations.remove(&insert) else { return };
        let placed = self.roots[id].placed.as_mut().expect("a reserved root is placed");
        placed.is_merged = true;
        let (parent, region) = (placed.parent, placed.region.inexact());
        let now = self.now();
        for ((position, _), _) in self.roots[id].readers.split_off(&(now + 1, 0)) {
            self.add_reader(parent, position, Reader { direct: None, region: region.clone() });
        }
    }
}

/// Whether `source` already lies in the window that `insert` would copy it to.
pub(super) fn is_in_place<'m>(
    source: &Buffer<'m>,
    destination: &Buffer<'m>,
    insert: Op<'m>,
) -> bool {
    source.root == destination.root && source.region.coincides(&destination.region.narrowed(insert))
}
