//! Allocations, who will still read them, and when they die.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::rc::Rc;

use kerf_dialect::prelude::*;
use kerf_dialect::{Footprint, Size, Sizes};
use kerf_ir::{Block, Builder, Op, Type, Value};

use super::{Bufferizer, shape_of};

/// A place in a block: 2n at op number n, and 2n + 1 inside that op's regions, where a use may come
/// after the op has begun to write.
pub(super) type Position = usize;

/// Stands for the operand's number in a reader that reads nothing. It marks the buffer of a chain of
/// inserts (see `placement`) as taken, so that no other op writes it.
pub(super) const RESERVED: usize = usize::MAX;

pub(super) type RootId = usize;

/// Where a tensor's elements are.
#[derive(Clone)]
pub(super) struct Buffer<'m> {
    pub memref: Value<'m>,
    /// Constant exactly where the memref's type is static.
    pub sizes: Sizes<'m>,
    pub root: RootId,
    pub region: Region<'m>,
    /// Whether it is all of its root, dense and in order, though perhaps reshaped.
    pub is_whole: bool,
}

/// A part of a root, in the root's own dimensions.
#[derive(Clone)]
pub(super) struct Region<'m> {
    pub footprint: Rc<Footprint<'m>>,
    /// Whether the tensor is the footprint's slice, rather than only lying somewhere within it.
    pub is_exact: bool,
    /// Whether a stride of 0 may give several elements one address, so that it can't be written.
    pub may_repeat: bool,
}

/// Memory that no other root's writes can touch.
pub(super) struct Root<'m> {
    /// The depth of the scope that may write it, and whose positions its readers have.
    pub depth: usize,
    pub is_writable: bool,
    /// The memref to free, if it is that scope's job.
    pub allocation: Option<Value<'m>>,
    pub readers: BTreeMap<(Position, usize), Reader<'m>>,
    pub last_use: Position,
    pub placed: Option<Placed<'m>>,
}

/// A window of another root that was set aside for what an insert will put there.
#[derive(Clone)]
pub(super) struct Placed<'m> {
    pub parent: RootId,
    pub region: Region<'m>,
    /// Whether the insert has happened, which makes the window part of its parent again.
    pub is_merged: bool,
}

#[derive(Clone)]
pub(super) struct Reader<'m> {
    /// The op and operand, unless the use is inside the regions of an op of the scope.
    pub direct: Option<(Op<'m>, usize)>,
    pub region: Region<'m>,
}

pub(super) struct Scope<'m> {
    pub block: Block<'m>,
    /// The ops that the block had on entry.
    pub ops: Rc<[Op<'m>]>,
    pub current: Op<'m>,
    /// The roots to free, by when they were last known to die.
    owned: BinaryHeap<Reverse<(Position, RootId)>>,
}

impl<'m> Region<'m> {
    pub fn whole(tensor: Value<'m>) -> Self {
        let is_exact = tensor.ty().rank().is_some();
        let footprint =
            if is_exact { Footprint::whole(tensor) } else { Footprint { spans: Vec::new() } };
        Self { footprint: footprint.into(), is_exact, may_repeat: false }
    }

    /// Somewhere within this region, in an arrangement that is not tracked.
    pub fn inexact(&self) -> Self {
        Self { is_exact: false, ..self.clone() }
    }

    /// The part that an op's window or indices select.
    pub fn narrowed(&self, op: Op<'m>) -> Self {
        let inner = self.is_exact.then(|| self.footprint.compose(&Footprint::of(op)?)).flatten();
        inner.map_or_else(
            || self.inexact(),
            |footprint| Self {
                footprint: footprint.into(),
                is_exact: true,
                may_repeat: self.may_repeat,
            },
        )
    }

    pub fn is_disjoint(&self, other: &Self) -> bool {
        self.footprint.is_disjoint(&other.footprint).is_yes()
    }

    /// Whether two tensors of one shape have each element at the same address.
    pub fn coincides(&self, other: &Self) -> bool {
        self.is_exact && other.is_exact && self.footprint.equals(&other.footprint).is_yes()
    }
}

