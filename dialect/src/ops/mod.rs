//! A typed view and a builder for every op of the tensor dialect.
//!
//! A view is a `Copy` handle that dereferences to its [`Op`](kerf_ir::Op). It expects an op that
//! has passed the verifier. `of` recognizes an op, `defining` the op behind a value, and `build`
//! creates one.

macro_rules! view {
    ($(#[$doc:meta])* $view:ident: $($name:literal)|+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub struct $view<'m>(kerf_ir::Op<'m>);

        impl<'m> $view<'m> {
            /// The names of the ops that it views.
            pub const NAMES: &'static [&'static str] = &[$($name),+];

            /// The view of `op`, if that is such an op.
            pub fn of(op: kerf_ir::Op<'m>) -> Option<Self> {
                matches!(op.name(), $($name)|+).then_some(Self(op))
            }

            /// The view of the op that defines `value`, if that is such an op.
            pub fn defining(value: kerf_ir::Value<'m>) -> Option<Self> {
                Self::of(value.defining_op()?)
            }
        }

        impl<'m> std::ops::Deref for $view<'m> {
            type Target = kerf_ir::Op<'m>;

            fn deref(&self) -> &Self::Target {
                &self.0
            }
        }
    };
}

mod create;
mod elements;
mod reshapes;
mod shapes;
mod slices;

pub use create::{Concat, Empty, FromElements, Generate, Pad, Splat};
pub use elements::{Extract, Gather, Insert, Scatter};
pub use reshapes::{CollapseShape, ExpandShape, Groups, Reshape, groups_of};
pub use shapes::{Bitcast, Cast, Dim, Rank};
pub use slices::{ExtractSlice, InsertSlice, ParallelInsertSlice};
