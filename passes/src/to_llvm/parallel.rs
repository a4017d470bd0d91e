//! A parallel loop becomes a [`Task`](kerf_kernel_rt::abi::Task), a function that runs a range of
//! the loop's iterations. Equal tasks are compiled once, so a task numbers its checks from the first
//! word of its captures.

use std::mem::offset_of;

use kerf_dialect::Symbol;
use kerf_dialect::arith::Compare;
use kerf_dialect::prelude::*;
use kerf_ir::{Attribute, Block, Builder, List, Op, Result, Type, Value};
use kerf_kernel_rt::abi::Context;
use rustc_hash::{FxHashMap, FxHashSet};

use super::checks::quoted;
use super::code::Code;
use super::control::Range;
use super::cost::Measure;
use super::{Lowered, Lowering};

/// Loops known to take fewer cycles than this don't ask the thread pool.
const MIN_THREADED_CYCLES: i64 = 4096;

/// One dimension of a parallel loop.
#[derive(Clone, Copy)]
struct Axis<'m> {
    start: Value<'m>,
    step: Value<'m>,
    count: Value<'m>,
}

impl<'m> Lowering<'m, '_> {
    pub(super) fn parallel(&mut self, op: Op<'m>) -> Result<()> {
        if op.result_count() > 0 {
            return Err(crate::unsupported(op));
        }
        let ranges = self.ranges(op);
        for &range in &ranges {
            self.check_step(range);
        }
        if self.is_task() {
            return self.nested_loops(op, &ranges);
        }
        let code = &self.code;
        let axis = |range: &Range<'m>| Axis {
            start: range.start,
            step: range.step,
            count: code.trip_count(*range),
        };
        let axes: Vec<Axis> = ranges.iter().map(axis).collect();
        let count = self.checked_product(
            &axes.iter().map(|axis| axis.count).collect::<Vec<_>>(),
            1,
            "loop",
        );
        let cost = self.block_cost(op.body(), Measure::Cycles);
        let (task, captures) = self.task_for(op, &axes)?;

        let code = &self.code;
        let captures = code.spill(&captures);
        let total = code.known(count).zip(code.known(cost)).map(|(n, each)| n.saturating_mul(each));
        let call = if code.known(count) == Some(1) || total.is_some_and(|t| t < MIN_THREADED_CYCLES)
        {
            code.call(
                Some(&task),
                &[code.parameter(0), captures, code.index(0), count],
                &[code.i32],
            )
        } else {
            let task = llvm::NewAddressOf { global: Symbol(&task), ty: code.pointer }
                .value(code.builder());
            code.call_runtime(
                offset_of!(Context, parallel),
                &[task, captures, count, cost],
                &[code.i32],
            )
        };
        self.propagate(call.result(0));
        Ok(())
    }

    pub(super) fn ranges(&self, op: Op<'m>) -> Vec<Range<'m>> {
        let is_unsigned = scf::For::of(op).is_some_and(scf::For::is_unsigned);
        let range = |scf::Steps { start, end, step }| {
            let [start, end, step] = [start, end, step].map(|bound| self.number(bound));
            Range { start, end, step, is_unsigned }
        };
        scf::Steps::of(op).unwrap_or_default().into_iter().map(range).collect()
    }

    fn nested_loops(&mut self, op: Op<'m>, ranges: &[Range<'m>]) -> Result<()> {
        let Some((&range, inner)) = ranges.split_first() else {
            return self.region(op.region(0)).map(drop);
        };
        let counter = op.body().argument(op.body().argument_count() - ranges.len());
        self.counted_loop(range, &[], |lowering, value, _| {
            lowering.define(counter, value);
            lowering.nested_loops(op, inner).map(|()| Vec::new())
        })
        .map(drop)
    }

    /// Gives the name of the loop's task, and the values that it expects in its captures.
    fn task_for(&mut self, op: Op<'m>, axes: &[Axis<'m>]) -> Result<(String, Vec<Value<'m>>)> {
        let name = format!("kernel{}", self.program.tasks.len());
        let code =
            Code::new(Builder::before(self.code.function).located(op.location()), &name, 2, 2);
        let first_site = self.program.failures.len() as i64;
        let mut captures = Captures::new(&self.code, &code, vec![self.code.index(first_site)]);
        let mut values = FxHashMap::default();
        for value in used_from_outside(op) {
            let lowered = match self.lowered(value) {
                Lowered::Plain(plain) => Lowered::Plain(captures.import(plain)),
                Lowered::View(view) => {
                    Lowered::View(view.for_task(&self.code).map(|part| captures.import(part)))
                }
            };
            values.insert(value, lowered);
        }
        let mut import = |axis: &Axis<'m>| Axis {
            start: captures.import(axis.start),
            step: captures.import(axis.step),
            count: captures.import(axis.count),
        };
        let axes: Vec<Axis> = axes.iter().map(&mut import).collect();
        let calls = op.descendants().iter().any(|inner| inner.is(Opcode::Call));
        let depth = if calls { captures.import(self.depth) } else { code.index(0) };
        let captured = captures.values;

        let mut task = Lowering::new(self.program, code, values, depth);
        task.first_site = Some(first_site);
        task.run_range(op, &axes)?;
        let function = task.code.function;
        let fingerprint = fingerprint(function);
        if let Some(duplicate) = self.program.tasks.get(&fingerprint) {
            function.erase();
            return Ok((duplicate.clone(), captured));
        }
        self.program.tasks.insert(fingerprint, name.clone());
        Ok((name, captured))
    }

    /// The body of a task: iterations are numbered in row-major order.
    fn run_range(&mut self, op: Op<'m>, axes: &[Axis<'m>]) -> Result<()> {
        let code = &self.code;
        let (start, end) = (code.parameter(2), code.parameter(3));
        let range = Range { start, end, step: code.index(1), is_unsigned: false };
        self.counted_loop(range, &[], |task, mut rest, _| {
            for (number, axis) in axes.iter().enumerate().rev() {
                let code = &task.code;
                let mut trip = rest;
                if number > 0 {
                    trip = code.llvm_urem(rest, axis.count);
                    rest = code.llvm_udiv(rest, axis.count);
                }
                task.define(
                    op.body().argument(number),
                    code.add(axis.start, code.mul(trip, axis.step)),
                );
            }
            task.region(op.region(0)).map(|_| Vec::new())
        })?;
        self.code.finish(0);
        Ok(())
    }
}

