//! The tensor dialect in Rust: typed ops, shapes, window algebra and cast rules.
//!
//! | To | Use |
//! |---|---|
//! | read or build an op | its view in [`ops`], such as [`ExtractSlice`] |
//! | hold a number that is a constant or a value | [`Size`] |
//! | read or write an op's offsets, sizes and strides | [`Window`] |
//! | compare indices and extents without creating IR | [`Expr`] |
//! | ask how windows lie to each other | [`Footprint`] |
//! | decide which casts fold, and fold them | [`casts`] |
//! | drop or add unit dimensions | [`rank`] |
//! | find or make the tensor that a result is written to | [`destination`] |
//! | read the bounds of a loop | [`loops`] |

#![forbid(unsafe_code)]

mod algebra;
pub mod casts;
pub mod destination;
pub mod loops;
pub mod ops;
pub mod rank;
mod size;
#[cfg(test)]
mod tests;
mod window;

pub use algebra::{Answer, Expr, ExprKey, Footprint, Span};
pub use ops::*;
pub use size::{Size, Sizes};
pub use window::{Range, Window};