impl<'m> Bufferizer<'m, '_> {
    pub(super) fn scope(&self) -> &Scope<'m> {
        self.scopes.last().expect("ops are translated inside a scope")
    }

    pub(super) fn now(&self) -> Position {
        self.positions[&self.scope().current]
    }

    pub(super) fn enter(&mut self, block: Block<'m>) {
        let ops: Rc<[Op]> = block.ops().collect();
        self.positions.extend(ops.iter().zip(0..).map(|(&op, number)| (op, 2 * number + 2)));
        let current = ops.first().copied().unwrap_or(block.parent());
        self.scopes.push(Scope { block, ops, current, owned: BinaryHeap::new() });
    }

    /// Makes `op` the current one, and frees what nothing from there on reads.
    pub(super) fn advance_to(&mut self, op: Op<'m>) {
        self.scopes.last_mut().expect("there is a scope").current = op;
        self.free_before(self.now());
    }

    /// Frees what the scope still owns.
    pub(super) fn leave(&mut self) {
        self.free_before(Position::MAX);
        self.scopes.pop();
    }

    fn free_before(&mut self, position: Position) {
        let scope = self.scopes.last_mut().expect("there is a scope");
        while let Some(&Reverse((_, id))) = scope.owned.peek().filter(|next| next.0.0 < position) {
            scope.owned.pop();
            let root = &mut self.roots[id];
            if root.last_use >= position {
                scope.owned.push(Reverse((root.last_use, id)));
            } else if let Some(allocation) = root.allocation.take() {
                memref::NewDealloc { memref: allocation }.build(Builder::before(scope.current));
            }
        }
    }

    /// A buffer that is all of a new root of the innermost scope.
    pub(super) fn new_root(
        &mut self,
        tensor: Value<'m>,
        memref: Value<'m>,
        sizes: Sizes<'m>,
        is_writable: bool,
    ) -> Buffer<'m> {
        let (depth, last_use) = (self.scopes.len(), self.now());
        self.roots.push(Root {
            depth,
            is_writable,
            allocation: None,
            readers: BTreeMap::new(),
            last_use,
            placed: None,
        });
        Buffer {
            memref,
            sizes,
            root: self.roots.len() - 1,
            region: Region::whole(tensor),
            is_whole: true,
        }
    }

    /// Takes on the job of freeing a dense memref.
    pub(super) fn own(
        &mut self,
        tensor: Value<'m>,
        memref: Value<'m>,
        sizes: Sizes<'m>,
    ) -> Buffer<'m> {
        let buffer = self.new_root(tensor, memref, sizes, true);
        self.roots[buffer.root].allocation = Some(memref);
        let now = self.now();
        self.scopes.last_mut().expect("there is a scope").owned.push(Reverse((now, buffer.root)));
        buffer
    }

    /// Makes `memref` the buffer of `tensor`, and this scope's to free.
    pub(super) fn receive(&mut self, tensor: Value<'m>, memref: Value<'m>) {
        let buffer = self.own(tensor, memref, Size::dims(self.builder(), memref));
        self.define(tensor, buffer);
    }

    /// A new dense buffer with the shape of `tensor`.
    pub(super) fn allocate(&mut self, tensor: Value<'m>, sizes: Sizes<'m>) -> Buffer<'m> {
        let ty = Type::memref(&shape_of(&sizes), tensor.ty().element(), None);
        let dynamic = Size::encode(sizes.iter().copied()).1;
        let builder = self.builder().located(tensor.location());
        let memref = memref::NewAlloc { sizes: &dynamic, symbols: &[], ty }.value(builder);
        self.shared.counts.allocations += 1;
        self.own(tensor, memref, sizes)
    }

    /// The buffer of a tensor that has been translated and is no `tensor.empty`.
    pub(super) fn existing(&self, tensor: Value<'m>) -> Option<Buffer<'m>> {
        let mut buffer = self.buffers.get(&tensor)?.clone();
        while let Some(placed) =
            self.roots[buffer.root].placed.as_ref().filter(|placed| placed.is_merged)
        {
            let region = if buffer.is_whole && buffer.region.is_exact {
                placed.region.clone()
            } else {
                placed.region.inexact()
            };
            let region = Region { may_repeat: buffer.region.may_repeat, ..region };
            buffer = Buffer { root: placed.parent, region, is_whole: false, ..buffer };
        }
        Some(buffer)
    }

    pub(super) fn define(&mut self, tensor: Value<'m>, buffer: Buffer<'m>) {
        self.note_readers(tensor, &buffer);
        self.buffers.insert(tensor, buffer);
    }

    /// Tells the buffer's root about the uses of `tensor` in the innermost scope.
    pub(super) fn note_readers(&mut self, tensor: Value<'m>, buffer: &Buffer<'m>) {
        // An outer root can't be written here, and lives until the op around this scope is over.
        if self.roots[buffer.root].depth != self.scopes.len() {
            return;
        }
        for each in tensor.uses() {
            if let Some((position, is_direct)) = self.position_of(each.op) {
                let direct = is_direct.then_some((each.op, each.index));
                self.add_reader(
                    buffer.root,
                    position,
                    Reader { direct, region: buffer.region.clone() },
                );
            }
        }
    }

    /// When, in the innermost scope, an op reads its operands, and whether it is of that scope
    /// itself. Asking for a shape reads nothing.
    pub(super) fn position_of(&self, op: Op<'m>) -> Option<(Position, bool)> {
        if op.is(Opcode::Rank) || op.is(Opcode::Dim) {
            return None;
        }
        let outer = op.ancestors().find(|outer| outer.block() == Some(self.scope().block))?;
        let is_direct = outer == op || outer.is(Opcode::InParallel);
        Some((self.positions.get(&outer)? + usize::from(!is_direct), is_direct))
    }

    pub(super) fn add_reader(&mut self, id: RootId, position: Position, reader: Reader<'m>) {
        let root = &mut self.roots[id];
        let number = root.readers.len();
        root.readers.insert((position, number), reader);
        let mut next = Some(id);
        while let Some(root) =
            next.map(|id| &mut self.roots[id]).filter(|root| root.depth == self.scopes.len())
        {
            root.last_use = root.last_use.max(position);
            next = root.placed.as_ref().map(|placed| placed.parent);
        }
    }

    pub(super) fn is_writable(&self, id: RootId) -> bool {
        self.roots[id].is_writable && self.roots[id].depth == self.scopes.len()
    }

    /// Whether the buffer is a whole allocation of this scope that nothing reads after the current op.
    pub(super) fn is_last_use(&self, buffer: &Buffer<'m>) -> bool {
        let root = &self.roots[buffer.root];
        buffer.is_whole
            && self.is_writable(buffer.root)
            && root.allocation.is_some()
            && root.last_use <= self.now()
    }

    /// A dense memref with the elements of `tensor`, whose ownership passes to the current op.
    pub(super) fn transfer(&mut self, tensor: Value<'m>) -> Value<'m> {
        let mut buffer = self.buffer(tensor);
        if !self.is_last_use(&buffer) {
            buffer = self.snapshot(tensor, &buffer);
        }
        let root = &mut self.roots[buffer.root];
        (root.allocation, root.is_writable) = (None, false);
        buffer.memref
    }

    /// The values with each tensor [transferred](Self::transfer).
    pub(super) fn transfer_all(&mut self, values: &[Value<'m>]) -> Vec<Value<'m>> {
        values
            .iter()
            .map(|&value| if value.ty().is_tensor() { self.transfer(value) } else { value })
            .collect()
    }

    pub(super) fn receive_all(&mut self, old: &[Value<'m>], new: &[Value<'m>]) {
        for (&old, &new) in old.iter().zip(new) {
            if old.ty().is_tensor() { self.receive(old, new) } else { self.replace(old, new) }
        }
    }
}
