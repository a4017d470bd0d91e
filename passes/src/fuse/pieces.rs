//! An elementwise op on a tensor that was put together from pieces, as by `pad` or `concat`, runs on
//! each piece instead. The tensor is then never built, and the pieces can be fused.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_dialect::{Empty, Expr, ExtractSlice, Footprint, InsertSlice, Range, Size, Window};
use kerf_ir::{Builder, Use, Value};

use super::plan::is_plain;
use crate::inline;
use crate::scalar::weight;

/// Enough for the pad of a matrix. Each piece costs a kernel to compile.
const MAX_PIECES: usize = 5;
const MAX_COPIED_WEIGHT: usize = 200;
/// Pieces with shorter rows than this are slower apart than the copy that joins them.
const MIN_ROW: i64 = 8;
/// A smaller tensor is copied in no time.
const MIN_ELEMENTS: i64 = 1024;

/// Says whether it rewrote the op.
pub(super) fn distribute(generic: &Generic<'_>) -> bool {
    let Some((assembled, inserts)) = find(generic) else { return false };
    let (builder, output) = (Builder::before(generic.op), generic.outputs[0]);
    let (inputs, like) = (generic.inputs.len(), output.ty());
    let dims = |operand: usize| generic.maps[operand].as_projection().unwrap_or_default();
    let mut result = Empty::build(builder, &Size::dims(builder, output), like);
    for insert in inserts {
        let ranges = insert.window().ranges;
        let range_of = |dim: usize| {
            dims(assembled).iter().position(|&each| each == dim).map(|axis| ranges[axis])
        };
        let window =
            |operand: usize| -> Window { dims(operand).into_iter().filter_map(range_of).collect() };
        let piece = |(operand, &input)| match input == generic.inputs[assembled] {
            true => insert.source(),
            false => ExtractSlice::build(
                builder,
                input,
                &window(operand).made_valid(builder, input.ty()),
            ),
        };
        let operands: Vec<Value> = generic.inputs.iter().enumerate().map(piece).collect();
        let empty = Empty::build(builder, &window(inputs).sizes(), like);
        let part = Generic::build(builder, &operands, &[empty], &generic.maps, |body, x| {
            inline(body, generic.body(), x)
        });
        result = InsertSlice::build(
            builder,
            part.result(0),
            result,
            &window(inputs).made_valid(builder, like),
        );
    }
    generic.op.replace_with(&[result]);
    true
}

/// The input that only `generic` reads and that disjoint inserts make up, and those inserts.
fn find<'m>(generic: &Generic<'m>) -> Option<(usize, Vec<InsertSlice<'m>>)> {
    let is_plain = generic.op.result_count() == 1
        && generic.overwrites(generic.inputs.len())
        && generic.iteration_count().is_none_or(|count| count >= MIN_ELEMENTS)
        && generic.maps.iter().all(|map| map.as_projection().is_some())
        && generic.body().ops().all(|op| is_plain(op) && !op.is(Opcode::LinalgIndex));
    let body: usize = generic.body().ops().map(weight).sum();
    let fits = |inserts: &Vec<InsertSlice<'m>>| inserts.len() * body <= MAX_COPIED_WEIGHT;
    let is_only_reader = |input: usize| {
        let uses = generic.inputs[input].some_uses(MAX_PIECES);
        let is_alike = |each: &Use<'m>| {
            each.op == generic.op
                && each.index < generic.inputs.len()
                && generic.maps[each.index] == generic.maps[input]
        };
        uses.len() < MAX_PIECES && uses.iter().all(is_alike)
    };
    let mut candidates = (0..generic.inputs.len())
        .filter(|&input| is_plain && generic.visits_once(input) && is_only_reader(input));
    candidates.find_map(|input| Some((input, pieces(generic.inputs[input]).filter(fits)?)))
}

fn pieces(tensor: Value<'_>) -> Option<Vec<InsertSlice<'_>>> {
    let private = |tensor: Value<'_>| tensor.only_use().is_some();
    let last = InsertSlice::defining(tensor);
    let chain = std::iter::successors(last, |insert| {
        InsertSlice::defining(insert.destination()).filter(|_| private(insert.destination()))
    });
    let inserts: Vec<InsertSlice> = chain.take(MAX_PIECES).collect();
    let is_block = |range: &Range<'_>| range.stride == 1.into() && !range.dropped;
    let has_rows = |window: &Window<'_>| {
        window.ranges.last().is_some_and(|row| row.size.extent().is_none_or(|size| size >= MIN_ROW))
    };
    let windows: Vec<Window> = inserts.iter().map(|insert| insert.window()).collect();
    if !windows.iter().any(has_rows)
        || !windows.iter().all(|window| window.ranges.iter().all(is_block))
    {
        return None;
    }
    let parts: Vec<Footprint> = inserts.iter().map(|insert| insert.footprint()).collect();
    let are_disjoint = (0..parts.len())
        .all(|at| parts[..at].iter().all(|other| other.is_disjoint(&parts[at]).is_yes()));
    (are_disjoint && Footprint::cover(&parts, &Expr::dims(tensor)).is_yes()).then_some(inserts)
}
