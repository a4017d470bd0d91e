//! Finds the tensors that are the same in every call, such as packed weights.

mod outline;

use kerf_dialect::prelude::*;
use kerf_dialect::{Effect, effect_of};
use kerf_ir::{Op, Value};
use rustc_hash::FxHashSet;

pub use self::outline::{Foldable, fail_at, foldable, outline, place_holder};

/// The values of a function that follow from constants alone.
#[derive(Default)]
pub(crate) struct Constants<'m>(FxHashSet<Value<'m>>);

impl<'m> Constants<'m> {
    /// Those of `function`.
    pub fn of(function: Op<'m>) -> Self {
        let mut constants = Self::default();
        function.walk(|op| constants.consider(op));
        constants
    }

    /// Whether `value` is one of them.
    pub fn contains(&self, value: Value<'m>) -> bool {
        self.0.contains(&value) || value.constant().is_some()
    }

    /// Lets `new` values, which have the same elements as `old`, count as it does.
    pub(crate) fn inherit(&mut self, old: Value<'m>, new: &[Value<'m>]) {
        if self.contains(old) {
            self.0.extend(new);
        }
    }

    /// Adds the results of `op` if they are such values too.
    fn consider(&mut self, op: Op<'m>) {
        use Opcode::*;
        let is_known_kind = matches!(
            op.opcode(),
            Generic | Empty | ExtractSlice | InsertSlice | ExpandShape | CollapseShape | Extract
        ) || op.dialect() == "arith";
        let is_static =
            |value: Value<'m>| !value.ty().is_tensor() || value.ty().static_shape().is_some();
        if is_known_kind
            && op.results().into_iter().all(is_static)
            && op.operands().into_iter().all(|value| self.contains(value))
            && op.parent().is_some_and(|parent| parent.dialect() != "linalg")
            && captured(op).all(|value| self.contains(value))
            && effect_of(op) == Effect::Pure
        {
            self.0.extend(op.results());
        }
    }
}

/// The values that `op` needs from outside: its operands, and what its body reads.
pub(crate) fn needs(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.operands().into_iter().chain(captured(op))
}

fn captured(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    let inner = op.descendants().into_iter().skip(1).flat_map(Op::operands);
    inner.filter(move |value| !value.is_defined_inside(op))
}
