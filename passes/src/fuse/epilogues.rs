//! Moves the elementwise ops after a tiled product into it, as further outputs.
//!
//! Each iteration applies them to the running sum, so the last one leaves their final values. The
//! kernel computes only that last one, while the sum is still in its register.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{AffineExpr, Block, Op, Value};
use rustc_hash::FxHashMap;

use super::draft::{Draft, Indexed, is_on_plain_tensors};
use crate::constants::needs;
use crate::contraction::Tile;
use crate::inline;
use crate::scalar::is_total;

/// More would be more streams through memory than the caches like.
const MAX_OUTPUTS: usize = 4;
const MAX_INPUTS: usize = 16;
const MAX_READERS: usize = 8;

/// Gives the number of ops that it moved.
pub(super) fn run(function: Op<'_>) -> usize {
    let blocks = function
        .descendants()
        .into_iter()
        .filter(|op| op.dialect() != "linalg")
        .flat_map(Op::blocks);
    blocks.collect::<Vec<_>>().into_iter().map(in_block).sum()
}

fn in_block(block: Block<'_>) -> usize {
    let ops: Vec<Op> = block.ops().collect();
    let (mut places, mut moved) = (Places(ops.iter().copied().zip(0..).collect()), 0);
    for mut op in ops.into_iter().filter(|&op| !op.is_erased() && Tile::of(op).is_some()) {
        while let Some(fused) = places.absorb_one(op) {
            (op, moved) = (fused, moved + 1);
        }
    }
    moved
}

/// The order of the ops in a block. A fused or moved op takes the number of the one that it stands before.
struct Places<'m>(FxHashMap<Op<'m>, usize>);

impl<'m> Places<'m> {
    fn of(&self, op: Op<'m>) -> Option<usize> {
        op.ancestors().find_map(|op| self.0.get(&op).copied())
    }

    fn absorb_one(&mut self, op: Op<'m>) -> Option<Op<'m>> {
        let (product, tile) = (Generic::of(op)?, Tile::of(op)?);
        let uses = op.results().into_iter().flat_map(|result| result.some_uses(MAX_READERS));
        let mut readers: Vec<Op> = uses.map(|each| each.op).collect();
        readers.sort_by_key(|&reader| self.of(reader));
        readers.dedup();
        let is_known =
            op.results().iter().all(|result| result.some_uses(MAX_READERS).len() < MAX_READERS);
        let (epilogue, place) = readers.iter().enumerate().find_map(|(earlier, &reader)| {
            let epilogue = Epilogue::of(&product, tile, reader)?;
            // The product can wait for its first reader. A later one has to come to the product.
            let place = if earlier == 0 && is_known { reader } else { op };
            (place == reader || self.bring_before(reader, op)).then_some((epilogue, place))
        })?;
        let number = self.0[&place];
        let fused = epilogue.fuse(&product, place);
        tile.record(fused);
        self.0.insert(fused, number);
        Some(fused)
    }

    /// Whether all else that `reader` needs is, or can be made, available before `product`.
    fn bring_before(&mut self, reader: Op<'m>, product: Op<'m>) -> bool {
        let is_late = |op: &Op<'m>| *op != product && self.0.get(op) >= self.0.get(&product);
        let late =
            |op| needs(op).filter_map(Value::defining_op).filter(is_late).collect::<Vec<_>>();
        let is_movable = |&op: &Op<'m>| {
            matches!(op.opcode(), Opcode::Empty | Opcode::Constant) && late(op).is_empty()
        };
        let wanted = late(reader);
        let can = wanted.iter().all(is_movable);
        for op in wanted.into_iter().filter(|_| can) {
            op.move_before(product);
            self.0.insert(op, self.0[&product]);
        }
        can
    }
}

/// An elementwise op on results of a product.
struct Epilogue<'m> {
    generic: Generic<'m>,
    /// The product's loop for each of its own. One of a single iteration may have none.
    loops: Vec<Option<usize>>,
}

