//! Cuts the long blocks of a very large function into functions of their own, since several of
//! LLVM's passes take quadratic time in the size of a function.
//!
//! An outlined function has the type of any other. It takes the values that it uses, and gives
//! those that later ops use.

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Builder, Op, Result, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::code::Code;
use super::parallel::{Captures, needed_by};

/// The [size](estimated_size) of an outlined function. Calling one costs next to nothing in comparison.
const OUTLINED_SIZE: usize = 2000;

/// Roughly the number of ops that `op` adds to the function that it is in.
pub(super) fn estimated_size(op: Op<'_>) -> usize {
    const OPS_PER_MEMREF: usize = 4;
    const OPS_PER_TASK: usize = 40;
    if op.is(Opcode::Parallel) || op.is(Opcode::Forall) {
        return OPS_PER_TASK;
    }
    let values = op.operands().into_iter().chain(op.results());
    let inner = op.blocks().flat_map(Block::ops).map(estimated_size).sum::<usize>();
    1 + OPS_PER_MEMREF * values.filter(|value| value.ty().is_memref()).count() + inner
}

impl<'m> Lowering<'m, '_> {
    /// Lowers the ops of a block, and outlines each run of them that reaches `OUTLINED_SIZE`.
    pub(super) fn outline_long_runs(&mut self, ops: &[Op<'m>]) -> Result<()> {
        let (mut start, mut size) = (0, 0);
        for (at, &op) in ops.iter().enumerate() {
            let own_size = estimated_size(op);
            size += own_size;
            if own_size > OUTLINED_SIZE {
                // Its own blocks are cut instead.
                self.ops(&ops[start..=at])?;
            } else if size > OUTLINED_SIZE {
                self.outline(&ops[start..=at])?;
            } else {
                continue;
            }
            (start, size) = (at + 1, 0);
        }
        self.ops(&ops[start..])
    }

    fn outline(&mut self, ops: &[Op<'m>]) -> Result<()> {
        let name = format!("outlined{}", self.program.outlined);
        self.program.outlined += 1;
        let builder = Builder::before(self.code.function).located(ops[0].location());
        let code = Code::new(builder, &name, 3, 1);
        let inside: Vec<Op> = ops.iter().flat_map(|op| op.descendants()).collect();

        let mut captures = Captures::new(&self.code, &code, Vec::new());
        let (mut imported, mut values) = (FxHashMap::default(), FxHashMap::default());
        for value in inside.iter().flat_map(|&op| needed_by(op)) {
            if let Some(lowered) = self.values.get(&value) {
                let import = |part| *imported.entry(part).or_insert_with(|| captures.import(part));
                values.insert(value, lowered.clone().map(import));
            }
        }
        let (arguments, depth) = (captures.values, code.parameter(3));
        let mut callee = Lowering::new(self.program, code, values, depth);
        callee.ops(ops)?;

        // What the caller passed in, or can make itself, need not come back.
        let mut outer: FxHashMap<_, _> =
            imported.into_iter().map(|(outer, inner)| (inner, outer)).collect();
        let results: Vec<_> = used_later(ops, &inside)
            .filter_map(|value| Some((value, callee.values.get(&value)?.clone())))
            .collect();
        let (mut returned, mut seen) = (Vec::new(), FxHashSet::default());
        for part in results.iter().flat_map(|(_, lowered)| lowered.parts()) {
            match callee.code.known(part) {
                Some(known) => _ = outer.insert(part, self.code.int(part.ty(), known)),
                None if !outer.contains_key(&part) && seen.insert(part) => returned.push(part),
                None => {}
            }
        }
        callee.code.write_words(callee.code.parameter(2), &returned);
        callee.code.finish(0);
        callee.code.leave_unoptimized();

        let types: Vec<Type> = returned.iter().map(|part| part.ty()).collect();
        outer.extend(
            returned.into_iter().zip(self.call_function(&name, &arguments, &types, self.depth)),
        );
        self.values.extend(
            results.into_iter().map(|(value, lowered)| (value, lowered.map(|part| outer[&part]))),
        );
        Ok(())
    }
}

/// The results of `ops` that an op not `inside` them uses, and what a check of those may quote.
fn used_later<'m>(ops: &[Op<'m>], inside: &[Op<'m>]) -> impl Iterator<Item = Value<'m>> {
    let inside: FxHashSet<Op> = inside.iter().copied().collect();
    let results = ops.iter().flat_map(|op| op.results());
    results.filter(move |result| result.users().any(|user| !inside.contains(&user))).flat_map(
        |result| {
            result.defined_by(Opcode::CmpI).map(Op::operands).into_iter().flatten().chain([result])
        },
    )
}
