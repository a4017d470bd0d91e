//! Extents, followed further than [`Expr::dim`] goes: along whole chains, and through `scf`.

use kerf_dialect::prelude::*;
use kerf_dialect::{Expr, Footprint, Span, destination};
use kerf_ir::{Id, Value};
use kerf_rewrite::Rewriter;
use rustc_hash::FxHashMap;

/// How many loops, branches and chains one question passes through.
const FUEL: u32 = 256;

/// For results of destination-style ops, a result far back in the same chain: its op and number.
#[derive(Default)]
struct Shortcuts(FxHashMap<Id, (Id, usize)>);

/// One extent of a ranked tensor.
pub fn extent<'m>(tensor: Value<'m>, axis: usize, rewriter: &Rewriter<'m>) -> Expr<'m> {
    let mut search = Search { rewriter, fuel: FUEL };
    let mut extent = search.extent(tensor, axis);
    while let Some((argument, axis)) = extent.as_extent()
        && let Some(initial) = search.initial_value(argument, axis)
    {
        extent = search.extent(initial, axis);
    }
    extent
}

/// Whether `footprint` is all of `tensor`.
pub fn is_whole<'m>(footprint: &Footprint<'m>, tensor: Value<'m>, rewriter: &Rewriter<'m>) -> bool {
    let is_all = |(axis, span): (usize, &Span<'m>)| {
        span.is_whole()
            || span.offset.is(0)
                && span.stride.is(1)
                && tensor.ty().extent(axis).is_none()
                && span.size.same_as(&extent(tensor, axis, rewriter))
    };
    footprint.spans.iter().enumerate().all(is_all)
}

/// Whether carried tensor number `index` of an `scf.for` has its first extent on every trip.
pub fn keeps_extent<'m>(
    op: scf::For<'m>,
    index: usize,
    axis: usize,
    rewriter: &Rewriter<'m>,
) -> bool {
    Search { rewriter, fuel: FUEL }.keeps_extent(op, index, axis)
}

struct Search<'a, 'm> {
    rewriter: &'a Rewriter<'m>,
    fuel: u32,
}

impl<'m> Search<'_, 'm> {
    /// Stops at the arguments of blocks.
    fn extent(&mut self, tensor: Value<'m>, axis: usize) -> Expr<'m> {
        let extent = Expr::dim(self.chain_start(tensor), axis);
        let Some((source, source_axis)) = extent.as_extent().filter(|_| self.fuel > 0) else {
            return extent;
        };
        self.fuel -= 1;
        let Some(op) = source.defining_op() else { return extent };
        let index = source.index();
        if let Some(op) = scf::For::of(op).filter(|&op| self.keeps_extent(op, index, source_axis)) {
            return self.extent(op.slot(index).initial, source_axis);
        }
        match op.opcode() {
            Opcode::If => {
                let branch = |block: kerf_ir::Block<'m>| block.yielded_at(index);
                let both: Vec<_> =
                    op.blocks().map(|block| self.extent(branch(block), source_axis)).collect();
                // What both branches mention is defined before them.
                if both[0].same_as(&both[1]) { both[0].clone().afresh() } else { extent }
            }
            _ if destination::of(source).is_some() => self.extent(source, source_axis),
            _ => extent,
        }
    }

    fn keeps_extent(&mut self, op: scf::For<'m>, index: usize, axis: usize) -> bool {
        let slot = op.slot(index);
        let next = self.extent(slot.next, axis);
        next.same_as(&Expr::dim(slot.argument, axis))
            || next.same_as(&self.extent(slot.initial, axis))
    }

    /// The tensor before a loop that has the extent of the loop's `argument`.
    fn initial_value(&mut self, argument: Value<'m>, axis: usize) -> Option<Value<'m>> {
        let block = argument.argument_of()?;
        let op = block.parent();
        let operand = op.operand_count().checked_sub(block.argument_count() - argument.index())?;
        let is_kept = op.is(Opcode::Forall)
            || scf::For::of(op).is_some_and(|op| self.keeps_extent(op, argument.index() - 1, axis));
        is_kept.then(|| op.operand(operand))
    }

    /// The tensor that `tensor` is an update of, an update of, and so on.
    fn chain_start(&self, mut tensor: Value<'m>) -> Value<'m> {
        let mut shortcuts = self.rewriter.state::<Shortcuts>();
        let (mut passed, mut first) = (Vec::new(), None);
        let ty = tensor.ty();
        while let Some(previous) = destination::of(tensor) {
            passed.push(tensor.id());
            let found = |&(op, index): &(Id, usize)| Some(self.rewriter.find(op)?.result(index));
            match shortcuts.0.get(&tensor.id()).and_then(found) {
                Some(earlier) if earlier != tensor && earlier.ty() == ty => tensor = earlier,
                _ => {
                    first = tensor.defining_op().map(|op| (op.id(), tensor.index()));
                    tensor = previous;
                }
            }
        }
        shortcuts.0.extend(passed.into_iter().zip(first.into_iter().cycle()));
        tensor
    }
}
