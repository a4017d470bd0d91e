//! The blocks that no valid input has entered, and the inputs that came closest.

use kerf_ir::{Block, Op};
use rustc_hash::FxHashSet;

use super::input::InputSpec;
use crate::program::{Program, is_control_flow};
use crate::trace::Decision;

pub(super) struct Coverage<'m> {
    unreached: FxHashSet<Block<'m>>,
    /// The branches and loops that lead to one of those, in the order of the text.
    branches: Vec<Branch<'m>>,
}

pub(super) struct Branch<'m> {
    pub op: Op<'m>,
    targets: Vec<Block<'m>>,
    /// The input that came closest to going the other way.
    pub closest: Option<(InputSpec, Decision)>,
    /// Whether the distance depends on the input. If not, the other way is dead code.
    is_live: bool,
}

impl<'m> Coverage<'m> {
    pub fn new(symbols: &[Op<'m>]) -> Self {
        let (mut unreached, mut branches) = (FxHashSet::default(), Vec::new());
        for op in symbols.iter().flat_map(|symbol| symbol.descendants()) {
            unreached.extend(op.blocks().filter(|&block| is_control_flow(block)));
            let targets: Vec<_> = match op.parent().filter(|_| op.is("scf.condition")) {
                Some(repeated) => repeated.region(1).entry().into_iter().collect(),
                None => op.regions().filter_map(|it| it.entry()).chain(op.successors()).collect(),
            };
            if !targets.is_empty() && matches!(op.dialect(), "scf" | "cf") {
                branches.push(Branch { op, targets, closest: None, is_live: false });
            }
        }
        Self { unreached, branches }
    }

    /// Adds the program's last run, and tells whether it entered a new block.
    pub fn add(&mut self, program: &Program<'m>, spec: Option<&InputSpec>) -> bool {
        let (trace, count) = (program.trace.take(), self.unreached.len());
        if count == 0 {
            return false;
        }
        self.unreached.retain(|block| !trace.entered.contains(block));
        self.branches.retain(|branch| branch.targets.iter().any(|it| self.unreached.contains(it)));
        for branch in &mut self.branches {
            let Some((&decision, spec)) = trace.decisions.get(&branch.op).zip(spec) else {
                continue;
            };
            let least = branch.closest.as_ref().map(|it| it.1.distance());
            branch.is_live |= least.is_some_and(|least| least != decision.distance());
            if least.is_none_or(|least| decision.distance() <= least) {
                branch.closest = Some((spec.clone(), decision));
            }
        }
        self.unreached.len() < count
    }

    pub fn unreached(&self) -> usize {
        self.unreached.len()
    }

    /// The branches that some input may yet take another way.
    pub fn open_branches(&self) -> impl Iterator<Item = &Branch<'m>> {
        self.branches.iter().filter(|branch| branch.is_live)
    }
}
