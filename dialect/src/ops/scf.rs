//! Loops and branches.

use kerf_ir::{Block, Builder, List, Op, Type, Value};

use crate::{Size, Sizes};

fn types_of<'m>(values: &[Value<'m>]) -> List<Type<'m>> {
    values.iter().map(|value| value.ty()).collect()
}

op! {
    /// `scf.for`: a counted loop that carries values from trip to trip.
    For(For, regions: 1) from NewFor<'m, 'a> {
        /// The first value of the counter.
        start: Value<'m>,
        /// What the counter stays below.
        end: Value<'m>,
        /// What each trip adds to it.
        step: Value<'m>,
        /// Whether the counter is compared as an unsigned number.
        is_unsigned: bool = "unsignedCmp",
        /// What the first trip gets.
        initial: &'a [Value<'m>],
    } -> |new| types_of(new.initial);

    /// `scf.forall`: iterations in any order, each of which writes windows of shared outputs.
    Forall(Forall, regions: 1) from NewForall<'m, 'a> {
        /// The first value of each counter.
        starts: &'a [Size<'m>] = "staticLowerBound",
        /// What each counter stays below.
        ends: &'a [Size<'m>] = "staticUpperBound",
        /// The step of each counter.
        steps: &'a [Size<'m>] = "staticStep",
        /// What the outputs hold beforehand.
        outputs: &'a [Value<'m>],
    } -> |new| types_of(new.outputs);

    /// `scf.parallel`: iterations in any order.
    Parallel(Parallel, regions: 1) from NewParallel<'m, 'a> {
        /// The first value of each counter.
        starts: &'a [Value<'m>],
        /// What each counter stays below.
        ends: &'a [Value<'m>],
        /// The step of each counter.
        steps: &'a [Value<'m>],
        /// What each reduction starts from.
        initial: &'a [Value<'m>],
    } -> |new| types_of(new.initial);

    /// `scf.if`: the first region or the second.
    If(If, regions: 2) from NewIf<'m, 'a> {
        /// Whether to run the first.
        condition: Value<'m>,
        /// The types of what both yield.
        types: &'a [Type<'m>],
    }

    /// `scf.while`: a region that decides whether to go on, and one that makes the next values.
    While(While, regions: 2) from NewWhile<'m, 'a> {
        /// What the first region gets at first.
        initial: &'a [Value<'m>],
        /// The types of what the first region passes on.
        types: &'a [Type<'m>],
    }

    /// `scf.condition`: the end of the first region of an `scf.while`.
    Condition(Condition) from NewCondition<'m, 'a> {
        /// Whether to go on.
        condition: Value<'m>,
        /// What the second region gets, or else the results.
        values: &'a [Value<'m>],
    }

    /// `scf.execute_region`: a region that runs once.
    ExecuteRegion(ExecuteRegion, regions: 1) from NewExecuteRegion<'m, 'a> {
        /// The types of what it yields.
        types: &'a [Type<'m>],
    }

    /// `scf.yield`: the end of a region.
    Yield(Yield) from NewYield<'m, 'a> {
        /// What the op around it gets.
        values: &'a [Value<'m>],
    }
}

view! {
    /// `scf.forall.in_parallel`: the end of an iteration, which holds its writes.
    InParallel: InParallel
}

view! {
    /// `scf.index_switch`: the region for a number. The first region is for all others.
    IndexSwitch: IndexSwitch
}

/// The values that a loop's counter takes: `start`, `start + step`, … while below `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Steps<'m> {
    /// The first value.
    pub start: Size<'m>,
    /// What all values are below.
    pub end: Size<'m>,
    /// The distance between them.
    pub step: Size<'m>,
}

impl<'m> Steps<'m> {
    /// 0, 1, … up to, but without, `end`.
    pub fn up_to(end: impl Into<Size<'m>>) -> Self {
        Self { start: 0.into(), end: end.into(), step: 1.into() }
    }

    /// Those of each counter of an `scf.for`, `forall` or `parallel`.
    pub fn of(op: Op<'m>) -> Option<List<Self>> {
        let sizes = |values: List<Value<'m>>| values.into_iter().map(Size::Value).collect();
        let [starts, ends, steps]: [Sizes<'m>; 3] = if let Some(op) = For::of(op) {
            [op.start(), op.end(), op.step()].map(|value| sizes(List::from_slice(&[value])))
        } else if let Some(op) = Parallel::of(op) {
            [op.starts(), op.ends(), op.steps()].map(sizes)
        } else {
            Forall::of(op).map(|op| [op.starts(), op.ends(), op.steps()])?
        };
        let counter = |at: usize| Self { start: starts[at], end: ends[at], step: steps[at] };
        Some((0..starts.len()).map(counter).collect())
    }

