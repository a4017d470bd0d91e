//! MLIR's dialects in Rust: typed ops, shapes, window algebra and cast rules.
//!
//! | To | Use |
//! |---|---|
//! | tell ops apart, and build arithmetic | [`Opcode`], [`Instructions`] and [`Scalars`], from the [`prelude`] |
//! | read or build an op | its view in [`ops`], such as [`ExtractSlice`] |
//! | hold a number that is a constant or a value | [`Size`] |
//! | read or write an op's offsets, sizes and strides | [`Window`] |
//! | compare indices and extents without creating IR | [`Expr`] |
//! | ask which numbers an integer can be | [`Interval`] |
//! | ask how windows lie to each other | [`Footprint`] |
//! | decide which casts fold, and fold them | [`casts`] |
//! | drop or add unit dimensions | [`rank`] |
//! | find or make the tensor that a result is written to | [`destination`] |
//! | ask whether an op has side effects | [`effect_of`] |

#![forbid(unsafe_code)]

mod algebra;
pub mod casts;
pub mod destination;
mod effects;
pub mod marks;
mod opcode;
pub mod ops;
pub mod rank;
mod scalars;
mod size;
#[cfg(test)]
mod tests;
mod window;

pub use algebra::{Answer, Expr, ExprKey, Footprint, Interval, Span};
pub use effects::{Effect, effect_of, own_effect};
pub use opcode::{Format, HasOpcode, Instructions, Opcode};
pub use ops::*;
pub use scalars::Scalars;
pub use size::{Size, Sizes};
pub use window::{Range, Window};

/// What most passes need: opcodes, the methods that build arithmetic, and each dialect's module.
pub mod prelude {
    pub use crate::ops::{affine, arith, cf, func, linalg, llvm, memref, scf, vector};
    pub use crate::{HasOpcode, Instructions, Opcode, Scalars};
}
