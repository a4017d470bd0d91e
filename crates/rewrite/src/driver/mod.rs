//! Applies patterns until none applies.

mod apply;
mod regions;
mod sweep;
#[cfg(test)]
mod tests;

use std::any::Any;
use std::cell::RefCell;
use std::collections::BTreeMap;

use kerf_dialect::prelude::*;
use kerf_ir::{Block, Module, Op, Result};
use rustc_hash::FxHashMap;

use crate::{Observer, PassContext, Pattern};

/// How often each pattern was applied. Dead ops that a rewrite leaves go without being counted.
pub type Applied = BTreeMap<&'static str, usize>;

/// Applies patterns until none applies, and removes dead and duplicate pure ops on the way.
///
/// It sweeps the IR in the order of the text. After each rewrite it first revisits the ops that
/// were created or changed, their users, and the ops that lost a use. Patterns may look further
/// than that, so it is done only when a whole sweep has changed nothing.
///
/// ```text
/// /// x - x  →  0
/// fn subtract_self<'m>(op: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
///     require(op.operand(0) == op.operand(1), "the operands differ")?;
///     require(op.result(0).ty().is_index(), "it is no index")?;
///     let zero = rewriter.begin().index(0);
///     rewriter.replace(zero)
/// }
///
/// const SIMPLIFY: Pass = Pass::new("simplify", "Simplify indices", |module, context| {
///     Driver::new([pattern!(subtract_self, [Opcode::SubI])]).run_pass(module, context)
/// });
/// ```
pub struct Driver {
    patterns: Vec<Pattern>,
    /// The patterns for each op or dialect that some pattern names.
    by_root: FxHashMap<&'static str, Vec<Pattern>>,
    states: RefCell<Vec<Box<dyn Any>>>,
}

impl Driver {
    /// A driver that tries `patterns` on each op in this order.
    pub fn new(patterns: impl IntoIterator<Item = Pattern>) -> Self {
        let patterns: Vec<_> = patterns.into_iter().collect();
        let roots = patterns.iter().flat_map(Pattern::roots);
        let mut by_root: FxHashMap<_, _> = roots.map(|&root| (root, Vec::new())).collect();
        for pattern in &patterns {
            let roots = pattern.roots();
            let is_covered = |at: usize| {
                let dialect = roots[at].split_once('.').map(|it| it.0);
                roots[..at].contains(&roots[at]) || dialect.is_some_and(|it| roots.contains(&it))
            };
            for root in (0..roots.len()).filter(|&at| !is_covered(at)).map(|at| roots[at]) {
                // A pattern for a dialect also looks at those of its ops that have an entry.
                let add = |list: &mut Vec<Pattern>| list.push(*pattern);
                match root.contains('.') {
                    true => by_root.get_mut(root).into_iter().for_each(add),
                    false => by_root
                        .iter_mut()
                        .filter(|(name, _)| name.split('.').next() == Some(root))
                        .for_each(|(_, list)| add(list)),
                }
            }
        }
        Self { patterns, by_root, states: RefCell::default() }
    }

    /// The same driver without the patterns that have these names.
    #[must_use]
    pub fn without(mut self, names: &[impl AsRef<str>]) -> Self {
        self.patterns.retain(|pattern| names.iter().all(|name| name.as_ref() != pattern.name()));
        Self { states: self.states, ..Self::new(self.patterns) }
    }

    /// The same driver, with `state` as what [`Rewriter::state`](crate::Rewriter::state) gives for
    /// its type. Other states last for one run.
    #[must_use]
    pub fn with_state(mut self, state: impl Any) -> Self {
        self.states.get_mut().insert(0, Box::new(state));
        self
    }

    /// Rewrites the ops inside `root`.
    ///
    /// # Errors
    ///
    /// If the patterns keep undoing each other, or one breaks the rules of
    /// [`Rewriter`](crate::Rewriter). The error names them.
    pub fn run(&self, root: Op<'_>) -> Result<Applied> {
        self.run_observed(root, &mut ())
    }

    /// Like [`Driver::run`], and tells `observer` about each rewrite.
    pub fn run_observed(&self, root: Op<'_>, observer: &mut dyn Observer) -> Result<Applied> {
        // Functions share nothing, so each can reach its own fixed point.
        let children = || root.blocks().flat_map(Block::ops);
        if root.is(Opcode::Module)
            && children().all(|op| op.operand_count() + op.result_count() == 0)
        {
            let mut total = Applied::new();
            for function in children().filter(|op| op.region_count() > 0) {
                for (pattern, count) in self.run_observed(function, observer)? {
                    *total.entry(pattern).or_default() += count;
                }
            }
            return Ok(total);
        }
        let given = self.states.borrow().len();
        let applied = sweep::to_fixed_point(self, root, observer);
        // Caches hold identities, which mean nothing in a later run.
        self.states.borrow_mut().truncate(given);
        applied
    }

    /// The whole work of a pass: runs on its roots, with its observer, and counts statistics.
    pub fn run_pass(&self, module: &Module, context: &mut PassContext<'_>) -> Result<()> {
        for root in context.roots(module) {
            for (pattern, count) in self.run_observed(root, context.observer())? {
                context.count(pattern, count);
            }
        }
        Ok(())
    }

    fn patterns_for(&self, op: Op<'_>) -> &[Pattern] {
        let patterns = self.by_root.get(op.name()).or_else(|| self.by_root.get(op.dialect()));
        patterns.map_or(&[], Vec::as_slice)
    }
}

/// Removes the dead and the duplicate pure ops inside `root`, and changes nothing else.
pub fn remove_dead_and_duplicate_ops(root: Op<'_>) {
    Driver::new([]).run(root).expect("only patterns can fail");
}
