//! Extents and ranks.

use kerf_dialect::prelude::*;
use kerf_dialect::{Dim, Extract, Rank, Reshape};
use kerf_rewrite::Decline::Mismatch;
use kerf_rewrite::{Outcome, Pattern, Rewriter, pattern, require};

use super::support::extent;

pub const PATTERNS: &[Pattern] =
    &[pattern!(known_dim, Dim), pattern!(dim_of_reshape, Dim), pattern!(known_rank, Rank)];

/// The most ops that take the place of one `tensor.dim`.
const MAX_COST: usize = 24;

/// An extent comes from the type, or from the operands of whatever made the tensor: any tensor op,
/// a destination-style op, a branch whose sides agree, or a loop whose trips keep it.
fn known_dim<'m>(dim: Dim<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let (source, axis) = (dim.source(), dim.axis().ok_or(Mismatch)?);
    let extent = extent(source, axis, rewriter);
    require(extent.as_extent() != Some((source, axis)) && extent.cost() <= MAX_COST, Mismatch)?;
    let builder = rewriter.begin();
    rewriter.replace(extent.materialize(builder).materialize(builder))
}

/// An extent of a `tensor.reshape` is an element of its shape.
fn dim_of_reshape<'m>(dim: Dim<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let reshape = Reshape::defining(dim.source()).ok_or(Mismatch)?;
    let is_in_affine_op = dim.ancestors().any(|op| op.dialect() == "affine");
    require(!is_in_affine_op, "the extent may have to stay an affine symbol")?;
    let builder = rewriter.begin();
    let (extent, ty) = (Extract::build(builder, reshape.shape(), &[dim.index()]), dim.index().ty());
    let is_index = extent.ty() == ty;
    rewriter.replace(if is_index { extent } else { builder.index_cast(extent, ty) })
}

/// A rank comes from the type, or from the length of a reshape's shape.
fn known_rank<'m>(rank: Rank<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let value = match rank.source().ty().rank() {
        Some(rank) => rewriter.begin().index(rank as i64),
        None => {
            let reshape = Reshape::defining(rank.source()).ok_or(Mismatch)?;
            Dim::at(rewriter.begin(), reshape.shape(), 0)
        }
    };
    rewriter.replace(value)
}
