//! Rewrites a [row group](super::rows) as one `scf.forall` over its tiles.

use kerf_dialect::linalg::{Generic, Index};
use kerf_dialect::prelude::*;
use kerf_dialect::{Cast, Empty, ExtractSlice, ParallelInsertSlice, Range, Size, Sizes, Window};
use kerf_ir::{Builder, Op, Value};
use rustc_hash::FxHashMap;

use super::rows::{Group, Member};
use crate::structured::filled;

impl<'m> Group<'m> {
    pub(super) fn tile(self) {
        let (first, last) = (&self.members[0], &self.members[self.members.len() - 1]);
        let builder = Builder::before(last.generic.op).located(first.generic.op.location());
        let extent = |&dim: &usize| {
            let (operand, axis) =
                first.generic.extent_source(dim).expect("a parallel loop indexes the output");
            Size::dim(builder, first.generic.op.operand(operand), axis)
        };
        let ends: Sizes = first.loops.iter().map(extent).collect();
        let mut steps = vec![1; ends.len()];
        steps[ends.len() - 1] = self.height;

        let is_member = |op: Op<'m>| self.members.iter().any(|member| member.generic.op == op);
        let made = self.members.iter().flat_map(|member| {
            member.generic.op.results().into_iter().zip(member.generic.outputs.clone())
        });
        let kept: Vec<(Value, Value)> =
            made.filter(|(result, _)| !result.users().all(is_member)).collect();
        let whole = |&(result, output): &(Value<'m>, Value<'m>)| {
            let mut sizes = Size::dims(builder, output);
            self.by_rows[&result].iter().zip(&ends).for_each(|(&axis, &end)| sizes[axis] = end);
            sizes
        };
        let sizes: Vec<Sizes> = kept.iter().map(whole).collect();
        let empties: Vec<Value> = kept
            .iter()
            .zip(&sizes)
            .map(|((result, _), sizes)| Empty::build(builder, sizes, result.ty()))
            .collect();
        let steps_of =
            |(&end, &step): (_, &i64)| scf::Steps { start: 0.into(), end, step: step.into() };
        let counters: Vec<_> = ends.iter().zip(&steps).map(steps_of).collect();
        let forall = scf::Forall::build(builder, &counters, &empties);
        let (counters, shared, ending) =
            (&forall.counters(), forall.shared(), forall.in_parallel());

        let (inside, row) = (Builder::before(*ending), ends.len() - 1);
        let mut heights: Sizes = steps.iter().map(|&step| step.into()).collect();
        if self.height > 1 && ends[row].extent().is_none_or(|end| end % self.height != 0) {
            let left = ends[row].minus(inside, counters[row]).materialize(inside);
            heights[row] = inside.minsi(inside.index(self.height), left).into();
        }
        let mut tiler = Tiler {
            outside: Builder::before(*forall),
            inside,
            counters,
            heights: &heights,
            ends: &ends,
            tiles: FxHashMap::default(),
        };
        self.members.iter().for_each(|member| tiler.member(member));
        for (number, (result, _)) in kept.iter().enumerate() {
            let axes: Vec<_> =
                self.by_rows[result].iter().map(|&axis| Some((axis, None))).collect();
            let window =
                tiler.window(&sizes[number], &axes).made_valid(tiler.inside, shared[number].ty());
            ParallelInsertSlice::build(
                Builder::at_end(ending.body()),
                tiler.tiles[result],
                shared[number],
                &window,
            );
            result.replace_uses_with(Cast::build(builder, forall.result(number), result.ty()));
        }
        self.members.iter().rev().for_each(|member| member.generic.op.erase());
    }
}

/// The dimension that a row dimension indexes, and the step of a row unless that is all it counts.
type Along = (usize, Option<i64>);

/// Writes the members into the loop's body.
struct Tiler<'m, 'a> {
    outside: Builder<'m>,
    inside: Builder<'m>,
    counters: &'a [Value<'m>],
    /// The rows of this tile along each row dimension, and of all tiles.
    heights: &'a [Size<'m>],
    ends: &'a [Size<'m>],
    /// The tile of each result so far.
    tiles: FxHashMap<Value<'m>, Value<'m>>,
}

impl<'m> Tiler<'m, '_> {
    fn window(&self, sizes: &[Size<'m>], axes: &[Option<Along>]) -> Window<'m> {
        let (mut window, inside) = (Window::whole(sizes), self.inside);
        for (row, along) in axes.iter().enumerate() {
            let (counter, height) = (Size::from(self.counters[row]), self.heights[row]);
            match *along {
                Some((axis, None)) => window.ranges[axis] = Range::new(counter, height, 1),
                Some((axis, Some(step))) => {
                    let others = self.ends[row].minus(inside, height).times(inside, step);
                    window.ranges[axis] = Range::new(
                        counter.times(inside, step),
                        sizes[axis].minus(inside, others),
                        1,
                    );
                }
                None => {}
            }
        }
        window
    }

    fn tile_of(&self, tensor: Value<'m>, axes: &[Option<Along>], inside: Builder<'m>) -> Value<'m> {
        if let Some(&tile) = self.tiles.get(&tensor) {
            return tile;
        }
        if axes.iter().all(Option::is_none) {
            return tensor;
        }
        let window = self.window(&Size::dims(self.outside, tensor), axes);
        match Generic::defining(tensor).and_then(|producer| producer.fill_value()) {
            Some(scalar) => filled(inside, scalar, &window.sizes(), tensor.ty()),
            None if Empty::defining(tensor).is_some() => {
                Empty::build(inside, &window.sizes(), tensor.ty())
            }
            None => ExtractSlice::build(inside, tensor, &window.made_valid(inside, tensor.ty())),
        }
    }

    fn member(&mut self, member: &Member<'m>) {
        let (op, inside) = (member.generic.op, self.inside.located(member.generic.op.location()));
        let tile = |(operand, tensor)| {
            let along = |(bare, found): (Option<usize>, Option<(usize, i64)>)| {
                found.map(|(axis, step)| (axis, bare.is_none().then_some(step)))
            };
            let axes: Vec<_> =
                member.axes(operand).into_iter().zip(member.steps(operand)).map(along).collect();
            self.tile_of(tensor, &axes, inside)
        };
        let operands: Vec<Value> = op.operands().into_iter().enumerate().map(tile).collect();
        let copy = inside.copy(op);
        copy.set_operands(&operands);
        for (result, output) in
            copy.results().into_iter().zip(&operands[member.generic.inputs.len()..])
        {
            result.set_type(output.ty());
        }
        for index in copy.body().ops() {
            let Some(row) =
                member.loops.iter().position(|&dim| Index::of(index).map(Index::dim) == Some(dim))
            else {
                continue;
            };
            let (local, uses) = (index.result(0), index.result(0).uses());
            let global = Builder::after(index).addi(local, self.counters[row]);
            uses.into_iter().for_each(|each| each.op.set_operand(each.index, global));
        }
        self.tiles.extend(op.results().into_iter().zip(copy.results()));
    }
}
