//! Matrix products and convolutions.
//!
//! A [`Product`] is computed in one of two ways: by code that is written for it, in register
//! [`Tile`]s, or by the runtime's kernels, as a [`Contraction`]. `kerf-fuse` decides that and
//! records it in an attribute. Later stages never decide again.

mod dot;
mod product;
mod runtime;
mod tile;

use kerf_ir::Op;

pub use self::dot::are_small;
pub(crate) use self::dot::{Dot, has_small_bytes};
pub(crate) use self::product::*;
pub(crate) use self::runtime::{Contraction, Initial, only_widens};
pub(crate) use self::tile::{Tile, is_private_sum};
use crate::marks;

/// Gives `new` what was decided for `old`.
pub(crate) fn copy_decision<'m>(old: Op<'m>, new: Op<'m>) {
    for name in [marks::CONTRACTION, marks::TILE] {
        old.attribute(name).inspect(|&decision| new.set_attribute(name, decision));
    }
}

/// Drops what an earlier run decided, or what the input claims. An operand that is packed already
/// stays so, but nothing is known of its values.
pub(crate) fn forget_decision(op: Op<'_>) {
    op.remove_attribute(marks::CONTRACTION);
    match Tile::of(op)
        .filter(|tile| tile.product(op).is_some_and(|it| tile.panel_axis(&it).is_some()))
    {
        Some(tile) => Tile { is_small: false, ..tile }.record(op),
        None => drop(op.remove_attribute(marks::TILE)),
    }
}
