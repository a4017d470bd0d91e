//! Structured control flow becomes branches.

use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Block, Op, Region, Result, Value};

use super::Lowering;

/// The values that a counted loop steps through: `start`, `start + step`, … while below `end`.
#[derive(Clone, Copy)]
pub(super) struct Range<'m> {
    pub start: Value<'m>,
    pub end: Value<'m>,
    pub step: Value<'m>,
    pub is_unsigned: bool,
}

impl<'m> Lowering<'m, '_> {
    /// Lowers the ops of a region, and gives what it yields, flattened.
    pub(super) fn region(&mut self, region: Region<'m>) -> Result<Vec<Value<'m>>> {
        let Some(block) = crate::only_block(region)? else { return Ok(Vec::new()) };
        let terminator = block.terminator();
        let ops: Vec<Op> = block.ops().filter(|&op| Some(op) != terminator).collect();
        if self.is_very_large {
            self.outline_long_runs(&ops)?
        } else {
            self.ops(&ops)?
        }
        Ok(self.flatten(&block.yielded()))
    }

    pub(super) fn for_loop(&mut self, op: scf::For<'m>) -> Result<()> {
        let range = self.ranges(*op)[0];
        self.check_step(range);
        let initial = self.flatten(&op.initial());
        let results = self.counted_loop(range, &initial, |lowering, counter, carried| {
            lowering.define(op.counter(), counter);
            lowering.unflatten(&op.carried(), carried);
            lowering.region(op.region(0))
        })?;
        self.unflatten(&op.results(), &results);
        Ok(())
    }

    pub(super) fn check_step(&mut self, Range { step, is_unsigned, .. }: Range<'m>) {
        let how = if is_unsigned { Compare::Eq } else { Compare::Sle };
        let is_wrong = self.code.compare(step, how, self.code.int(step.ty(), 0));
        self.fail_if(is_wrong, "a loop's step must be positive, not {0}", &[step]);
    }

    /// A loop that tests at its end, as LLVM wants them. Gives the last carried values.
    pub(super) fn counted_loop(
        &mut self,
        range: Range<'m>,
        initial: &[Value<'m>],
        body: impl FnOnce(&mut Self, Value<'m>, &[Value<'m>]) -> Result<Vec<Value<'m>>>,
    ) -> Result<Vec<Value<'m>>> {
        let Range { start, end, step, is_unsigned } = range;
        let below = if is_unsigned { Compare::Ult } else { Compare::Slt };
        let with = |counter, carried: &[Value<'m>]| [&[counter], carried].concat();
        let types: Vec<_> = with(start, initial).iter().map(|value| value.ty()).collect();
        let code = &self.code;
        code.has_loop.set(true);
        let (header, exit) = (code.new_block(&types), code.new_block(&types[1..]));
        code.branch_if(
            code.compare(start, below, end),
            (header, &with(start, initial)),
            (exit, initial),
        );
        let arguments = code.enter(header);

        let counter = arguments[0];
        let carried = body(self, counter, &arguments[1..])?;
        let code = &self.code;
        let next = code.add(counter, step);
        let half_range = 1 << (end.ty().bits().unwrap_or(64).max(2) - 2);
        let is_small =
            |value| code.known(value).is_some_and(|known| (0..half_range).contains(&known));
        let goes_on = match code.known(step) == Some(1) || is_small(end) && is_small(step) {
            true => code.compare(next, below, end),
            // `next` may wrap around.
            false => code.compare(code.sub(end, counter), Compare::Ugt, step),
        };
        code.branch_if(goes_on, (header, &with(next, &carried)), (exit, &carried));
        Ok(code.enter(exit))
    }

    pub(super) fn while_loop(&mut self, op: scf::While<'m>) -> Result<()> {
        self.code.has_loop.set(true);
        let header = self.code.new_block(&self.flat_types(&op.initial()));
        self.code.jump(header, &self.flatten(&op.initial()));
        self.enter_with(header, &op.body().arguments());
        let decided = self.region(op.region(0))?;

        let (again, exit) = (self.code.new_block(&[]), self.code.new_block(&[]));
        self.code.branch_if(decided[0], (again, &[]), (exit, &[]));
        self.code.enter(again);
        let after = op.region(1).entry().map(Block::arguments).unwrap_or_default();
        self.unflatten(&after, &decided[1..]);
        let carried = self.region(op.region(1))?;
        self.code.jump(header, &carried);
        self.code.enter(exit);
        self.unflatten(&op.results(), &decided[1..]);
        Ok(())
    }

    pub(super) fn branch(&mut self, op: scf::If<'m>) -> Result<()> {
        let sides = [self.code.new_block(&[]), self.code.new_block(&[])];
        let join = self.code.new_block(&self.flat_types(&op.results()));
        self.code.branch_if(self.plain(op.condition()), (sides[0], &[]), (sides[1], &[]));
        for (side, region) in sides.into_iter().zip(op.regions()) {
            self.code.enter(side);
            let yielded = self.region(region)?;
            self.code.jump(join, &yielded);
        }
        self.enter_with(join, &op.results());
        Ok(())
    }

    fn enter_with(&mut self, block: Block<'m>, values: &[Value<'m>]) {
        let parts = self.code.enter(block);
        self.unflatten(values, &parts);
    }
}
