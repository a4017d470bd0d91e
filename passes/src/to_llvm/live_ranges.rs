//! Keeps live ranges short in large functions.
//!
//! LLVM's register allocator takes time for each pair of values that are alive together, and for
//! each block that a value lives through. So where many values live long, they go to the stack at
//! once, where it would have put them anyway.

use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Op, Use, Value};
use rustc_hash::FxHashMap;

use super::code::Code;
use super::words::words_in;

/// A use is far if this many ops lie between it and the definition.
const FAR: usize = 256;

/// Up to this many values with far uses are left to the register allocator.
const MAX_LONG_LIVED: usize = 256;

impl<'m> Code<'m> {
    pub(super) fn shorten_live_ranges(&self) {
        let long_lived = self.far_uses();
        if long_lived.len() <= MAX_LONG_LIVED {
            return;
        }

        for (value, uses) in long_lived {
            let (address, alignment) = (self.stack(words_in(value.ty()), 8), 8);
            let after_definition = match value.defining_op() {
                Some(op) => Builder::after(op),
                None => Builder::at_start(value.block().expect("an argument has a block")),
            };
            llvm::NewStore { value, address, alignment, is_nontemporal: false }
                .build(after_definition);
            for Use { op, index } in uses {
                let load = llvm::NewLoad { address, alignment, ty: value.ty() };
                op.set_operand(index, load.value(Builder::before(op)));
            }
        }
    }

    /// Each value that has far uses, with those.
    fn far_uses(&self) -> Vec<(Value<'m>, Vec<Use<'m>>)> {
        let blocks = self.blocks.in_order();
        let ops = blocks.iter().flat_map(|block| block.ops());
        let positions: FxHashMap<Op, usize> = ops.zip(0..).collect();
        let mut found = Vec::new();
        let mut note = |value: Value<'m>, defined: usize| {
            let is_far = |each: &Use<'m>| positions[&each.op].abs_diff(defined) > FAR;
            let uses: Vec<Use> = value.uses().into_iter().filter(is_far).collect();
            found.extend((!uses.is_empty()).then_some((value, uses)));
        };
        for block in &blocks {
            let start = block.first().map_or(0, |first| positions[&first]);
            block.arguments().into_iter().for_each(|argument| note(argument, start));
            for op in block.ops() {
                op.results().into_iter().for_each(|result| note(result, positions[&op]));
            }
        }
        found
    }
}
