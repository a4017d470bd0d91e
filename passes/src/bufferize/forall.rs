//! `scf.forall`, whose threads write their windows of shared outputs in place.

use kerf_dialect::{Expr, Footprint, ParallelInsertSlice, Size};
use kerf_ir::{Op, Result, Value};

use super::Bufferizer;
use super::roots::Buffer;
use super::writes::{Concurrent, is_in_place};

impl<'m> Bufferizer<'m, '_> {
    pub(super) fn forall(&mut self, op: Op<'m>) -> Result<()> {
        let (body, outputs) = (op.body(), op.operand_group(3));
        let arguments = body.arguments();
        let (counters, shared) = arguments.split_at(arguments.len() - outputs.len());
        let (mut buffers, captured) = (Vec::<Buffer>::new(), self.captured(op));
        for (slot, &output) in outputs.iter().enumerate() {
            let later = outputs[slot + 1..].iter().filter_map(|&later| self.existing(later));
            let captured = captured.iter().filter_map(|&tensor| self.existing(tensor));
            let others = buffers.iter().cloned().chain(later).chain(captured);
            let others: Vec<_> = others.map(Concurrent::out_of_step).collect();
            buffers.push(self.updatable(
                output,
                op.result(slot),
                &others,
                !is_tiled_whole(op, shared[slot], output),
            ));
        }

        self.enter(body);
        for (&argument, buffer) in shared.iter().zip(&buffers) {
            // Threads may write only what their own inserts are about to replace.
            let is_written = argument.users().any(|user| ParallelInsertSlice::of(user).is_some());
            self.lend(argument, buffer, is_written);
        }
        self.block()?;
        let terminator = self.scope().current;
        self.parallel_inserts(terminator)?;
        self.leave();
        let ending = kerf_ir::Builder::before(terminator).op(terminator.name()).regions(1).build();
        ending.region(0).add_block(&[]);
        self.dead.push(terminator);

        let new = (0..3).fold(self.builder().op("scf.forall"), |new, group| {
            new.group(&op.operand_group(group))
        });
        let mut attributes = op.attributes();
        attributes.retain(|(name, _)| *name != "operandSegmentSizes");
        self.move_body(
            body,
            new.group(&[]).attributes(&attributes).regions(1).build(),
            0,
            counters,
        );
        op.results()
            .into_iter()
            .zip(buffers)
            .for_each(|(result, buffer)| self.define(result, buffer));
        Ok(())
    }

    fn parallel_inserts(&mut self, terminator: Op<'m>) -> Result<()> {
        let mut copies = Vec::new();
        for op in terminator.body().ops() {
            let insert = ParallelInsertSlice::of(op).ok_or_else(|| crate::unsupported(op))?;
            self.merge_placed(op);
            let (mut source, target) =
                (self.buffer(insert.source()), self.buffer(insert.destination()));
            if !is_in_place(&source, &target, op) {
                // Any of the inserts might overwrite it.
                if terminator
                    .body()
                    .ops()
                    .any(|other| self.buffers[&other.operand(1)].root == source.root)
                {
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

/// Whether the threads' windows tile a shared output, and nothing reads it.
fn is_tiled_whole<'m>(forall: Op<'m>, shared: Value<'m>, output: Value<'m>) -> bool {
    let bounds = |group, name| {
        Size::decode(
            &forall.ints(name).unwrap_or_default(),
            forall.operand_group(group).into_iter(),
        )
    };
    let (starts, ends, steps) =
        (bounds(0, "staticLowerBound"), bounds(1, "staticUpperBound"), bounds(2, "staticStep"));
    let insert = shared
        .only_use()
        .filter(|only| only.index == 1)
        .and_then(|only| ParallelInsertSlice::of(only.op));
    let Some(Footprint { spans }) = insert.map(ParallelInsertSlice::footprint) else {
        return false;
    };
    let mut unused: Vec<usize> = (0..starts.len()).collect();
    let is_tiled = spans.iter().zip(Expr::dims(output)).all(|(span, extent)| {
        let tiles = |&axis: &usize| {
            span.offset.same_as(&forall.body().argument(axis).into())
                && starts[axis] == 0.into()
                && span.size.same_as(&steps[axis].into())
                && extent.same_as(&ends[axis].into())
        };
        let counted = unused.iter().position(tiles).map(|at| unused.remove(at));
        span.stride.is(1) && (counted.is_some() || span.offset.is(0) && span.size.same_as(&extent))
    });
    is_tiled && unused.is_empty()
}
