//! Splits long reductions, within the freedom that they have to reorder.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Size};
use kerf_ir::{AffineExpr, AffineMap, AffineOp, Builder, Type, Value};

use crate::combiner::Combiner;
use crate::contraction::{Contraction, Tile};
use crate::inline;
use crate::structured::filled;

/// A reduction of fewer elements is over before threads could help.
const MIN_SPLIT_ITERATIONS: i64 = 1 << 17;
/// The parts of a split depend on the shape alone, and so the result on nothing else.
const MAX_PARTS: i64 = 128;
const MIN_PARTS: i64 = 8;
/// Each part reduces at least this many elements into each of its results.
const MIN_PART_LENGTH: i64 = 16;

/// A long reduction along the outermost dimension becomes one per block of that, and a short one
/// over their results. Threads can then share it, and each reads its block from start to end.
pub(super) fn split(generic: &Generic<'_>) {
    let Some((dim, parts, length)) = blocks(generic) else { return };
    let (builder, body, output) = (Builder::before(generic.op), generic.body(), generic.outputs[0]);
    let Some(combiner) = Combiner::take(body.argument(generic.inputs.len()), body.yielded()[0])
    else {
        return;
    };

    // The new loop comes first, so all the others move up by one.
    let loops = generic.loop_count() + 1;
    let mut counters: Vec<AffineExpr> = (1..loops).map(AffineExpr::Dim).collect();
    let start = AffineExpr::binary(AffineOp::Mul, AffineExpr::Dim(0), AffineExpr::Constant(length));
    counters[dim] = AffineExpr::binary(AffineOp::Add, start, counters[dim].clone());
    let moved = |map: &AffineMap| {
        AffineMap::new(loops, map.results.iter().map(|index| index.substitute(&counters)))
    };
    let mut maps: Vec<AffineMap> = generic.maps.iter().map(moved).collect();
    maps[generic.inputs.len()].results.insert(0, AffineExpr::Dim(0));
    // No operand has the extent of a block, so an empty tensor that nothing reads lends it.
    maps.insert(0, AffineMap::projection(loops, [dim + 1]));
    let extent = Empty::build(builder, &[length.into()], Type::int(builder.context(), 1));
    let inputs: Vec<Value> =
        std::iter::once(extent).chain(generic.inputs.iter().copied()).collect();

    let mut sizes = Size::dims(builder, output);
    sizes.insert(0, parts.into());
    let neutral =
        filled(builder, combiner.neutral(builder, output.ty().element()), &sizes, output.ty());
    let partial = Generic::build(builder, &inputs, &[neutral], &maps, |inside, x| {
        inline(inside, body, &x[1..])
    });
    let maps =
        [AffineMap::identity(sizes.len()), AffineMap::projection(sizes.len(), 1..sizes.len())];
    let total = Generic::build(builder, &partial.results(), &[output], &maps, |inside, x| {
        vec![combiner.combine(inside, x[1], x[0])]
    });
    generic.op.replace_with(&total.results());
}

/// The loop to split, and the number and length of its blocks.
fn blocks(generic: &Generic<'_>) -> Option<(usize, i64, i64)> {
    let iterations = generic.iteration_count().filter(|&count| count >= MIN_SPLIT_ITERATIONS)?;
    let is_plain = generic.op.result_count() == 1
        && generic.output_maps()[0].as_projection().is_some()
        && generic.body().ops().all(|op| super::plan::is_plain(op) && !op.is(Opcode::LinalgIndex))
        && Contraction::of(generic.op).is_none()
        && Tile::of(generic.op).is_none()
        && (0..generic.inputs.len()).all(|input| generic.linear_map(input).is_some());
    let largest = (0..generic.inputs.len())
        .max_by_key(|&input| generic.inputs[input].ty().element_count())
        .filter(|_| is_plain)?;
    let extents = generic.static_extents();
    let mut dims = generic.maps[largest].results.iter().map(AffineExpr::as_dim);
    let dim = dims.find(|dim| dim.is_none_or(|dim| extents[dim] != Some(1)))??;
    let (extent, per_result) =
        (extents[dim]?, iterations / generic.outputs[0].ty().element_count()?.max(1));
    let parts = (MIN_PARTS..=MAX_PARTS.min(per_result / MIN_PART_LENGTH))
        .rfind(|parts| extent % parts == 0)?;
    (!generic.is_parallel(dim)).then_some((dim, parts, extent / parts))
}
