//! `linalg.pack` and `linalg.unpack`.

use kerf_dialect::casts::{join, join_shapes, uncast};
use kerf_dialect::linalg::Packing;
use kerf_dialect::{Opcode, Size, Sizes};
use kerf_ir::Type;
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Rewriter, require};

use super::INVALID;
use crate::canonicalize::support::{begin_before, convert, retype};

pub fn refine<'m>(op: Packing<'m>, known: Type<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let is_pack = op.is(Opcode::Pack);
    let mut types =
        [uncast(op.source()).ty(), join(uncast(op.destination()).ty(), known).ok_or(INVALID)?];
    let (at_plain, at_packed) = (usize::from(!is_pack), usize::from(is_pack));
    let (mut plain, mut packed) =
        types[at_plain].shape().zip(types[at_packed].shape()).ok_or(Mismatch)?;
    let (mut steps, mut tiles, rank) = (vec![Some(1); plain.len()], Sizes::new(), plain.len());
    let agreed = |a, b| join_shapes(&[a], &[b]).map(|shape| shape[0]).ok_or(INVALID);
    for ((axis, tile), inner) in
        op.tiled_axes().into_iter().zip(op.tiles()).zip(&mut packed[rank..])
    {
        *inner = agreed(*inner, tile.constant())?;
        require(inner.is_none_or(|size| size > 0), INVALID)?;
        steps[axis as usize] = *inner;
        tiles.push(inner.map_or(tile, Size::Constant));
    }
    for (axis, outer) in op.outer_axes().into_iter().zip(&mut packed) {
        let Some(step) = steps[axis] else { continue };
        if !op.tiled_axes().contains(&(axis as i64)) {
            plain[axis] = agreed(plain[axis], *outer)?;
        }
        let needs_full_tiles = is_pack && op.padding().is_none();
        require(!needs_full_tiles || plain[axis].is_none_or(|extent| extent % step == 0), INVALID)?;
        *outer =
            agreed(*outer, plain[axis].map(|extent| (extent as u64).div_ceil(step as u64) as i64))?;
    }
    (types[at_plain], types[at_packed]) =
        (types[at_plain].with_shape(&plain), types[at_packed].with_shape(&packed));
    require(types != [op.source().ty(), op.destination().ty()] || tiles != op.tiles(), Mismatch)?;
    let builder = begin_before(*op, rewriter);
    op.set([0, 1].map(|at| convert(builder, op.operand(at), types[at])), op.padding(), &tiles);
    retype(op.result(0), types[1]);
    Ok(())
}
