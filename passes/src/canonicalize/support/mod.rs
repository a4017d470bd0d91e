//! What several families of patterns share.

mod access;
mod bounds;
mod chains;
mod extents;
mod liveness;
mod regions;
mod types;
mod uniform;

pub use access::{Read, Write};
pub use bounds::{Bases, Bounds, Tree};
pub use chains::{forget, latest_write, skip_disjoint_writes};
pub use extents::{extent, is_whole, keeps_extent};
pub use liveness::dead_slots;
pub use regions::{hoisted, is_invariant, live, replace_with_block};
pub use types::{begin_before, can_cast, convert, replace_cast, retype, sizes_as, with_unit_dims};
pub use uniform::Scalar;

pub use crate::support::inline;
