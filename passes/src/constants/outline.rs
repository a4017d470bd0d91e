//! Cuts the computation of a constant out of its function, so that the engine can run it once.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Builder, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::{Constants, needs};
use crate::scalar::Checked;

/// A constant may take this many times the memory of the largest that it is made from, or else this much.
const MAX_GROWTH: i64 = 4;
const FREE_BYTES: i64 = 1 << 16;

fn bytes(tensor: Value<'_>) -> i64 {
    let size = tensor.ty().element().storage_bytes().filter(|_| tensor.ty().is_tensor());
    size.zip(tensor.ty().element_count())
        .map_or(0, |(size, count)| count.saturating_mul(size as i64))
}

/// A tensor to compute once.
pub struct Foldable<'m> {
    /// The tensor.
    pub tensor: Value<'m>,
    /// Whether only other such tensors are computed from it.
    pub is_temporary: bool,
}

/// The tensors that are better stored than computed in each call, in the order of their ops.
///
/// One that is only returned is left alone: a call would have to copy it anyway. One that several
/// others need is stored for a while, so that nothing is computed twice.
pub fn foldable(function: Op<'_>) -> Vec<Foldable<'_>> {
    let constants = Constants::of(function);
    let is_constant = |op: &Op<'_>| op.result_count() > 0 && constants.contains(op.result(0));
    let ops: Vec<Op> = function.descendants().into_iter().filter(is_constant).collect();
    // The bytes of the largest constant behind each value. A fill has none.
    let mut behind = FxHashMap::<Value, i64>::default();
    for &op in &ops {
        let sources = needs(op).filter_map(|value| behind.get(&value).copied());
        let amount =
            if op.is(Opcode::Constant) { bytes(op.result(0)) } else { sources.max().unwrap_or(0) };
        behind.extend(op.results().into_iter().map(|result| (result, amount)));
    }

    // For each op that is folded, the one whose function computes it, unless several do.
    let (mut owners, mut found) = (FxHashMap::<Op, Option<Op>>::default(), Vec::new());
    for &op in ops.iter().rev() {
        let owner = |user: Op<'_>| user.ancestors().find_map(|outer| owners.get(&outer).copied());
        let readers: Vec<_> = op.results().into_iter().flat_map(Value::users).map(owner).collect();
        let is_temporary = !readers.contains(&None);
        // An error must come up where its op is, and so in the same block.
        let is_sole = |it: &Op<'_>| {
            it.block() == op.block() && readers.iter().all(|&reader| reader == Some(Some(*it)))
        };
        let sole_owner = readers.first().copied().flatten().flatten().filter(is_sole);
        let is_worthwhile = |result: &Value<'_>| {
            let most = behind[result].saturating_mul(MAX_GROWTH).max(FREE_BYTES);
            matches!(op.opcode(), Opcode::Generic | Opcode::InsertSlice)
                && result.ty().encoding().is_none()
                && behind[result] > 0
                && (1..=most).contains(&bytes(*result))
                && !result.users().all(|user| user.is(Opcode::Return))
        };
        let used: Vec<Value> = op.results().into_iter().filter(|result| result.is_used()).collect();
        if sole_owner.is_none() && used.iter().all(is_worthwhile) {
            found.extend(used.into_iter().map(|tensor| Foldable { tensor, is_temporary }));
            owners.insert(op, Some(op));
        } else if is_temporary {
            owners.insert(op, sole_owner);
        }
    }
    found.reverse();
    found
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

/// An op that does nothing but keep a place, for [`fail_at`].
pub fn place_holder(builder: Builder<'_>) -> Op<'_> {
    let condition = builder.int(Type::int(builder.context(), 1), 1);
    *cf::NewAssert { condition, message: "" }.build(builder)
}

/// Makes the program fail at `builder` with just this message.
pub fn fail_at(builder: Builder<'_>, message: &str) {
    builder.require(0.into(), Compare::Ne, 0.into(), &message.replace('{', "{{"));
}
