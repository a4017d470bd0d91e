//! Finds groups of generics that can run one tile of rows at a time.
//!
//! Softmax can't be one loop, since it needs a row's maximum before the row's first result. But each
//! row is on its own, so all its steps can run while it is in cache, and what passes between them
//! shrinks to one tile. The same holds for siblings that read the same rows, and for attention, whose
//! scores then never exist but for one tile.

use kerf_dialect::linalg::{Generic, LinearExpr};
use kerf_dialect::prelude::*;
use kerf_ir::{AffineExpr, Op, Value};
use kerf_kernel_rt::Target;
use rustc_hash::FxHashMap;

use super::plan::is_plain;
use crate::constants::Constants;
use crate::contraction::{COLUMNS, DEPTH, Product, ROWS, Tile};

/// A tile of this many elements and a few temporaries like it fit the first-level cache.
const TILE_ELEMENTS: i64 = 2048;
/// A tile with fewer spends its time entering and leaving loops.
const MIN_TILE_ELEMENTS: i64 = 64;
/// Fewer tiles would keep threads idle.
const MIN_TILES: i64 = 8;
/// Rows of a product whose depth or columns are at most this many are tiled, as in attention.
const MAX_THIN_SIDE: i64 = 256;
/// Its tiles fit the second-level cache, and have enough rows to repay reading the other operand.
const PRODUCT_TILE_ELEMENTS: i64 = 1 << 16;
const PRODUCT_HEIGHTS: std::ops::RangeInclusive<i64> = 24..=128;
const MAX_MEMBERS: usize = 32;