impl<'m> Code<'m> {
    /// The number of trips of an `index` loop with a positive step.
    pub(super) fn trip_count(&self, Range { start, end, step, .. }: Range<'m>) -> Value<'m> {
        let (span, one) = (self.sub(end, start), self.index(1));
        let trips = match (self.known(span), self.known(step)) {
            (_, Some(1)) => span,
            (Some(span), Some(step @ 1..)) => {
                self.index((span as u64).div_ceil(step as u64) as i64)
            }
            _ => self.add(self.llvm_udiv(self.sub(span, one), step), one),
        };
        self.select(self.compare(start, Compare::Slt, end), trips, self.index(0))
    }
}

/// Brings values of the calling function into a task or an outlined function.
pub(super) struct Captures<'m, 'c> {
    outer: &'c Code<'m>,
    inner: &'c Code<'m>,
    words: usize,
    pub values: Vec<Value<'m>>,
}

impl<'m, 'c> Captures<'m, 'c> {
    /// `values` come first, and take a word each.
    pub fn new(outer: &'c Code<'m>, inner: &'c Code<'m>, values: Vec<Value<'m>>) -> Self {
        Self { outer, inner, words: values.len(), values }
    }

    pub fn import(&mut self, value: Value<'m>) -> Value<'m> {
        if let Some(known) = self.outer.known(value) {
            return self.inner.int(value.ty(), known);
        }
        let address = self.inner.word(self.inner.parameter(1), self.words);
        self.words += super::words::words_in(value.ty());
        self.values.push(value);
        self.inner.read_words(address, &[value.ty()])[0]
    }
}

/// The values that the code for `op` reads.
pub(super) fn needed_by(op: Op<'_>) -> impl Iterator<Item = Value<'_>> {
    op.operands().into_iter().chain(quoted(op).into_iter().flatten())
}

/// The values other than constants that the loop's body takes from outside, in order of use.
fn used_from_outside<'m>(parallel: Op<'m>) -> Vec<Value<'m>> {
    let mut seen = FxHashSet::default();
    let operands = parallel.descendants().into_iter().skip(1).flat_map(needed_by);
    operands
        .filter(|value| seen.insert(*value))
        .filter(|value| value.constant().is_none() && !value.is_defined_inside(parallel))
        .collect()
}

/// Everything about a function but its name and locations.
pub(super) type Fingerprint<'m> = Vec<Token<'m>>;

#[derive(PartialEq, Eq, Hash)]
pub(super) enum Token<'m> {
    Block(List<Type<'m>>),
    Op(&'m str, List<(&'m str, Attribute<'m>)>, List<Type<'m>>),
    Operand(usize),
    Successor(usize),
}

fn fingerprint<'m>(function: Op<'m>) -> Fingerprint<'m> {
    let blocks: FxHashMap<Block, usize> = function.blocks().zip(0..).collect();
    let mut values = FxHashMap::default();
    for block in function.blocks() {
        for value in block.arguments().into_iter().chain(block.ops().flat_map(Op::results)) {
            values.insert(value, values.len());
        }
    }
    let mut tokens = Vec::new();
    for block in function.blocks() {
        tokens.push(Token::Block(block.arguments().iter().map(|value| value.ty()).collect()));
        for op in block.ops() {
            tokens.push(Token::Op(op.name(), op.attributes(), op.result_types()));
            tokens.extend(op.operands().iter().map(|value| Token::Operand(values[value])));
            tokens.extend(op.successors().iter().map(|block| Token::Successor(blocks[block])));
        }
    }
    tokens
}