    /// The starts, the ends and the steps of several counters.
    fn lists(counters: &[Self]) -> [Sizes<'m>; 3] {
        let parts: [fn(&Self) -> Size<'m>; 3] = [|it| it.start, |it| it.end, |it| it.step];
        parts.map(|part| counters.iter().map(part).collect())
    }
}

impl<'m> For<'m> {
    /// A loop whose `body` gets the counter and the carried values, and gives the next ones.
    pub fn build(
        builder: Builder<'m>,
        Steps { start, end, step }: Steps<'m>,
        initial: &[Value<'m>],
        body: impl FnOnce(Builder<'m>, Value<'m>, &[Value<'m>]) -> List<Value<'m>>,
    ) -> Self {
        let [start, end, step] = [start, end, step].map(|bound| bound.materialize(builder));
        let op = NewFor { start, end, step, is_unsigned: false, initial }.build(builder);
        let inside = Builder::at_end(op.add_body());
        NewYield { values: &body(inside, op.counter(), &op.carried()) }.build(inside);
        op
    }

    /// Gives a new loop its block, which has arguments but no ops.
    pub fn add_body(self) -> Block<'m> {
        self.region(0).add_block(&[&[self.start().ty()], &self.result_types()[..]].concat())
    }

    /// The counter, as the body sees it.
    pub fn counter(self) -> Value<'m> {
        self.body().argument(0)
    }

    /// What a trip gets from the one before.
    pub fn carried(self) -> List<Value<'m>> {
        self.body().arguments()[1..].into()
    }

    /// For result number `index`: what the first trip gets, what any trip gets, and what it yields.
    pub fn slot(self, index: usize) -> Slot<'m> {
        let last = self.body().terminator().expect("the op is valid");
        let initial = self.operand(self.operand_count() - self.result_count() + index);
        Slot { initial, argument: self.body().argument(1 + index), next: last.operand(index) }
    }

    /// The result that operand number `operand` is the initial value of.
    pub fn result_for(self, operand: usize) -> Option<Value<'m>> {
        Some(self.result(operand.checked_sub(self.operand_count() - self.result_count())?))
    }

    /// A loop with the same counter and attributes that carries other values. It has no body yet.
    pub fn carrying(self, builder: Builder<'m>, initial: &[Value<'m>]) -> Self {
        let (start, end, step) = (self.start(), self.end(), self.step());
        NewFor { start, end, step, is_unsigned: self.is_unsigned(), initial }
            .build_like(builder, *self)
    }
}

/// One of the values that an `scf.for` carries.
#[derive(Clone, Copy, Debug)]
pub struct Slot<'m> {
    /// What the first trip gets.
    pub initial: Value<'m>,
    /// What the body sees.
    pub argument: Value<'m>,
    /// What the body yields.
    pub next: Value<'m>,
}

impl<'m> Forall<'m> {
    /// A loop whose body has only its terminator, which has no writes yet.
    pub fn build(builder: Builder<'m>, counters: &[Steps<'m>], outputs: &[Value<'m>]) -> Self {
        let [starts, ends, steps] = &Steps::lists(counters);
        let op = NewForall { starts, ends, steps, outputs }.build(builder);
        let indices = vec![Type::index(builder.context()); counters.len()];
        let body = op.region(0).add_block(&[&indices, &op.result_types()[..]].concat());
        InParallel::build(Builder::at_end(body));
        op
    }

    /// The counters, as the body sees them.
    pub fn counters(self) -> List<Value<'m>> {
        self.body().arguments()[..self.body().argument_count() - self.result_count()].into()
    }

    /// The outputs, as the body sees them.
    pub fn shared(self) -> List<Value<'m>> {
        self.body().arguments()[self.body().argument_count() - self.result_count()..].into()
    }

    /// The terminator of the body.
    pub fn in_parallel(self) -> InParallel<'m> {
        InParallel(self.body().terminator().expect("the op is valid"))
    }

    /// Gives it other counters' bounds.
    pub fn set_steps(self, counters: &[Steps<'m>]) {
        let [starts, ends, steps] = &Steps::lists(counters);
        NewForall { starts, ends, steps, outputs: &self.outputs() }.assign_to(self);
    }

    /// A loop with the same counters and attributes that has other outputs. It has no body yet.
    pub fn sharing(self, builder: Builder<'m>, outputs: &[Value<'m>]) -> Self {
        let [starts, ends, steps] = &[self.starts(), self.ends(), self.steps()];
        NewForall { starts, ends, steps, outputs }.build_like(builder, *self)
    }
}

impl<'m> InParallel<'m> {
    /// One without writes.
    pub fn build(builder: Builder<'m>) -> Self {
        let op = builder.op(Self::NAMES[0]).regions(1).build();
        op.region(0).add_block(&[]);
        Self(op)
    }

    /// The op before which to compute what `op` needs: `op` itself, unless it is one of the writes
    /// of such a terminator, where nothing else may stand.
    pub fn anchor(op: Op<'m>) -> Op<'m> {
        op.parent().and_then(Self::of).map_or(op, |terminator| *terminator)
    }
}

impl<'m> Parallel<'m> {
    /// A loop without results, whose `body` gets the counters.
    pub fn build(
        builder: Builder<'m>,
        counters: &[Steps<'m>],
        body: impl FnOnce(Builder<'m>, &[Value<'m>]),
    ) -> Self {
        let values = |sizes: Sizes<'m>| -> List<Value<'m>> {
            sizes.into_iter().map(|size| size.materialize(builder)).collect()
        };
        let [starts, ends, steps] = &Steps::lists(counters).map(values);
        let op = NewParallel { starts, ends, steps, initial: &[] }.build(builder);
        let block = op.region(0).add_block(&types_of(starts));
        body(Builder::at_end(block), &block.arguments());
        Builder::at_end(block).op(crate::Opcode::ParallelReduce.name()).build();
        op
    }
}

impl<'m> IndexSwitch<'m> {
    /// The number that decides.
    pub fn selector(self) -> Value<'m> {
        self.operand(0)
    }

    /// The number for each region after the first.
    pub fn cases(self) -> List<i64> {
        self.ints("cases").unwrap_or_default()
    }
}
