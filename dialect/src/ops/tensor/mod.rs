//! Every op of the `tensor` dialect. Each view's `build` creates one, and works out its type.

mod create;
mod elements;
mod reshapes;
mod shapes;
mod slices;

pub use create::{Concat, Empty, FromElements, Generate, Pad, Splat};
pub use elements::{Extract, Gather, Insert, Scatter};
pub(crate) use reshapes::reassociation;
pub use reshapes::{CollapseShape, ExpandShape, Groups, Reshape, groups_of};
pub use shapes::{Bitcast, Cast, Dim, Rank};
pub use slices::{ExtractSlice, InsertSlice, ParallelInsertSlice, SliceWrite};
