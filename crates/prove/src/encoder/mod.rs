//! Turns a function into terms, op by op.
//!
//! BEFORE is encoded first, and what its ops need is *assumed*: only runs without an error count.
//! Then AFTER is encoded on the same arguments, and what its ops need is *proved* on the spot.

mod decide;
mod elements;
mod loops;
mod matching;
mod refine;
mod witness;

use kerf_ir::{Block, DYNAMIC, Op, Type, Value};
use rustc_hash::FxHashMap;

use self::decide::Facts;
use self::elements::Elements;
use self::loops::Summary;
pub(crate) use self::loops::{BOUND, Steps};
use self::matching::Instances;
use crate::data::{Data, Gap, Kind, MemRef, Result, World, dense_strides};
use crate::ops;
use crate::solver::Solver;
use crate::symbols::{Side, Symbols};
use crate::term::{Bool, Int, Range, Terms, power_of_two};

/// No memory holds a tensor with 2 to this power of elements.
pub(crate) const MEMORY_BITS: u32 = 48;
/// The most terms in one attempt at a proof, and the most ops that it runs.
const MAX_TERMS: usize = 1_000_000;
const MAX_STEPS: usize = 500_000;

/// What becomes of the conditions that an op needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    Assume,
    Prove,
    /// They were proved for every element, and one element is looked at again.
    Ignore,
}

/// How loops and reductions are encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Loops {
    /// By induction, which needs a loop with the same bounds in each version.
    Paired,
    /// Trip by trip, if they have few trips.
    Unrolled,
    /// Trip by trip also if their number is unknown, for inputs on which it is small.
    Bounded,
}

/// Where in a run the encoder is.
#[derive(Clone)]
pub(crate) struct Place<'a> {
    pub side: Side,
    pub role: Role,
    /// The condition under which this code runs.
    pub guard: Bool<'a>,
    /// The iteration of the innermost `linalg` op.
    pub point: Vec<Int<'a>>,
    /// How many bodies around this code run once for each element of a tensor.
    pub bodies: usize,
    /// The function, and those that are being inlined into it.
    pub calls: Vec<Op<'a>>,
}

pub(crate) struct Encoder<'a> {
    pub terms: &'a Terms,
    pub symbols: &'a Symbols<'a>,
    pub solver: Solver,
    pub loops: Loops,
    pub place: Place<'a>,
    pub values: FxHashMap<Value<'a>, Data<'a>>,
    pub world: World<'a>,
    pub globals: FxHashMap<&'a str, MemRef<'a>>,
    /// For each result of a reshape, by its elements, what it is a reshape of.
    pub reshapes: FxHashMap<usize, ops::Reshape<'a>>,
    /// The shapes of BEFORE's tensors and buffers.
    pub shapes: Vec<Vec<Int<'a>>>,
    /// Whether a proof would only hold for short loops.
    pub is_bounded: bool,
    /// Whether a memref has gone where it can't be followed, so that a caller may see any buffer.
    pub has_unknown_views: bool,
    /// The last of the [`Loops`] that would encode something in another way.
    pub worth_trying: Loops,
    facts: Facts<'a>,
    /// What the ops of AFTER need, until it is proved.
    goals: Vec<Bool<'a>>,
    elements: Elements<'a>,
    instances: Instances<'a>,
    summaries: Vec<Summary<'a>>,
    steps: usize,
}

impl<'a> Encoder<'a> {
    pub fn new(terms: &'a Terms, symbols: &'a Symbols<'a>, solver: Solver, loops: Loops) -> Self {
        let (guard, point, calls) = (terms.truth(true), Vec::new(), Vec::new());
        Self {
            terms,
            symbols,
            solver,
            loops,
            place: Place { side: Side::Before, role: Role::Assume, guard, point, bodies: 0, calls },
            values: FxHashMap::default(),
            world: World { buffers: Vec::new(), history: terms.variable(Kind::Other.range()) },
            globals: FxHashMap::default(),
            reshapes: FxHashMap::default(),
            shapes: Vec::new(),
            is_bounded: false,
            has_unknown_views: false,
            worth_trying: Loops::Paired,
            facts: Facts::default(),
            goals: Vec::new(),
            elements: Elements::default(),
            instances: Instances::default(),
            summaries: Vec::new(),
            steps: 0,
        }
    }

    /// It is an error if `condition` does not hold here.
    pub fn require(&mut self, condition: Bool<'a>) {
        self.suppose(condition);
        self.demand(condition);
    }

    /// Runs of BEFORE in which it does not hold don't count.
    pub fn suppose(&mut self, condition: Bool<'a>) {
        if self.place.role == Role::Assume {
            self.assume(condition);
        }
    }