/// Gives the number of groups.
pub(super) fn run(function: Op<'_>) -> usize {
    let is_sequential = |op: &Op<'_>| {
        op.ancestors().all(|outer| outer.dialect() != "linalg" && !outer.is(Opcode::Forall))
    };
    let parents =
        function.descendants().into_iter().filter(|op| op.region_count() > 0).filter(is_sequential);
    let (mut groups, constants) = (0, Constants::of(function));
    for block in parents.flat_map(Op::blocks).collect::<Vec<_>>() {
        let mut next = block.first();
        while let Some(op) = next {
            let first = Generic::of(op).filter(|generic| is_candidate(generic, &constants));
            let loops = first.and_then(|first| first.spanning_loops(first.inputs.len()));
            let loops: Vec<usize> = loops.into_iter().flatten().flatten().collect();
            let best = (1..=loops.len())
                .filter_map(|depth| Group::grow(op, &loops[..depth], &constants))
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

/// Constants are computed only once, and so must not be tied to what is not.
fn is_candidate<'m>(generic: &Generic<'m>, constants: &Constants<'m>) -> bool {
    generic.op.result_count() == generic.outputs.len()
        && !generic.outputs.is_empty()
        && generic.fill_value().is_none()
        && !constants.contains(generic.op.result(0))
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

    /// The same for indices that also count something else, each with the step that a row takes.
    pub fn steps(&self, operand: usize) -> Vec<Option<(usize, i64)>> {
        let step = |&dim: &usize| {
            let indices = &self.generic.maps[operand].results;
            let axis = indices.iter().position(|index| index.mentions(dim))?;
            Some((axis, LinearExpr::of(&indices[axis], self.generic.loop_count())?.factors[dim]))
        };
        self.loops.iter().map(step).collect()
    }

    /// Whether its rows are independent, and each reads plain slices.
    fn can_tile(&self, constants: &Constants<'m>) -> bool {
        let generic = &self.generic;
        let is_plain = |row: usize| {
            let dim = self.loops[row];
            generic.maps.iter().enumerate().all(|(operand, map)| {
                let mut mentions = map.results.iter().filter(|index| index.mentions(dim));
                // Such an index is the head of a tensor in which all heads lie side by side.
                let is_head = |index: &AffineExpr| {
                    operand < generic.inputs.len()
                        && generic.inputs[operand].ty().static_shape().is_some()
                        && generic.static_extents()[dim] > Some(0)
                        && self.steps(operand)[row].is_some_and(|(_, step)| step > 1)
                        && self.loops.iter().all(|&other| other == dim || !index.mentions(other))
                        && Product::of(generic.op)
                            .is_some_and(|it| !it.is_windowed(0) && !it.is_windowed(1))
                };
                mentions.next().is_none_or(|index| index.as_dim().is_some() || is_head(index))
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
            .all(|(at, &dim)| generic.is_parallel(dim) && is_plain(at) && is_distinct(at))
            && Tile::of(generic.op).is_none_or(|tile| !self.loops.contains(&tile.vector_loop))
            && !generic.op.operands().iter().enumerate().any(tiles_columns)
            && self
                .shared_operand()
                .is_none_or(|(shared, is_thin)| is_thin && !constants.contains(shared))
    }

    /// The operand of a product that every tile would read whole, and whether the product is thin.
    fn shared_operand(&self) -> Option<(Value<'m>, bool)> {
        let product = Product::of(self.generic.op).filter(Product::has_reuse)?;
        let product = [product.swapped(), product]
            .into_iter()
            .find(|it| self.steps(it.operands[1]).contains(&None))?;
        let is_short = |kind| product.extent(kind).is_some_and(|extent| extent <= MAX_THIN_SIDE);
        let is_thin = (is_short(DEPTH) || is_short(COLUMNS))
            && product.loops(ROWS).ends_with(&self.loops[self.loops.len() - 1..])
            && !self.steps(product.operands[0]).contains(&None);
        Some((product.tensor(1), is_thin))
    }

    /// Roughly the elements of its largest operand in one row.
    fn row_elements(&self) -> i64 {
        let of = |(operand, value): (usize, Value<'m>)| {
            let axes: Vec<_> = self.steps(operand).into_iter().map(|it| Some(it?.0)).collect();
            let shape = value.ty().shape().unwrap_or_default();
            let rest = shape.iter().enumerate().filter(|(axis, _)| !axes.contains(&Some(*axis)));
            let elements = rest.fold(1, |all: i64, (_, extent)| {
                all.saturating_mul(extent.unwrap_or(Target::TYPICAL_EXTENT))
            });
            let is_shared = self.shared_operand().is_some_and(|(shared, _)| shared == value);
            if axes.iter().any(Option::is_some) && !is_shared { elements } else { 0 }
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
    /// The group from `first` on whose rows are counted by these of its loops.
    fn grow(first: Op<'m>, loops: &[usize], constants: &Constants<'m>) -> Option<Self> {
        let (generic, loops) = (Generic::of(first)?, loops.to_vec());
        let mut group = Self { members: Vec::new(), by_rows: FxHashMap::default(), height: 1 };
        group.add(Some(Member { generic, loops }).filter(|member| member.can_tile(constants))?);
        for op in std::iter::successors(first.next(), |op| op.next()).take(8 * MAX_MEMBERS) {
            let is_open = group.members.len() < MAX_MEMBERS;
            let mut used = op.descendants().into_iter().flat_map(Op::operands);
            match Generic::of(op)
                .filter(|generic| is_open && is_candidate(generic, constants))
                .and_then(|generic| group.as_member(generic, constants))
            {
                Some(member) => group.add(member),
                // The group will run where its last member stands, and so after this op.
                None if used.any(|value| group.makes(value)) => break,
                None => {}
            }
        }
        // Tiles cost a product some speed, which only what passes between two of them repays.
        let mut products =
            (0..group.members.len()).filter(|&at| group.members[at].shared_operand().is_some());
        if let (Some(only), None) = (products.next(), products.next()) {
            group.members.truncate(only);
        }
        group.members.first()?;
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
    fn as_member(&self, generic: Generic<'m>, constants: &Constants<'m>) -> Option<Member<'m>> {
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
        let is_fine = member.can_tile(constants)
            && crate::shapes_agree(&member.static_rows(), &self.members[0].static_rows())
            && member.generic.inputs.iter().enumerate().all(reads_own_row)
            && !captured
                .chain(member.generic.outputs.iter().copied())
                .any(|value| self.makes(value));
        is_fine.then_some(member)
    }

    /// The most rows that fit the cache, if tiling is worthwhile at all.
    fn height(&self) -> Option<i64> {
        let rows = self.members[0].static_rows();
        let elements = self.members.iter().map(Member::row_elements).max()?.max(1);
        let count = rows.iter().fold(1, |all: i64, extent| {
            all.saturating_mul(extent.unwrap_or(Target::TYPICAL_EXTENT))
        });
        let divides = |height: &i64| {
            rows.last().copied().flatten().is_some_and(|extent| extent % height == 0)
        };
        if self.members.iter().all(|member| member.shared_operand().is_none()) {
            let height = (1..=TILE_ELEMENTS / elements).rfind(divides).unwrap_or(1);
            let is_worthwhile =
                height * elements >= MIN_TILE_ELEMENTS && count / height >= MIN_TILES;
            return is_worthwhile.then_some(height);
        }
        // Without a divisor that is near enough, the last tile is shorter.
        let (least, most) = PRODUCT_HEIGHTS.into_inner();
        let wanted = (PRODUCT_TILE_ELEMENTS / elements).min(count / MIN_TILES).clamp(least, most);
        let wanted = wanted.min(rows.last()?.unwrap_or(wanted)).max(1);
        let height = ((wanted + 1) / 2..=wanted).rfind(divides).unwrap_or(wanted);
        (count / height >= MIN_TILES / 2).then_some(height)
    }
}
