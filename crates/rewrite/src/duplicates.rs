//! Finds an earlier op that computes the same as a later one.

use std::hash::{Hash, Hasher};

use kerf_dialect::prelude::*;
use kerf_dialect::{Effect, effect_of, own_effect};
use kerf_ir::{Block, Op, Use, Value};
use rustc_hash::{FxHashMap, FxHasher};

/// How many ops with one hash are compared, and how many uses of a result are looked at.
const MAX_CANDIDATES: usize = 16;

/// The pure ops that dominate the place that a walk has reached.
#[derive(Default)]
pub(crate) struct Available<'m> {
    entries: Vec<Entry<'m>>,
    latest: FxHashMap<u64, usize>,
    /// Entries before this one are outside an op that may be isolated from above.
    floor: usize,
}

struct Entry<'m> {
    op: Op<'m>,
    block: Block<'m>,
    hash: u64,
    /// The entry before it with the same hash.
    previous: Option<usize>,
}

/// What [`Available::leave`] goes back to.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    len: usize,
    floor: usize,
}

impl<'m> Available<'m> {
    pub fn enter(&mut self, is_isolated: bool) -> Scope {
        let scope = Scope { len: self.entries.len(), floor: self.floor };
        if is_isolated {
            self.floor = scope.len;
        }
        scope
    }

    pub fn leave(&mut self, scope: Scope) {
        for entry in self.entries.drain(scope.len..).rev() {
            match entry.previous {
                Some(previous) => self.latest.insert(entry.hash, previous),
                None => self.latest.remove(&entry.hash),
            };
        }
        self.floor = scope.floor;
    }

    /// An op that can stand in for `op`. If there is none, `op` is available from now on.
    pub fn find_or_add(
        &mut self,
        op: Op<'m>,
        block: Block<'m>,
        is_in_place: impl Fn(Op<'m>) -> bool,
    ) -> Option<Op<'m>> {
        if op.result_count() == 0 || own_effect(op) != Effect::Pure {
            return None;
        }
        let hash = hash(op);
        let previous = self.latest.get(&hash).copied();
        let found = std::iter::successors(previous, |&at| self.entries[at].previous)
            .take(MAX_CANDIDATES)
            .take_while(|&at| at >= self.floor)
            .map(|at| &self.entries[at])
            .filter(|entry| entry.op.block() == Some(entry.block) && is_in_place(entry.op))
            .find(|entry| can_merge(entry.op, op));
        if let Some(entry) = found {
            return Some(entry.op);
        }
        self.latest.insert(hash, self.entries.len());
        self.entries.push(Entry { op, block, hash, previous });
        None
    }
}

/// The attributes that distinguish common ops. Asking for all of an op's attributes is slow.
fn hashed_attributes(op: Op<'_>) -> &'static [&'static str] {
    match op.opcode() {
        Opcode::Constant | Opcode::IndexConstant => &["value"],
        Opcode::ExtractSlice | Opcode::InsertSlice | Opcode::Subview => {
            &["static_offsets", "static_sizes", "static_strides"]
        }
        Opcode::AffineApply | Opcode::AffineMin | Opcode::AffineMax => &["map"],
        Opcode::Generic => &["indexing_maps"],
        Opcode::GetGlobal => &["name"],
        Opcode::VectorExtract | Opcode::VectorInsert => &["static_position"],
        _ => &[],
    }
}

fn hash(op: Op<'_>) -> u64 {
    let mut hasher = FxHasher::default();
    op.name().as_ptr().hash(&mut hasher);
    op.result(0).ty().hash(&mut hasher);
    (0..op.operand_count()).for_each(|index| op.operand(index).hash(&mut hasher));
    hashed_attributes(op).iter().for_each(|name| op.attribute(name).hash(&mut hasher));
    for inner in op.blocks().flat_map(Block::ops).take(MAX_CANDIDATES) {
        inner.name().as_ptr().hash(&mut hasher);
    }
    hasher.finish()
}

fn can_merge<'m>(earlier: Op<'m>, later: Op<'m>) -> bool {
    // This op's meaning depends on the op around it.
    if later.is(Opcode::LinalgIndex) && earlier.block() != later.block() {
        return false;
    }
    are_equal(earlier, later, &mut FxHashMap::default())
        && effect_of(later) == Effect::Pure
        && !would_force_copy(earlier)
        && !would_force_copy(later)
}

/// Whether `op` makes a new buffer that a user then updates in place: sharing it costs a copy.
fn would_force_copy(op: Op<'_>) -> bool {
    let is_free = matches!(op.opcode(), Opcode::Constant | Opcode::Empty) || is_view(op);
    !is_free && op.results().into_iter().any(|result| is_updated(result, 4))
}

fn is_view(op: Op<'_>) -> bool {
    matches!(
        op.opcode(),
        Opcode::TensorCast | Opcode::ExtractSlice | Opcode::CollapseShape | Opcode::ExpandShape
    )
}

fn is_updated(value: Value<'_>, depth: usize) -> bool {
    let updates = |Use { op, index }: Use<'_>| match op.opcode() {
        Opcode::Insert | Opcode::InsertSlice | Opcode::Scatter => index == 1,
        Opcode::For | Opcode::Forall | Opcode::While => true,
        _ if is_view(op) => depth > 0 && is_updated(op.result(0), depth - 1),
        _ => op.dialect() == "linalg" && index + op.result_count() >= op.operand_count(),
    };
    value.ty().is_tensor() && value.some_uses(MAX_CANDIDATES).into_iter().any(updates)
}

/// Whether `a` and `b` are alike but for their locations. `inner` pairs up what they define.
fn are_equal<'m>(a: Op<'m>, b: Op<'m>, inner: &mut FxHashMap<Value<'m>, Value<'m>>) -> bool {
    let operands = a.operands().into_iter().map(|value| *inner.get(&value).unwrap_or(&value));
    a.name() == b.name()
        && operands.eq(b.operands())
        && a.result_types() == b.result_types()
        && same_attributes(a, b)
        && a.regions().map(|r| r.blocks().count()).eq(b.regions().map(|r| r.blocks().count()))
        && a.blocks().zip(b.blocks()).all(|(a, b)| are_equal_blocks(a, b, inner))
}

fn same_attributes(a: Op<'_>, b: Op<'_>) -> bool {
    match a.opcode() {
        Opcode::Constant | Opcode::TensorCast | Opcode::Dim | Opcode::Empty => {
            a.attribute("value") == b.attribute("value")
                && a.discardable_attributes() == b.discardable_attributes()
        }
        _ => a.attributes() == b.attributes(),
    }
}

fn are_equal_blocks<'m>(
    a: Block<'m>,
    b: Block<'m>,
    inner: &mut FxHashMap<Value<'m>, Value<'m>>,
) -> bool {
    let types = |block: Block<'m>| block.arguments().into_iter().map(Value::ty);
    inner.extend(a.arguments().into_iter().zip(b.arguments()));
    types(a).eq(types(b))
        && a.ops().count() == b.ops().count()
        && a.ops().zip(b.ops()).all(|(a, b)| {
            inner.extend(a.results().into_iter().zip(b.results()));
            are_equal(a, b, inner)
        })
}