impl<'m> Epilogue<'m> {
    fn of(product: &Generic<'m>, tile: Tile, op: Op<'m>) -> Option<Self> {
        let generic = Generic::of(op).filter(is_on_plain_tensors)?;
        let (inputs, extents) = (generic.inputs.len(), generic.static_extents());
        let is_result = |value: Value<'m>| value.defining_op() == Some(product.op);
        let is_plain = op.block() == product.op.block()
            && generic.outputs.len() == 1
            && generic.overwrites(inputs)
            && !is_result(generic.outputs[0])
            && generic.body().ops().all(|op| op.next().is_none() || is_total(op))
            && (0..inputs).all(|input| generic.linear_map(input).is_some())
            && product.outputs.len() < MAX_OUTPUTS
            && product.inputs.len() + inputs <= MAX_INPUTS;
        is_plain.then_some(())?;

        let mut loops = vec![None; extents.len()];
        for input in (0..inputs).filter(|&input| is_result(generic.inputs[input])) {
            let made =
                product.spanning_loops(product.inputs.len() + generic.inputs[input].index())?;
            for (own, theirs) in generic.spanning_loops(input)?.into_iter().zip(made) {
                if let Some(own) = own {
                    (*loops[own].get_or_insert(theirs?) == theirs?).then_some(())?;
                }
            }
        }
        let mut matched: Vec<usize> = loops.iter().flatten().copied().collect();
        matched.sort_unstable();
        let is_one_to_one = matched.windows(2).all(|pair| pair[0] != pair[1])
            && loops
                .iter()
                .zip(&extents)
                .all(|(found, &extent)| found.is_some() || extent == Some(1));
        let innermost = generic.spanning_loops(inputs)?.into_iter().flatten().last()?;
        (is_one_to_one && loops[innermost] == Some(tile.vector_loop))
            .then_some(Self { generic, loops })
    }

    /// Replaces both ops by one that stands before `place`.
    fn fuse(&self, product: &Generic<'m>, place: Op<'m>) -> Op<'m> {
        let (epilogue, mut draft) = (&self.generic, Draft::of(product));
        draft.builder = kerf_ir::Builder::before(place).located(product.op.location());
        let counter =
            |found: &Option<usize>| AffineExpr::Dim(found.unwrap_or_else(|| draft.add_loop(1)));
        let counters: Vec<AffineExpr> = self.loops.iter().map(counter).collect();
        let mut added: Vec<Indexed> =
            Indexed::operands(epilogue).iter().map(|it| it.substituted(&counters)).collect();
        let result_number =
            |tensor: Value<'m>| (tensor.defining_op() == Some(product.op)).then(|| tensor.index());

        let mut inputs = Indexed::operands(product);
        let mut outputs = inputs.split_off(product.inputs.len());
        outputs.extend(added.pop());
        // The sum stays whoever reads it, since it carries the terms.
        let is_needed = |&output: &usize| {
            let is_read_elsewhere =
                |result: &Value<'m>| result.users().any(|user| user != epilogue.op);
            output == 0 || product.op.results().get(output).is_none_or(is_read_elsewhere)
        };
        let kept: Vec<usize> = (0..outputs.len()).filter(is_needed).collect();
        inputs.extend(added.into_iter().filter(|input| result_number(input.tensor).is_none()));
        let outputs: Vec<Indexed> = kept.iter().map(|&output| outputs[output].clone()).collect();

        let fused = draft.build(&inputs, &outputs, |inside, x| {
            let (own, sum) = (&x[..product.inputs.len()], x[inputs.len()]);
            // No output but the sum is read, so that can stand in for the others.
            let mut yielded =
                inline(inside, product.body(), &[own, &vec![sum; product.outputs.len()]].concat());
            let mut others = x[own.len()..].iter().copied();
            let element = |&input: &Value<'m>| {
                result_number(input).map(|at| yielded[at]).or_else(|| others.next())
            };
            let elements: Vec<Value> =
                epilogue.inputs.iter().filter_map(element).chain([sum]).collect();
            yielded.extend(inline(inside, epilogue.body(), &elements));
            kept.iter().map(|&output| yielded[output]).collect()
        });
        epilogue.op.replace_with(&[fused.result(kept.len() - 1)]);
        for (&output, result) in kept[..kept.len() - 1].iter().zip(fused.results()) {
            product.op.result(output).replace_uses_with(result);
        }
        product.op.erase();
        fused
    }
}
