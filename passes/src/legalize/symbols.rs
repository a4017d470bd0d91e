//! Finds the functions that are still needed.

use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Module, Op};
use rustc_hash::FxHashSet;

use crate::CallGraph;

/// The functions that can be reached otherwise than by a call from a function: those that are not
/// private, and those that any other op names.
pub(super) fn entry_points(module: &Module) -> FxHashSet<Op<'_>> {
    let mut named = FxHashSet::default();
    module.op().walk(|op| {
        if !(op.is(Opcode::Call) && op.ancestors().any(|outer| outer.is(Opcode::Func))) {
            named
                .extend(op.attributes().into_iter().flat_map(|(_, attribute)| attribute.symbols()));
        }
    });
    let is_entry = |function: &Op<'_>| {
        function.attribute("sym_visibility").and_then(Attribute::as_str) != Some("private")
            || function.symbol_name().is_none_or(|name| named.contains(name))
            || *function == module.op()
    };
    module.functions().into_iter().filter(is_entry).collect()
}

pub(super) fn remove_unused_functions(module: &Module) {
    let used = CallGraph::of(module).reachable_from(entry_points(module));
    module.functions().into_iter().filter(|function| !used.contains(function)).for_each(Op::erase);
}
