//! Inserts that each write every n-th element of a row become one generic, which can shuffle their
//! sources together and store whole vectors.
//!
//! ```text
//! %half = insert_slice %even into %t[0] [%n] [2]
//! %full = insert_slice %odd into %half[1] [%n] [2]
//! ```
//! becomes `collapse_shape(generic (i, j) { j == 0 ? even[i] : odd[i] })`.

use kerf_dialect::arith::Compare;
use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, CollapseShape, Empty, Expr, InsertSlice};
use kerf_ir::{AffineMap, Builder, Op, Shape, Value};

const MAX_SOURCES: i64 = 4;

pub(super) fn rewrite(op: Op<'_>) {
    let Some(last) = InsertSlice::of(op) else { return };
    let Some(sources) = sources(last) else { return };
    let (builder, ty) = (Builder::before(op), op.result(0).ty());
    let mut sizes = last.window().sizes();
    let (rank, loops) = (sizes.len(), sizes.len() + 1);
    sizes.push((sources.len() as i64).into());

    let map = |(_, insert): &(i64, InsertSlice<'_>)| {
        let dropped = insert.window().dropped();
        AffineMap::projection(loops, (0..rank).filter(|&axis| !dropped[axis]))
    };
    let maps: Vec<AffineMap> =
        sources.iter().map(map).chain([AffineMap::identity(loops)]).collect();
    let inputs: Vec<Value> = sources.iter().map(|(_, insert)| insert.source()).collect();
    let generic = Generic::build(
        builder,
        &inputs,
        &[Empty::build(builder, &sizes, ty)],
        &maps,
        |body, elements| {
            let turn = Index::build(body, rank);
            let pick = |others, (&(phase, _), &element): (&(i64, _), _)| {
                body.select(body.compare(turn, Compare::Eq, body.index(phase)), element, others)
            };
            vec![sources.iter().zip(elements).skip(1).fold(elements[0], pick)]
        },
    );
    let groups: Vec<_> =
        (0..rank).map(|axis| axis..if axis + 1 == rank { loops } else { axis + 1 }).collect();
    op.replace_with(&[Cast::build(
        builder,
        CollapseShape::build(builder, generic.result(0), &groups),
        ty,
    )]);
}

/// The inserts up to `last`, each with the position in a row where it starts, if together they
/// interleave to the whole tensor.
fn sources(last: InsertSlice<'_>) -> Option<Vec<(i64, InsertSlice<'_>)>> {
    let (window, shape) = (last.window(), last.destination().ty().shape()?);
    let row = *window.ranges.last()?;
    let count = if row.size == 1.into() { (*shape.last()?)? } else { row.stride.extent()? };
    if !(2..=MAX_SOURCES).contains(&count) {
        return None;
    }
    let footprint = last.footprint();
    let (row_span, outer) = footprint.spans.split_last()?;
    let mut joined: Shape = window.sizes().iter().map(|size| size.extent()).collect();
    joined[outer.len()] = row.size.extent().map(|size| size.saturating_mul(count));
    let fills_rows =
        Expr::dims(last.destination()).pop()?.same_as(&(row_span.size.clone() * &count.into()));
    if !fills_rows
        || !outer.iter().all(|span| span.is_whole())
        || !crate::shapes_agree(&joined, &shape)
    {
        return None;
    }
    let chain = std::iter::successors(Some(last), |insert| {
        InsertSlice::defining(insert.destination())
            .filter(|_| insert.destination().only_use().is_some())
    });
    let mut sources: Vec<(i64, InsertSlice)> = Vec::new();
    for insert in chain.take(count as usize) {
        let mut aligned = insert.window();
        let phase =
            std::mem::replace(&mut aligned.ranges.last_mut()?.offset, row.offset).extent()?;
        let is_alike = aligned.offsets() == window.offsets()
            && aligned.sizes() == window.sizes()
            && aligned.strides() == window.strides();
        if !is_alike
            || !(0..count).contains(&phase)
            || sources.iter().any(|&(other, _)| other == phase)
        {
            return None;
        }
        sources.push((phase, insert));
    }
    (sources.len() == count as usize).then_some(sources)
}
