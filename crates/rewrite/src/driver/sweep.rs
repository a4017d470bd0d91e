//! The walk over the IR, and the worklist that it drains at each step.

use std::collections::VecDeque;

use kerf_dialect::prelude::*;
use kerf_dialect::{Effect, effect_of};
use kerf_ir::{Block, Change, Id, Journal, Op, Result};
use rustc_hash::FxHashMap;

use super::{Applied, Driver, regions};
use crate::Observer;
use crate::duplicates::Available;

/// Patterns that keep each sweep busy are in a cycle too.
const MAX_SWEEPS: usize = 200;

/// What the driver knows about an op that this sweep has come by or created.
#[derive(Clone, Copy)]
pub(super) struct Visit<'m> {
    pub op: Op<'m>,
    pub is_queued: bool,
    /// The walk is inside it, and tries it again afterwards.
    pub is_open: bool,
    /// The walk has passed it, and it has not moved since.
    pub is_settled: bool,
}

pub(super) struct Sweeper<'a, 'm> {
    pub driver: &'a Driver,
    pub observer: &'a mut dyn Observer,
    pub journal: Journal<'m>,
    pub changes: Vec<Change<'m>>,
    pub visits: FxHashMap<Id, Visit<'m>>,
    pub worklist: VecDeque<Op<'m>>,
    available: Available<'m>,
    pub sweep: usize,
    pub root: Op<'m>,
    /// How many rewrites it takes to give up. It is worked out only if there are many.
    pub allowance: Option<usize>,
    pub rewrites: usize,
    /// The names of the latest patterns applied.
    pub recent: VecDeque<&'static str>,
    pub applied: Applied,
}

pub(super) fn to_fixed_point(
    driver: &Driver,
    root: Op<'_>,
    observer: &mut dyn Observer,
) -> Result<Applied> {
    let mut sweeper = Sweeper {
        driver,
        observer,
        journal: root.module().journal(),
        changes: Vec::new(),
        visits: FxHashMap::default(),
        worklist: VecDeque::new(),
        available: Available::default(),
        sweep: 0,
        root,
        allowance: None,
        rewrites: 0,
        recent: VecDeque::new(),
        applied: Applied::new(),
    };
    let has_late = driver.patterns.iter().any(|pattern| pattern.is_late);
    loop {
        let before = sweeper.rewrites;
        sweeper.visits.clear();
        sweeper.visit_regions(root)?;
        if sweeper.rewrites == before && (sweeper.sweep > 0 || !has_late) {
            break;
        }
        sweeper.sweep += 1;
        if sweeper.sweep >= MAX_SWEEPS && !driver.patterns.is_empty() {
            return Err(sweeper.cycle_error(root));
        }
    }
    if sweeper.observer.wants_declines() {
        sweeper.explain(root)?;
    }
    Ok(sweeper.applied)
}

impl<'m> Sweeper<'_, 'm> {
    fn visit_regions(&mut self, op: Op<'m>) -> Result<()> {
        for region in op.regions() {
            // Of several blocks, only the entry is known to dominate the others.
            let entry = self.available.enter(!regions::is_structured(op));
            for (at, block) in region.reachable_blocks().into_iter().enumerate() {
                let scope = self.available.enter(false);
                if regions::is_ordered(block) {
                    self.visit_block(block)?;
                } else {
                    let mut functions = block.ops().filter(|op| op.is(Opcode::Func));
                    functions.try_for_each(|function| self.visit_regions(function))?;
                }
                if at > 0 {
                    self.available.leave(scope);
                }
            }
            self.available.leave(entry);
        }
        Ok(())
    }

    /// Settles one op after the other. Ops that a rewrite puts in place of one come next.
    fn visit_block(&mut self, block: Block<'m>) -> Result<()> {
        let mut settled: Vec<Op<'m>> = Vec::new();
        loop {
            while settled.pop_if(|op| !self.is_settled(*op) || op.block() != Some(block)).is_some()
            {
            }
            let Some(op) = settled.last().map_or_else(|| block.first(), |last| last.next()) else {
                return Ok(());
            };
            if self.settle(op, block)? {
                self.visit(op).is_settled = true;
                settled.push(op);
            }
            self.drain()?;
        }
    }

    /// Simplifies `op` and what is in it, and says whether it stays as it is.
    fn settle(&mut self, op: Op<'m>, block: Block<'m>) -> Result<bool> {
        // One that this sweep has tried comes back through the worklist if anything changes.
        if !self.visits.contains_key(&op.id()) {
            self.visit(op);
            if self.simplify(op)? {
                return Ok(false);
            }
        }
        if regions::has_own_regions(op) {
            let before = self.rewrites;
            self.visit(op).is_open = true;
            self.visit_regions(op)?;
            self.visit(op).is_open = false;
            if op.block() != Some(block) || self.rewrites > before && self.simplify(op)? {
                return Ok(false);
            }
        }
        if self.sweep > 0 && self.try_patterns(op, true)? {
            return Ok(false);
        }
        let visits = &self.visits;
        let is_settled = |op: Op<'m>| visits.get(&op.id()).is_some_and(|visit| visit.is_settled);
        // A rewrite of an earlier op can bring the walk back to one that it had passed.
        let duplicate = self
            .available
            .find_or_add(op, block, |duplicate| duplicate != op && is_settled(duplicate));
        let Some(duplicate) = duplicate.filter(|_| !self.is_settled(op)) else { return Ok(true) };
        self.rewrite_builtin("merge_duplicate", op, || op.replace_with(&duplicate.results()))?;
        Ok(false)
    }

    fn drain(&mut self) -> Result<()> {
        while let Some(op) = self.worklist.pop_front() {
            self.visit(op).is_queued = false;
            if !op.is_erased() {
                self.simplify(op)?;
            }
        }
        Ok(())
    }

    fn simplify(&mut self, op: Op<'m>) -> Result<bool> {
        if is_dead(op) {
            self.rewrite_builtin("remove_dead", op, || op.erase())?;
            return Ok(true);
        }
        self.try_patterns(op, false)
    }

    fn try_patterns(&mut self, op: Op<'m>, late: bool) -> Result<bool> {
        for pattern in self.driver.patterns_for(op).iter().filter(|pattern| pattern.is_late == late)
        {
            if self.apply(pattern, op)?.is_ok() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn explain(&mut self, root: Op<'m>) -> Result<()> {
        let mut ops = root.descendants();
        ops.retain(|op| self.visits.contains_key(&op.id()));
        for op in ops {
            for pattern in self.driver.patterns_for(op).iter() {
                if let Err(reason) = self.apply(pattern, op)? {
                    self.observer.declined(pattern.name(), op, &reason);
                }
            }
        }
        Ok(())
    }

    pub fn visit(&mut self, op: Op<'m>) -> &mut Visit<'m> {
        let new = Visit { op, is_queued: false, is_open: false, is_settled: false };
        self.visits.entry(op.id()).or_insert(new)
    }

    fn is_settled(&self, op: Op<'m>) -> bool {
        self.visits.get(&op.id()).is_some_and(|visit| visit.is_settled)
    }
}

/// Whether `op` can be erased.
pub(super) fn is_dead(op: Op<'_>) -> bool {
    !op.is_used() && effect_of(op) != Effect::Any
}
