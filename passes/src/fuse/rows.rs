//! Finds groups of generics that can run one tile of rows at a time.
//!
//! Softmax can't be one loop, since it needs a row's maximum before the row's first result. But each
//! row is on its own, so all its steps can run while it is in cache, and what passes between them
//! shrinks to one tile. The same holds for siblings that read the same rows, and for the batches of
//! a chain of contractions.

use kerf_dialect::linalg::Generic;
use kerf_dialect::prelude::*;
use kerf_ir::{AffineExpr, Op, Value};
use kerf_kernel_rt::Target;
use rustc_hash::FxHashMap;

use super::plan::is_plain;
use crate::contraction::{COLUMNS, Contraction, DEPTH};

/// A tile of this many elements and a few temporaries like it fit the first-level cache.
const TILE_ELEMENTS: i64 = 2048;
/// A tile with fewer spends its time entering and leaving loops.
const MIN_TILE_ELEMENTS: i64 = 64;
/// Fewer tiles would keep threads idle.
const MIN_TILES: i64 = 8;
/// A contraction that is this thin waits for memory, so its epilogue is worth keeping in cache.
const MAX_REPACKED_ELEMENTS: i64 = 4096;
/// Its tiles are this many times larger, to spread the cost of packing.
const REPACKING_FACTOR: i64 = 8;
const MAX_MEMBERS: usize = 32;

/// Gives the number of groups.
pub(super) fn run(function: Op<'_>) -> usize {
    let is_sequential = |op: &Op<'_>| {
        op.ancestors().all(|outer| outer.dialect() != "linalg" && !outer.is(Opcode::Forall))
    };
    let parents =
        function.descendants().into_iter().filter(|op| op.region_count() > 0).filter(is_sequential);
    let mut groups = 0;
    for block in parents.flat_map(Op::blocks).collect::<Vec<_>>() {
        let mut next = block.first();
        while let Some(op) = next {
            let rank = Generic::of(op)
                .filter(is_candidate)
                .map_or(0, |first| first.output_maps()[0].results.len());
            let best = (1..=rank)
                .filter_map(|depth| Group::grow(op, depth))
                .max_by_key(|group| group.members.len());
            next = best
                .as_ref()
                .and_then(|group| group.members.last())
                .map_or(op, |last| last.generic.op)
                .next();
            groups += usize::from(best.map(Group::tile).is_some());
        }
    }
    groups
}

fn is_candidate(generic: &Generic<'_>) -> bool {
    generic.op.result_count() == generic.outputs.len()
        && !generic.outputs.is_empty()
        && generic.fill_value().is_none()
        && generic.body().ops().all(is_plain)
}

pub(super) struct Member<'m> {
    pub generic: Generic<'m>,
    /// Its loop for each of the group's row dimensions.
    pub loops: Vec<usize>,
}

impl<'m> Member<'m> {
    /// For each row dimension, the dimension of an operand that it indexes.
    pub fn axes(&self, operand: usize) -> Vec<Option<usize>> {
        let indices = &self.generic.maps[operand].results;
        self.loops
            .iter()
            .map(|&dim| indices.iter().position(|index| *index == AffineExpr::Dim(dim)))
            .collect()
    }

    /// Whether its rows are independent, and each reads plain slices.
    fn can_tile(&self) -> bool {
        let generic = &self.generic;
        let is_plain = |dim: usize| {
            generic.maps.iter().all(|map| {
                let mut mentions = map.results.iter().filter(|index| index.mentions(dim));
                mentions.next().is_none_or(|index| index.as_dim().is_some())
                    && mentions.next().is_none()
            })
        };
        // A tile of columns would use a little of each cache line.
        let tiles_columns = |(operand, value): (usize, &Value<'m>)| {
            let (axes, shape) = (self.axes(operand), value.ty().shape().unwrap_or_default());
            let mut is_row = (0..shape.len())
                .rev()
                .filter(|&axis| shape[axis] != Some(1))
                .map(|axis| axes.contains(&Some(axis)));
            is_row.next() == Some(true) && is_row.any(|is_row| !is_row)
        };
        let is_distinct = |at: usize| !self.loops[..at].contains(&self.loops[at]);

        self.loops
            .iter()
            .enumerate()
            .all(|(at, &dim)| generic.is_parallel(dim) && is_plain(dim) && is_distinct(at))
            && !generic.op.operands().iter().enumerate().any(tiles_columns)
            && self.repacked().is_none_or(|elements| elements <= MAX_REPACKED_ELEMENTS)
    }

    /// The elements that a contraction would pack anew for each tile, if the rows aren't its batches.
    /// This is a limit and no estimate, so a dynamic extent counts as too large.
    fn repacked(&self) -> Option<i64> {
        let contraction = Contraction::of(self.generic.op)?;
        let [left, right, _] =
            contraction.operands.map(|operand| self.axes(operand).contains(&None));
        let [depth, columns] = [DEPTH, COLUMNS]
            .map(|loops| contraction.extent(&self.generic, loops).unwrap_or(i64::MAX));
        (left || right).then(|| if left { i64::MAX } else { depth.saturating_mul(columns) })
    }