    /// AFTER must keep to it, whatever BEFORE does.
    pub fn demand(&mut self, condition: Bool<'a>) {
        if self.place.role == Role::Prove {
            let guard = self.place.guard;
            self.goals.extend(condition.conjuncts().into_iter().map(|it| guard.implies(it)));
        }
    }

    fn assume(&mut self, condition: Bool<'a>) {
        condition
            .conjuncts()
            .into_iter()
            .for_each(|it| self.facts.add(self.place.guard.implies(it)));
    }

    /// Proves what has been demanded. `failure` says what it means if that does not succeed.
    pub fn settle(&mut self, failure: impl FnOnce() -> String) -> Result<'a, ()> {
        let goals = std::mem::take(&mut self.goals);
        self.prove_all(&goals).map_err(|doubt| doubt.gap(failure()))
    }

    /// Counts one op or element against the limits.
    fn step(&mut self) -> Result<'a, ()> {
        self.steps += 1;
        match self.steps <= MAX_STEPS && self.terms.len() <= MAX_TERMS {
            true => Ok(()),
            false => Err(Gap::new("it is too large for the prover")),
        }
    }

    /// Does `work` at a place that `change` makes of this one.
    pub fn within<T>(
        &mut self,
        change: impl FnOnce(&mut Place<'a>),
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.place.clone();
        change(&mut self.place);
        let outcome = work(self);
        self.place = outer;
        outcome
    }

    /// Does `work` in code that only runs if `condition` holds.
    pub fn under<T>(&mut self, condition: Bool<'a>, work: impl FnOnce(&mut Self) -> T) -> T {
        self.within(|place| place.guard = place.guard & condition, work)
    }

    /// Does `work` with these values in scope, and no others.
    pub fn with_values<T>(
        &mut self,
        values: FxHashMap<Value<'a>, Data<'a>>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.values, values);
        let outcome = work(self);
        self.values = outer;
        outcome
    }

    /// Forgets what `work` has assumed, demanded and changed, if it fails.
    pub fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<'a, T>) -> Result<'a, T> {
        let (facts, instances, summaries) =
            (self.facts.len(), self.instances.len(), self.summaries.len());
        let (world, goals) = (self.world.clone(), self.goals.clone());
        work(self).inspect_err(|_| {
            self.facts.truncate(facts);
            self.instances.truncate(instances);
            self.summaries.truncate(summaries);
            (self.world, self.goals) = (world, goals);
        })
    }

    pub fn data(&self, value: Value<'a>) -> Result<'a, Data<'a>> {
        self.values.get(&value).cloned().ok_or_else(Gap::not_covered)
    }

    pub fn operands(&self, op: Op<'a>) -> Result<'a, Vec<Data<'a>>> {
        op.operands().into_iter().map(|value| self.data(value)).collect()
    }

    /// Runs a block that is its region's only one, and gives the operands of its terminator.
    pub fn run(&mut self, block: Block<'a>, arguments: &[Data<'a>]) -> Result<'a, Vec<Data<'a>>> {
        let terminator = block.terminator().filter(|_| block.region().blocks().nth(1).is_none());
        let terminator =
            terminator.ok_or_else(|| Gap::new("the prover does not cover branches of `cf`"))?;
        let leaves = ["return", "yield", "condition", "in_parallel"]
            .iter()
            .any(|it| terminator.name().ends_with(it));
        if !leaves || !terminator.is_registered() {
            return Err(Gap::not_covered().at(terminator));
        }
        self.values.extend(block.arguments().into_iter().zip(arguments.iter().cloned()));
        for op in block.ops().take_while(|&op| op != terminator) {
            let results = stacker::maybe_grow(256 << 10, 8 << 20, || self.run_op(op));
            self.values.extend(op.results().into_iter().zip(results.map_err(|gap| gap.at(op))?));
        }
        self.operands(terminator)
    }

    fn run_op(&mut self, op: Op<'a>) -> Result<'a, Vec<Data<'a>>> {
        self.step()?;
        let results = match ops::is_cheap(op).then(|| self.attempt(|this| this.encode(op))) {
            Some(Ok(results)) => results,
            _ if self.place.bodies > 0 => self.encode(op)?,
            _ => self.match_or_encode(op)?,
        };
        // In a body, the conditions of all its ops are proved together.
        if self.place.bodies == 0 {
            self.settle(|| format!("`{}` may fail afterwards", op.name()))?;
        }
        Ok(results)
    }

    fn encode(&mut self, op: Op<'a>) -> Result<'a, Vec<Data<'a>>> {
        let operands = self.operands(op)?;
        let results = ops::encode(self, op, &operands)?;
        crate::data::cover(results.len() == op.result_count())?;
        results.iter().zip(op.result_types()).for_each(|(result, ty)| self.expect_type(result, ty));
        Ok(results)
    }

    /// Requires a value to be as its type says. That is all there is to a cast.
    pub fn expect_type(&mut self, data: &Data<'a>, ty: Type<'a>) {
        let Ok(shape) = data.shape() else { return };
        let agree = |found: &[Int<'a>], known: &[Option<i64>]| -> Vec<Bool<'a>> {
            let agrees = |(found, known): (&Int<'a>, &Option<i64>)| {
                known.map_or(found.equals(*found), |it| found.equals(it))
            };
            found.iter().zip(known).map(agrees).collect()
        };
        if let Some(known) = ty.shape() {
            self.require(
                self.terms.truth(known.len() == shape.len()) & self.terms.all(agree(shape, &known)),
            );
        }
        // An offset or a stride that addresses no element may be anything.
        if let (Data::MemRef(memref), Some(layout)) = (data, ty.layout()) {
            let fit = match ty.is_dense_memref() {
                true => memref
                    .strides
                    .iter()
                    .zip(dense_strides(shape))
                    .map(|(a, b)| a.equals(b))
                    .collect(),
                false => agree(&memref.strides, &layout.strides),
            };
            let strides = fit.into_iter().zip(shape).map(|(fits, extent)| fits | extent.at_most(1));
            let all = self.terms.all(strides.chain(agree(&[memref.offset], &[layout.offset])));
            self.require(self.terms.has_elements(shape).implies(all));
        }
        self.suppose_in_memory(shape);
    }

    fn suppose_in_memory(&mut self, shape: &[Int<'a>]) {
        if self.place.role == Role::Assume && shape.iter().any(|it| it.known().is_none()) {
            let (terms, limit) = (self.terms, power_of_two(MEMORY_BITS));
            for extent in shape {
                self.assume(extent.at_least(0) & extent.fits(64));
                self.assume(terms.has_elements(shape).implies(extent.less(limit.clone())));
            }
            self.facts.add_costly(self.place.guard.implies(terms.product(shape).less(limit)));
            self.shapes.push(shape.to_vec());
        }
    }

    /// The number in an integer that something depends on, which must therefore be defined.
    pub fn decisive(&mut self, data: &Data<'a>) -> Result<'a, Int<'a>> {
        let number = data.number()?;
        crate::data::cover(matches!(number.kind, Kind::Integer(_)))?;
        self.require(number.is_defined);
        Ok(number.value)
    }

    pub fn condition(&mut self, data: &Data<'a>) -> Result<'a, Bool<'a>> {
        Ok(self.decisive(data)?.equals(-1))
    }

    pub fn indices(&mut self, operands: &[Data<'a>]) -> Result<'a, Vec<Int<'a>>> {
        operands.iter().map(|operand| self.decisive(operand)).collect()
    }

    /// A list such as `static_sizes`, with the next operand in place of each `?`.
    pub fn resolve(
        &mut self,
        known: &[i64],
        operands: &mut std::slice::Iter<'_, Data<'a>>,
    ) -> Result<'a, Vec<Int<'a>>> {
        let entry = |&entry: &i64| match entry {
            DYNAMIC => self.decisive(operands.next().ok_or_else(Gap::not_covered)?),
            number => Ok(self.terms.number(number)),
        };
        known.iter().map(entry).collect()
    }

    /// The extents of a new value of type `ty`, whose dynamic ones the operands give.
    pub fn extents(&mut self, ty: Type<'a>, operands: &[Data<'a>]) -> Result<'a, Vec<Int<'a>>> {
        let known = ty.shape().filter(|_| !ty.has_scalable_axis()).ok_or_else(Gap::not_covered)?;
        let known: Vec<_> = known.iter().map(|extent| extent.unwrap_or(DYNAMIC)).collect();
        let shape = self.resolve(&known, &mut operands.iter())?;
        self.require(self.terms.all(shape.iter().map(|extent| extent.at_least(0))));
        Ok(shape)
    }

    /// Any extents that a value of type `ty` may have.
    pub fn any_extents(&self, ty: Type<'a>) -> Vec<Int<'a>> {
        let extent = |known: Option<i64>| {
            known.map_or_else(|| self.any_extent(), |it| self.terms.number(it))
        };
        ty.shape().unwrap_or_default().into_iter().map(extent).collect()
    }

    fn any_extent(&self) -> Int<'a> {
        self.terms.variable(Range::unsigned(63))
    }
}
