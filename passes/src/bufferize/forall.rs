//! `scf.forall`. Its iterations work in their windows of a shared output if no other can touch those.
//! Otherwise they read a copy, compute aside, and only write finished elements.

use kerf_dialect::ParallelInsertSlice;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::Bufferizer;
use super::roots::Buffer;
use super::tiling::{has_private_tiles, is_read, is_tiled_whole};
use super::writes::{Access, is_in_place};

impl<'m> Bufferizer<'m, '_> {
    pub(super) fn forall(&mut self, forall: scf::Forall<'m>) -> Result<()> {
        let (op, body, outputs) = (*forall, forall.body(), forall.outputs());
        let (counters, shared) = (forall.counters(), forall.shared());
        let (mut buffers, captured) = (Vec::<Buffer>::new(), self.captured(op));
        for (slot, &output) in outputs.iter().enumerate() {
            let later = outputs[slot + 1..].iter().filter_map(|&later| self.existing(later));
            let captured = captured.iter().filter_map(|&tensor| self.existing(tensor));
            let others = buffers.iter().cloned().chain(later).chain(captured);
            let others: Vec<_> = others.map(Access::unordered).collect();
            buffers.push(self.updatable(
                output,
                op.result(slot),
                &others,
                !is_tiled_whole(op, shared[slot], output),
            ));
        }

        let mut borrowed = Vec::new();
        for ((&argument, &output), buffer) in shared.iter().zip(&outputs).zip(&buffers) {
            let is_written = argument.users().any(|user| ParallelInsertSlice::of(user).is_some());
            let is_private = is_written && has_private_tiles(op, argument);
            let needs_copy = is_written && !is_private && is_read(argument);
            let read = if needs_copy { self.snapshot(output, buffer) } else { buffer.clone() };
            borrowed.push((read, is_private));
        }

        self.enter(body);
        let mut targets = FxHashMap::default();
        for ((&argument, buffer), (read, is_private)) in shared.iter().zip(&buffers).zip(borrowed) {
            // An iteration may write only what its own inserts are about to replace.
            self.borrow_as(argument, &read, is_private);
            let is_same = read.memref == buffer.memref;
            targets.insert(argument, if is_same { self.buffer(argument) } else { buffer.clone() });
        }
        self.block()?;
        let terminator = self.scope().current;
        self.parallel_inserts(terminator, &targets)?;
        self.leave();
        scf::InParallel::build(Builder::before(terminator));
        self.dead.push(terminator);

        self.move_body(body, *forall.sharing(self.builder(), &[]), 0, &counters);
        op.results()
            .into_iter()
            .zip(buffers)
            .for_each(|(result, buffer)| self.define(result, buffer));
        Ok(())
    }

    fn parallel_inserts(
        &mut self,
        terminator: Op<'m>,
        targets: &FxHashMap<Value<'m>, Buffer<'m>>,
    ) -> Result<()> {
        let mut copies = Vec::new();
        for op in terminator.body().ops() {
            let insert = ParallelInsertSlice::of(op).ok_or_else(|| crate::unsupported(op))?;
            self.merge_placed(op);
            let (mut source, target) =
                (self.buffer(insert.source()), targets[&insert.destination()].clone());
            if !is_in_place(&source, &target, op) {
                // Any of the inserts might overwrite it.
                if targets.values().any(|other| other.root == source.root) {
                    source = self.snapshot(insert.source(), &source);
                }
                copies.push((source, target, op));
            }
        }
        copies
            .into_iter()
            .for_each(|(source, target, op)| self.copy_to_window(&source, &target, op));
        Ok(())
    }
}
