//! Slices and inserts.

use kerf_dialect::casts::{join, uncast};
use kerf_dialect::{ExtractSlice, InsertSlice, ParallelInsertSlice, Range, Size, Window};
use kerf_ir::{Op, Type};
use kerf_rewrite::Decline::{self, Because, Mismatch};
use kerf_rewrite::{Outcome, Rewriter, require};

use super::INVALID;
use crate::canonicalize::support::{begin_before, convert, retype};

pub fn slice<'m>(slice: ExtractSlice<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (old_source, result) = (slice.source(), slice.result(0));
    let mut source = uncast(old_source);
    require(source != old_source || slice.operand_count() > 1, Mismatch)?;
    let (old, mut otherwise) = (slice.window(), Mismatch);
    if source != old_source && !old.verifies_in(source.ty()) {
        (source, otherwise) = (old_source, Because(INVALID));
    }
    let window = sharpened(&old, source.ty(), known, &mut otherwise);
    require(source != old_source || window != old, otherwise)?;

    rewriter.begin();
    slice.set(source, &window);
    retype(result, result.ty().with_shape(&window.shape()));
    Ok(())
}

pub fn insert<'m>(op: Op<'m>, known: Option<Type<'m>>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, destination) = (op.operand(0), op.operand(1));
    let mut ty =
        join(uncast(destination).ty(), known.unwrap_or(destination.ty())).ok_or(INVALID)?;
    require(ty != destination.ty() || op.operand_count() > 2, Mismatch)?;
    let (old, mut otherwise) = (Window::of(op).ok_or(Mismatch)?, Mismatch);
    if ty != destination.ty() && !old.verifies_in(ty) {
        (ty, otherwise) = (destination.ty(), Because(INVALID));
    }
    let window = sharpened(&old, ty, uncast(source).ty(), &mut otherwise);
    require(ty != destination.ty() || window != old, otherwise)?;

    let builder = begin_before(op, rewriter);
    let source = convert(builder, source, source.ty().with_shape(&window.shape()));
    if let Some(insert) = InsertSlice::of(op) {
        insert.set(source, convert(builder, destination, ty), &window);
        retype(op.result(0), ty);
    } else if let Some(insert) = ParallelInsertSlice::of(op) {
        insert.set(source, destination, &window);
    }
    Ok(())
}

/// `window` with constants for its values and the extents of `slice` for its sizes, in each
/// dimension of `tensor` where that is valid.
fn sharpened<'m>(
    window: &Window<'m>,
    tensor: Type<'m>,
    slice: Type<'m>,
    otherwise: &mut Decline,
) -> Window<'m> {
    let mut known = slice.shape().unwrap_or_default().into_iter();
    let range = |(&old, extent): (&Range<'m>, _)| {
        let known = if old.dropped { None } else { known.next().flatten() };
        let (offset, size, stride) = (old.offset.folded(), old.size.folded(), old.stride.folded());
        let new = Range { offset, size: known.map_or(size, Size::Constant), stride, ..old };
        let agrees = size.extent().is_none() || new.size == size;
        if new == old || agrees && new.verifies_in(extent) {
            return new;
        }
        *otherwise = Because(INVALID);
        old
    };
    window.ranges.iter().zip(tensor.shape().unwrap_or_default()).map(range).collect()
}
