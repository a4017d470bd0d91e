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

use kerf_ir::{Block, Builder, List, Value};
use rustc_hash::FxHashMap;

/// Copies the ops of `body` with `arguments` for its own, and returns what it yields.
pub fn inline<'m>(
    builder: Builder<'m>,
    body: Block<'m>,
    arguments: &[Value<'m>],
) -> List<Value<'m>> {
    let mut copies: FxHashMap<_, _> =
        body.arguments().into_iter().zip(arguments.iter().copied()).collect();
    let terminator = body.terminator();
    for op in body.ops().filter(|&op| Some(op) != terminator) {
        let copy = builder.copy_mapped(op, |value| *copies.get(&value).unwrap_or(&value));
        copies.extend(op.results().into_iter().zip(copy.results()));
    }
    body.yielded().into_iter().map(|value| *copies.get(&value).unwrap_or(&value)).collect()
}
