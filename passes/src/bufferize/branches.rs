//! Tensors that flow through `scf.if`.
//!
//! Each branch may update in place what nothing reads after the `if`. Where both then yield the same
//! buffer, that is the result; otherwise each yields a dense buffer that the result owns.

use std::collections::BTreeMap;

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Op, Result, Type, Value};
use rustc_hash::FxHashSet;

use super::roots::{Buffer, Root, Scope};
use super::{Bufferizer, dense_type};

impl<'m> Bufferizer<'m, '_> {
    pub(super) fn branch(&mut self, branch: scf::If<'m>) -> Result<()> {
        let (op, now, first_inner_root) = (*branch, self.now(), self.roots.len());
        let mut borrowable: Vec<(Value, Buffer)> =
            self.captured(op).into_iter().filter_map(|t| Some((t, self.existing(t)?))).collect();
        borrowable.retain(|(_, buffer)| {
            self.is_writable(buffer.root) && self.roots[buffer.root].last_use <= now + 1
        });
        let mut sides = Vec::new();
        for block in op.blocks() {
            sides.push(self.side(block, &borrowable)?);
        }

        let common = |result: Value<'m>| {
            let [yes, no] =
                [0, 1].map(|side| self.existing(sides[side].block.yielded_at(result.index())));
            yes.filter(|yes| {
                yes.root < first_inner_root && no.is_some_and(|no| no.memref == yes.memref)
            })
        };
        let unchanged: Vec<Option<Buffer>> = op.results().into_iter().map(common).collect();
        let changing = |values: &[Value<'m>]| -> Vec<Value<'m>> {
            values
                .iter()
                .zip(&unchanged)
                .filter(|(_, buffer)| buffer.is_none())
                .map(|(&value, _)| value)
                .collect()
        };
        let results = changing(&op.results());
        let types = results
            .iter()
            .map(|result| dense_type(op, result.ty()))
            .collect::<Result<Vec<Type>>>()?;
        let new = scf::NewIf { condition: branch.condition(), types: &types }.build(self.builder());
        for (region, side) in sides.into_iter().enumerate() {
            let yielded = changing(&side.block.yielded());
            self.scopes.push(side);
            let owned = self.transfer_all(&yielded);
            self.terminate(&owned);
            new.region(region).take_blocks(op.region(region));
        }
        self.receive_all(&results, &new.results());
        for (result, buffer) in op.results().into_iter().zip(unchanged) {
            buffer.into_iter().for_each(|buffer| self.define(result, buffer));
        }
        Ok(())
    }

    /// Translates a branch up to its terminator, and gives its scope, which is still to be ended.
    fn side(
        &mut self,
        block: Block<'m>,
        borrowable: &[(Value<'m>, Buffer<'m>)],
    ) -> Result<Scope<'m>> {
        self.enter(block);
        let (depth, mut saved) = (self.scopes.len(), Vec::new());
        for (tensor, buffer) in borrowable {
            if self.roots[buffer.root].depth != depth {
                let readers = BTreeMap::new();
                let borrowed = Root {
                    depth,
                    is_writable: true,
                    allocation: None,
                    readers,
                    last_use: 0,
                    placed: None,
                };
                saved
                    .push((buffer.root, std::mem::replace(&mut self.roots[buffer.root], borrowed)));
            }
            self.note_readers(*tensor, buffer);
        }
        self.block()?;
        saved.into_iter().for_each(|(id, root)| self.roots[id] = root);
        Ok(self.scopes.pop().expect("the branch's scope is the innermost"))
    }

    /// The tensors from outside that the regions of `op` use.
    pub(super) fn captured(&self, op: Op<'m>) -> Vec<Value<'m>> {
        let mut seen = FxHashSet::default();
        let operands = op.descendants().into_iter().skip(1).flat_map(Op::operands);
        operands.filter(|value| self.buffers.contains_key(value) && seen.insert(*value)).collect()
    }
}
