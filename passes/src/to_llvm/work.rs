//! Counts the work that a kernel has done, for the profile.
//!
//! Counters inside its loops would slow them. So afterwards, off the clock, its loops run again
//! with nothing in them but what decides their bounds.

use kerf_dialect::prelude::*;
use kerf_dialect::{Effect, Size, own_effect};
use kerf_ir::{Block, Op, Result, Value};
use rustc_hash::FxHashSet;

use super::control::Range;
use super::cost::{Measure, straight_line_cost};
use super::view::View;
use super::{Lowered, Lowering};

const MEASURES: [Measure; 3] = [Measure::Bytes, Measure::CopiedBytes, Measure::Operations];

/// An amount of each of [`MEASURES`].
type Work<'m> = [Value<'m>; MEASURES.len()];

/// The values in a kernel that decide how much it does.
type Deciding<'m> = FxHashSet<Value<'m>>;

impl<'m> Lowering<'m, '_> {
    /// The bytes that a kernel moves, those that it only copies, and its float operations. They are
    /// exact unless a bound or a condition depends on the contents of memory.
    pub(super) fn work(&mut self, kernel: Op<'m>) -> Result<Work<'m>> {
        self.op_work(kernel, &deciding(kernel))
    }

    fn op_work(&mut self, op: Op<'m>, deciding: &Deciding<'m>) -> Result<Work<'m>> {
        let is_known = decided_by(op).into_iter().all(|value| self.is_available(value));
        match op.opcode() {
            Opcode::For | Opcode::Parallel | Opcode::Forall if is_known => {
                self.loop_work(op.body(), 0, &self.ranges(op), deciding)
            }
            Opcode::If if is_known => {
                let (code, holds) = (&self.code, self.plain(op.operand(0)));
                let [zero, one] = [0, 1].map(|number| code.index(number));
                let runs = [code.select(holds, one, zero), code.select(holds, zero, one)];
                op.blocks().zip(runs).try_fold([zero; _], |sum, (block, runs)| {
                    let side = self.repeated(runs, |this| this.block_work(block, deciding))?;
                    Ok(self.add_work(&sum, side))
                })
            }
            _ => Ok(MEASURES.map(|measure| {
                let straight = || self.code.index(straight_line_cost(op, measure));
                self.loop_cost(op, measure).unwrap_or_else(straight)
            })),
        }
    }

    /// The work of a loop's counters from this one inwards.
    fn loop_work(
        &mut self,
        body: Block<'m>,
        number: usize,
        ranges: &[Range<'m>],
        deciding: &Deciding<'m>,
    ) -> Result<Work<'m>> {
        let Some(&range) = ranges.get(number) else { return self.block_work(body, deciding) };
        let inner = |this: &mut Self| this.loop_work(body, number + 1, ranges, deciding);
        let counter = body.argument(number);
        if !deciding.contains(&counter) && counter.ty().is_index() && !range.is_unsigned {
            return self.repeated(self.code.trip_count(range), inner);
        }
        self.summed(range, |this, value| {
            this.define(counter, value);
            inner(this)
        })
    }

    /// The work of equal iterations. If there are none, their bounds may not even be defined.
    fn repeated(
        &mut self,
        count: Value<'m>,
        each: impl FnOnce(&mut Self) -> Result<Work<'m>>,
    ) -> Result<Work<'m>> {
        let work = match self.code.known(count) {
            Some(1..) => each(self)?,
            _ => {
                let [start, step] = [0, i64::MAX].map(|number| self.code.index(number));
                let at_most_once = Range { start, end: count, step, is_unsigned: false };
                self.summed(at_most_once, |this, _| each(this))?
            }
        };
        Ok(work.map(|amount| self.code.mul(count, amount)))
    }

    fn summed(
        &mut self,
        range: Range<'m>,
        each: impl FnOnce(&mut Self, Value<'m>) -> Result<Work<'m>>,
    ) -> Result<Work<'m>> {
        let none: Work = [self.code.index(0); _];
        let sums = self.counted_loop(range, &none, |this, counter, sums| {
            let work = each(this, counter)?;
            Ok(this.add_work(sums, work).to_vec())
        })?;
        Ok(std::array::from_fn(|measure| sums[measure]))
    }

    fn block_work(&mut self, block: Block<'m>, deciding: &Deciding<'m>) -> Result<Work<'m>> {
        let mut fixed = [0; MEASURES.len()];
        let mut sums: Work = [self.code.index(0); _];
        for op in block.ops() {
            if op.results().iter().any(|result| deciding.contains(result)) {
                self.evaluate(op)?;
            }
            if op.region_count() > 0 || op.is(Opcode::Copy) {
                let work = self.op_work(op, deciding)?;
                sums = self.add_work(&sums, work);
            } else {
                fixed = std::array::from_fn(|at| fixed[at] + straight_line_cost(op, MEASURES[at]));
            }
        }
        Ok(self.add_work(&sums, fixed.map(|amount| self.code.index(amount))))
    }

    /// Lowers an op once more, if its operands are at hand. A buffer gets extents, but no memory.
    fn evaluate(&mut self, op: Op<'m>) -> Result<()> {
        if !is_repeatable(op) || !op.operands().iter().all(|&value| self.is_available(value)) {
            return Ok(());
        }
        let Some(alloc) = memref::Alloc::of(op) else { return self.op(op) };
        let ty = op.result(0).ty();
        let sizes =
            self.numbers(&Size::merge(ty.shape().unwrap_or_default(), alloc.sizes().into_iter()));
        let view = View::dense(&self.code, ty, self.code.poison(self.code.pointer), sizes);
        self.values.insert(op.result(0), Lowered::View(view));
        Ok(())
    }

    fn add_work(&self, sums: &[Value<'m>], work: Work<'m>) -> Work<'m> {
        std::array::from_fn(|measure| self.code.add(sums[measure], work[measure]))
    }
}

fn is_repeatable(op: Op<'_>) -> bool {
    op.is(Opcode::Alloc) || op.region_count() == 0 && own_effect(op) == Effect::Pure
}

/// The values on which the amount of an op's own work depends.
fn decided_by(op: Op<'_>) -> Vec<Value<'_>> {
    if let Some(counters) = scf::Steps::of(op) {
        let bounds = counters.into_iter().flat_map(|steps| [steps.start, steps.end, steps.step]);
        return Size::encode(bounds).1.to_vec();
    }
    let mut operands = op.operands().to_vec();
    match op.opcode() {
        Opcode::If => {}
        Opcode::Copy | Opcode::Generic => operands.retain(|it| it.ty().static_shape().is_none()),
        _ => operands.clear(),
    }
    operands
}

fn deciding(kernel: Op<'_>) -> Deciding<'_> {
    let mut found = Deciding::default();
    let mut pending: Vec<Value> = kernel.descendants().into_iter().flat_map(decided_by).collect();
    while let Some(value) = pending.pop() {
        if value.is_defined_inside(kernel) && found.insert(value) {
            let source = value.defining_op().filter(|&op| is_repeatable(op));
            pending.extend(source.into_iter().flat_map(Op::operands));
        }
    }
    found
}
