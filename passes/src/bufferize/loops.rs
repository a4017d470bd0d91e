//! Tensors that loops carry.
//!
//! A carried tensor is normally a dense buffer that each trip owns: it updates that in place, or
//! frees it and passes on another, of any shape. Only a window of a larger buffer stays put instead.

use kerf_dialect::destination;
use kerf_dialect::prelude::*;
use kerf_ir::{Block, List, Op, Result, Type, Value};
use rustc_hash::FxHashMap;

use super::roots::{Buffer, Region, RootId};
use super::{Bufferizer, dense_type};

impl<'m> Bufferizer<'m, '_> {
    pub(super) fn for_loop(&mut self, op: scf::For<'m>) -> Result<()> {
        let body = op.body();
        let (initial, arguments, yielded) = (&op.initial(), &op.carried(), body.yielded());
        let mut fixed: Vec<Option<Buffer>> = Vec::new();
        let mut fixed_parts = FxHashMap::<RootId, Vec<Region>>::default();
        for (slot, &tensor) in initial.iter().enumerate() {
            let stays = |buffer: &Buffer<'m>| {
                let mut sharing = fixed_parts.get(&buffer.root).into_iter().flatten();
                !self.is_last_use(buffer)
                    && is_update_of(yielded[slot], arguments[slot])
                    && self.may_write(buffer.root, &buffer.region, None)
                    && sharing.all(|other| other.is_disjoint(&buffer.region))
            };
            let buffer = self.existing(tensor).filter(stays);
            if let Some(Buffer { root, region, .. }) = &buffer {
                fixed_parts.entry(*root).or_default().push(region.clone());
            }
            fixed.push(buffer);
        }
        let moving: Vec<usize> = (0..initial.len()).filter(|&slot| fixed[slot].is_none()).collect();
        let pick =
            |values: &[Value<'m>]| moving.iter().map(|&slot| values[slot]).collect::<Vec<_>>();
        // A root that is partly written in place can't be given away as well.
        let pinned: Vec<_> = fixed.iter().flatten().map(|buffer| buffer.root).collect();
        pinned.iter().for_each(|&root| self.roots[root].is_writable = false);
        let starts = self.transfer_all(&pick(initial));
        pinned.iter().for_each(|&root| self.roots[root].is_writable = true);

        self.enter(body);
        let carried = self.receive_arguments(body, &pick(arguments))?;
        for (&argument, buffer) in
            arguments.iter().zip(&fixed).filter_map(|(a, buffer)| Some((a, buffer.as_ref()?)))
        {
            self.borrow_as(argument, buffer, true);
        }
        self.block()?;
        let nexts = self.transfer_all(&pick(&yielded));
        for (&tensor, buffer) in yielded
            .iter()
            .zip(&fixed)
            .filter_map(|(tensor, buffer)| Some((tensor, buffer.as_ref()?)))
        {
            let last = self.buffer(tensor).memref;
            if last != buffer.memref {
                self.copy(last, buffer.memref);
            }
        }
        // A buffer that every trip updates in place need not be carried.
        let (same, changing): (Vec<usize>, Vec<usize>) = (0..moving.len())
            .partition(|&at| nexts[at] == carried[at] && carried[at].ty().is_memref());
        let keep = |values: &[Value<'m>]| changing.iter().map(|&at| values[at]).collect::<Vec<_>>();
        self.terminate(&keep(&nexts));

        let new = op.carrying(self.builder(), &keep(&starts));
        self.moved.extend(same.iter().map(|&at| (carried[at], starts[at])));
        self.move_body(body, *new, 0, &[&[op.counter()], &keep(&carried)[..]].concat());
        let mut results = starts;
        changing.iter().zip(new.results()).for_each(|(&at, result)| results[at] = result);
        self.receive_all(&pick(&op.results()), &results);
        for (result, buffer) in op.results().into_iter().zip(fixed) {
            buffer.into_iter().for_each(|buffer| self.define(result, buffer));
        }
        Ok(())
    }

    pub(super) fn while_loop(&mut self, op: scf::While<'m>) -> Result<()> {
        let starts = self.transfer_all(&op.initial());
        let types = op
            .result_types()
            .into_iter()
            .map(|ty| dense_type(*op, ty))
            .collect::<Result<List<_>>>()?;
        let new = scf::NewWhile { initial: &starts, types: &types }.build(self.builder());
        for (region, block) in op.blocks().enumerate() {
            self.enter(block);
            let carried = self.receive_arguments(block, &block.arguments())?;
            self.block()?;
            let nexts = self.transfer_all(&block.yielded());
            self.terminate(&nexts);
            self.move_body(block, *new, region, &carried);
        }
        self.receive_all(&op.results(), &new.results());
        Ok(())
    }

    /// Lets the innermost scope use an outer buffer as that of one of its arguments.
    pub(super) fn borrow_as(
        &mut self,
        argument: Value<'m>,
        buffer: &Buffer<'m>,
        is_writable: bool,
    ) {
        let borrowed = self.new_root(argument, buffer.memref, buffer.sizes.clone(), is_writable);
        self.define(argument, borrowed);
    }

    /// The arguments, with a new memref argument that the block owns in place of each tensor.
    fn receive_arguments(
        &mut self,
        block: Block<'m>,
        arguments: &[Value<'m>],
    ) -> Result<Vec<Value<'m>>> {
        let mut converted = arguments.to_vec();
        for argument in converted.iter_mut().filter(|argument| argument.ty().is_tensor()) {
            let memref = block.add_argument(dense_type(block.parent(), argument.ty())?);
            self.receive(std::mem::replace(argument, memref), memref);
        }
        Ok(converted)
    }

    /// Moves the ops of `block` to a new block of `op`, whose arguments take over from `arguments`.
    pub(super) fn move_body(
        &mut self,
        block: Block<'m>,
        op: Op<'m>,
        region: usize,
        arguments: &[Value<'m>],
    ) {
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let new = op.region(region).add_block(&types);
        block.ops().for_each(|inner| inner.move_to_end(new));
        self.moved.extend(arguments.iter().copied().zip(new.arguments()));
    }
}

/// Whether `tensor` comes from `origin` by updates alone, and so has its shape.
fn is_update_of<'m>(tensor: Value<'m>, origin: Value<'m>) -> bool {
    let previous = |&tensor: &Value<'m>| match scf::For::defining(tensor) {
        _ if tensor.block() != origin.block() => None,
        Some(inner) => {
            let slot = inner.slot(tensor.index());
            is_update_of(slot.next, slot.argument).then_some(slot.initial)
        }
        None => destination::of(tensor),
    };
    std::iter::successors(Some(tensor), previous).any(|earlier| earlier == origin)
}
