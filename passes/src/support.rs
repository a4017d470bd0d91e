//! What several stages share.

use kerf_ir::{Block, Builder, Diagnostic, Extent, Op, Region, Result, Value};
use rustc_hash::FxHashMap;

pub fn unsupported(op: Op<'_>) -> Diagnostic {
    op.error(format!("`{}` can't be compiled", op.name()))
}

/// The block of a region, unless that is empty.
pub fn only_block(region: Region<'_>) -> Result<Option<Block<'_>>> {
    match region.blocks().nth(1).and(region.entry()).and_then(Block::terminator) {
        Some(branch) => Err(branch
            .error(format!("`{}` can't be compiled: use `scf` for control flow", branch.name()))),
        None => Ok(region.entry()),
    }
}

/// Whether one tensor could have both shapes.
pub fn shapes_agree(a: &[Extent], b: &[Extent]) -> bool {
    kerf_dialect::casts::join_shapes(a, b).is_some()
}

/// Copies the ops of `body` with `arguments` for its own, and returns what it yields.
pub fn inline<'m>(
    builder: Builder<'m>,
    body: Block<'m>,
    arguments: &[Value<'m>],
) -> Vec<Value<'m>> {
    let mut copies: FxHashMap<_, _> =
        body.arguments().into_iter().zip(arguments.iter().copied()).collect();
    let terminator = body.terminator();
    for op in body.ops().filter(|&op| Some(op) != terminator) {
        let copy = builder.copy_mapped(op, |value| *copies.get(&value).unwrap_or(&value));
        copies.extend(op.results().into_iter().zip(copy.results()));
    }
    body.yielded().into_iter().map(|value| *copies.get(&value).unwrap_or(&value)).collect()
}

/// The view of an op whose opcode was just matched.
#[track_caller]
pub fn viewed<View>(view: Option<View>) -> View {
    view.expect("the op has the view's opcode")
}
