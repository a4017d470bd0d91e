//! The ways that no valid input has taken, and the inputs that came closest.

use kerf_ir::{Block, Op};
use rustc_hash::FxHashSet;

use super::dependence::Dependence;
use super::input::InputSpec;
use super::paths::{Path, WayId};
use super::version::Version;
use crate::convention::Convention;
use crate::data::Element;
use crate::program::Program;
use crate::trace::{Decision, Trace, tests_for_rare_value};

#[derive(Default)]
pub(super) struct Coverage<'m> {
    unreached: FxHashSet<Block<'m>>,
    /// In the order of the text.
    branches: Vec<Branch<'m>>,
    /// The ops that the input can't make fail, or keep from failing.
    unsteered: FxHashSet<Op<'m>>,
}

/// A branch, a loop, a select or an op with a body for each element, which the input may steer.
pub(super) struct Branch<'m> {
    pub op: Op<'m>,
    ways: Vec<Way<'m>>,
    /// The ways that a pass needs, and that no input has taken yet.
    missing: Vec<Way<'m>>,
    is_reached: bool,
    /// The input that came closest to going the other way.
    pub closest: Option<(InputSpec, Decision)>,
}

#[derive(Clone, Copy)]
enum Way<'m> {
    /// The condition has this value.
    When(bool),
    Into(Block<'m>),
    /// A loop does not run its body.
    Past(Block<'m>),
}

impl<'m> Coverage<'m> {
    pub fn new(version: &Version<'_, 'm>) -> Self {
        let (steered, unsteered) = Dependence::of(version).steering();
        let mut coverage = Self { unsteered, ..Self::default() };
        // Its branches are those of the stage before, and checks that no valid input fails.
        let is_exempt = version.function.convention == Convention::Kerf;
        for op in version.symbols.ops(version.function.op) {
            coverage.unreached.extend(op.blocks());
            coverage
                .branches
                .extend((steered.contains(&op) && !is_exempt).then(|| Branch::of(op)).flatten());
        }
        coverage
    }

    /// Adds the program's last run, and tells which ways it took.
    pub fn add(&mut self, program: &Program<'m>, spec: Option<&InputSpec>) -> Path {
        let (trace, count) = (program.trace.take(), self.unreached.len());
        self.unreached.retain(|block| !trace.entered.contains(block));
        let mut path = Path { is_further: self.unreached.len() < count, ..Path::default() };
        for (number, branch) in self.branches.iter_mut().enumerate() {
            if branch.op.block().is_some_and(|block| trace.entered.contains(&block)) {
                branch.add(&trace, spec);
                branch.extend_path(number, &trace, &mut path);
            }
        }
        path
    }

    /// After a run that failed. If any input would have failed in that block, no valid one is to be
    /// found for the way into it. Tells whether such a way was still wanted.
    pub fn excuse_doomed(&mut self, program: &Program<'m>) -> bool {
        let trace = program.trace.take();
        let Some(block) = trace.failed.filter(|op| self.unsteered.contains(op)).and_then(Op::block)
        else {
            return false;
        };
        let leads_there =
            |it: &&mut Branch<'m>| it.op == block.parent() || it.op.successors().contains(&block);
        let excuse = |branch: &mut Branch<'m>| {
            branch.missing.extract_if(.., |way| way.is_taken(branch.op, &trace)).count()
        };
        self.branches.iter_mut().filter(leads_there).map(excuse).sum::<usize>() > 0
    }

    pub fn unreached(&self) -> usize {
        self.unreached.len()
    }

    /// The branches that some input may yet take another way.
    pub fn open_branches(&self) -> impl Iterator<Item = &Branch<'m>> {
        self.branches.iter().filter(|branch| branch.is_reached && !branch.missing.is_empty())
    }
}

impl<'m> Branch<'m> {
    fn of(op: Op<'m>) -> Option<Self> {
        let ways = match op.name() {
            // Their terminators do the branching.
            "func.func" | "llvm.func" | "scf.execute_region" | "scf.while" => return None,
            "scf.if" | "affine.if" | "cf.cond_br" | "llvm.cond_br" | "arith.select" => {
                vec![Way::When(true), Way::When(false)]
            }
            "scf.condition" => Way::of_loop(op.parent()?.region(1).entry()?),
            "tosa.while_loop" => Way::of_loop(op.region(1).entry()?),
            _ if op.region_count() == 1 => Way::of_loop(op.region(0).entry()?),
            _ => op
                .regions()
                .filter_map(|it| it.entry())
                .chain(op.successors())
                .map(Way::Into)
                .collect(),
        };
        let mut missing = ways.clone();
        missing.retain(|way| !matches!(way, Way::Past(_)) && !is_guard(op) && !way.is_dead_end(op));
        Some(Self { op, ways, missing, is_reached: false, closest: None })
    }

    fn add(&mut self, trace: &Trace<'m>, spec: Option<&InputSpec>) {
        self.is_reached = true;
        self.missing.retain(|way| !way.is_taken(self.op, trace));
        if let Some((&decision, spec)) = trace.decisions.get(&self.op).zip(spec)
            && !self.missing.is_empty()
            && self.closest.as_ref().is_none_or(|it| decision.distance() <= it.1.distance())
        {
            self.closest = Some((spec.clone(), decision));
        }
    }

    fn extend_path(&self, branch: usize, trace: &Trace<'m>, path: &mut Path) {
        for (number, &way) in
            self.ways.iter().enumerate().filter(|it| it.1.is_taken(self.op, trace))
        {
            let id = WayId { branch, way: number };
            path.ways.push(id);
            let Way::When(holds) = way else { continue };
            for &(result, scalar) in &trace.outcomes[&(self.op, holds)] {
                let element = Element::of(self.op.result(result).ty());
                path.samples.extend(element.map(|element| (id, result, element, scalar)));
            }
        }
    }
}

impl<'m> Way<'m> {
    fn of_loop(body: Block<'m>) -> Vec<Self> {
        vec![Self::Into(body), Self::Past(body)]
    }

    /// Whether it leads to a block that can only fail.
    fn is_dead_end(self, op: Op<'m>) -> bool {
        let block = match self {
            Self::When(holds) => op.successors().get(usize::from(!holds)).copied(),
            Self::Into(block) | Self::Past(block) => Some(block),
        };
        block.and_then(Block::terminator).is_some_and(|last| last.name().ends_with(".unreachable"))
    }

    fn is_taken(self, op: Op<'m>, trace: &Trace<'m>) -> bool {
        match self {
            Self::When(holds) => trace.outcomes.contains_key(&(op, holds)),
            Self::Into(block) => trace.entered.contains(&block),
            Self::Past(block) => !trace.entered.contains(&block),
        }
    }
}

/// Whether an op is a select that may well go one way on every valid input, as in a clamp.
fn is_guard(op: Op<'_>) -> bool {
    op.is("arith.select") && !tests_for_rare_value(op.operand(0))
}