    /// Roughly the elements of its largest operand in one row.
    fn row_elements(&self) -> i64 {
        let of = |(operand, value): (usize, Value<'m>)| {
            let (axes, shape) = (self.axes(operand), value.ty().shape().unwrap_or_default());
            let rest = shape.iter().enumerate().filter(|(axis, _)| !axes.contains(&Some(*axis)));
            let elements = rest.fold(1, |all: i64, (_, extent)| {
                all.saturating_mul(extent.unwrap_or(Target::TYPICAL_EXTENT))
            });
            if axes.iter().any(Option::is_some) { elements } else { 0 }
        };
        self.generic.op.operands().into_iter().enumerate().map(of).max().unwrap_or(0)
    }

    fn static_rows(&self) -> Vec<Option<i64>> {
        let extents = self.generic.static_extents();
        self.loops.iter().map(|&dim| extents[dim]).collect()
    }
}

pub(super) struct Group<'m> {
    pub members: Vec<Member<'m>>,
    /// The tensors that members read or write by rows, with the dimension for each row dimension.
    pub by_rows: FxHashMap<Value<'m>, Vec<usize>>,
    /// The rows in a tile, along the last row dimension.
    pub height: i64,
}

impl<'m> Group<'m> {
    /// The group from `first` on whose rows are the leading `depth` dimensions of its result.
    fn grow(first: Op<'m>, depth: usize) -> Option<Self> {
        let generic = Generic::of(first)?;
        let loops = generic.output_maps()[0].as_projection()?[..depth].to_vec();
        let mut group = Self { members: Vec::new(), by_rows: FxHashMap::default(), height: 1 };
        group.add(Some(Member { generic, loops }).filter(Member::can_tile)?);
        for op in std::iter::successors(first.next(), |op| op.next()).take(8 * MAX_MEMBERS) {
            let is_open = group.members.len() < MAX_MEMBERS;
            let mut used = op.descendants().into_iter().flat_map(Op::operands);
            match Generic::of(op)
                .filter(|generic| is_open && is_candidate(generic))
                .and_then(|generic| group.as_member(generic))
            {
                Some(member) => group.add(member),
                // The group will run where its last member stands, and so after this op.
                None if used.any(|value| group.makes(value)) => break,
                None => {}
            }
        }
        group.height = group.height()?;
        (group.members.len() > 1).then_some(group)
    }

    pub fn makes(&self, value: Value<'m>) -> bool {
        self.members.iter().any(|member| value.defining_op() == Some(member.generic.op))
    }

    fn add(&mut self, member: Member<'m>) {
        let generic = &member.generic;
        let tensors = generic.inputs.iter().copied().chain(generic.op.results());
        for (operand, tensor) in tensors.enumerate() {
            if let Some(axes) = member.axes(operand).into_iter().collect() {
                self.by_rows.insert(tensor, axes);
            }
        }
        self.members.push(member);
    }

    /// `generic` as a member, if it reads rows of the group, and reads its results only so.
    fn as_member(&self, generic: Generic<'m>) -> Option<Member<'m>> {
        let loops_through = |(operand, input): (usize, &Value<'m>)| {
            let indices = &generic.maps[operand].results;
            self.by_rows
                .get(input)?
                .iter()
                .map(|&axis| indices[axis].as_dim())
                .collect::<Option<Vec<usize>>>()
        };
        let loops = generic.inputs.iter().enumerate().find_map(loops_through)?;
        let member = Member { generic, loops };
        let reads_own_row = |(operand, &input): (usize, &Value<'m>)| {
            !self.makes(input)
                || member
                    .axes(operand)
                    .into_iter()
                    .eq(self.by_rows[&input].iter().copied().map(Some))
        };
        let captured = member.generic.body().ops().flat_map(Op::operands);
        let is_fine = member.can_tile()
            && crate::shapes_agree(&member.static_rows(), &self.members[0].static_rows())
            && member.generic.inputs.iter().enumerate().all(reads_own_row)
            && !captured
                .chain(member.generic.outputs.iter().copied())
                .any(|value| self.makes(value));
        is_fine.then_some(member)
    }

    /// The most rows that divide their extent and fit the cache, if tiling is worthwhile at all.
    fn height(&self) -> Option<i64> {
        let rows = self.members[0].static_rows();
        let elements = self.members.iter().map(Member::row_elements).max()?.max(1);
        let count = rows.iter().fold(1, |all: i64, extent| {
            all.saturating_mul(extent.unwrap_or(Target::TYPICAL_EXTENT))
        });
        let divides = |height: &i64| {
            rows.last().copied().flatten().is_some_and(|extent| extent % height == 0)
        };
        let repacks = self.members.iter().any(|member| member.repacked().is_some());
        let target = TILE_ELEMENTS * if repacks { REPACKING_FACTOR } else { 1 };
        let height = (1..=target / elements).rfind(divides).unwrap_or(1);
        let least = if repacks { target / 2 } else { MIN_TILE_ELEMENTS };
        (height * elements >= least && count / height >= MIN_TILES).then_some(height)
    }
}
