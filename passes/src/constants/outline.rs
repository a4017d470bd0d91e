//! Cuts the computation of a constant out of its function, so that the engine can run it once.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Constants, needs};
use crate::scalar::Checked;

/// A constant may take this many times the memory of those that it is made from, or else this much.
const MAX_GROWTH: i64 = 4;
const FREE_BYTES: i64 = 1 << 16;

fn bytes(tensor: Value<'_>) -> i64 {
    let size = tensor.ty().element().storage_bytes().filter(|_| tensor.ty().is_tensor());
    size.zip(tensor.ty().element_count())
        .map_or(0, |(size, count)| count.saturating_mul(size as i64))
}

/// The tensors that are better stored than computed in each call, in the order of their ops.
///
/// One that is only returned is left alone: a call would have to copy it anyway.
pub fn foldable(function: Op<'_>) -> Vec<Value<'_>> {
    let constants = Constants::of(function);
    let is_constant = |op: &Op<'_>| op.result_count() > 0 && constants.contains(op.result(0));
    let ops: Vec<Op> = function.descendants().into_iter().filter(is_constant).collect();
    // The bytes of the constants behind each value, which a fill has none of.
    let mut behind = FxHashMap::<Value, i64>::default();
    for &op in &ops {
        let amount = match op.is(Opcode::Constant) {
            true => bytes(op.result(0)),
            false => needs(op)
                .filter_map(|value| behind.get(&value).copied())
                .fold(0, i64::saturating_add),
        };
        behind.extend(op.results().into_iter().map(|result| (result, amount)));
    }

    let (mut folded, mut roots) = (FxHashSet::default(), Vec::new());
    for &op in ops.iter().rev() {
        let is_folded = |user: Op<'_>| user.ancestors().any(|outer| folded.contains(&outer));
        let is_wanted = |result: &Value<'_>| result.users().any(|user| !is_folded(user));
        let wanted: Vec<Value> = op.results().into_iter().filter(is_wanted).collect();
        let is_worthwhile = |&result: &Value<'_>| {
            matches!(op.opcode(), Opcode::Generic | Opcode::InsertSlice)
                && result.ty().encoding().is_none()
                && behind[&result] > 0
                && (1..=behind[&result].saturating_mul(MAX_GROWTH).max(FREE_BYTES))
                    .contains(&bytes(result))
                && !result.users().all(|user| user.is(Opcode::Return))
        };
        if wanted.iter().all(is_worthwhile) {
            folded.insert(op);
            roots.extend(wanted);
        }
    }
    roots.reverse();
    roots
}

/// A function without arguments, next to `function`, that returns the constant `tensor`.
pub fn outline<'m>(function: Op<'m>, tensor: Value<'m>, symbol: &str) -> Op<'m> {
    let ty = Type::function(function.context(), &[], &[tensor.ty()]);
    let new = func::NewFunc { symbol, ty }.build(Builder::before(function));
    let builder = Builder::at_end(new.region(0).add_block(&[]));
    let (mut copies, mut pending) = (FxHashMap::default(), vec![tensor]);
    while let Some(&value) = pending.last() {
        let op = value.defining_op().expect("an op makes each constant");
        let missing: Vec<Value> = needs(op).filter(|needed| !copies.contains_key(needed)).collect();
        if missing.is_empty() && !copies.contains_key(&value) {
            let copy = builder.copy_mapped(op, |value| *copies.get(&value).unwrap_or(&value));
            copies.extend(op.results().into_iter().zip(copy.results()));
        }
        pending.truncate(pending.len() - usize::from(missing.is_empty()));
        pending.extend(missing);
    }
    func::NewReturn { values: &[copies[&tensor]] }.build(builder);
    *new
}

/// Makes the program fail at `builder` with just this message.
pub fn fail_at(builder: Builder<'_>, message: &str) {
    builder.require(0.into(), Compare::Ne, 0.into(), &message.replace('{', "{{"));
}
