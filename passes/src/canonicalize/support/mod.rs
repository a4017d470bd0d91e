//! What several families of patterns share.

mod access;
mod bounds;
mod chains;
mod extents;
mod types;
mod uniform;

pub use access::{Read, Write};
pub use bounds::{Bases, Bounds, Tree};
pub use chains::{forget, latest_write, skip_disjoint_writes};
pub use extents::{extent, keeps_extent};
pub use types::{begin_before, can_cast, convert, replace_cast, retype, sizes_as, with_unit_dims};
pub use uniform::Scalar;

pub use crate::support::inline;
