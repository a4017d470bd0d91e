//! One rewrite, and what follows from its changes.

use std::any::Any;
use std::cell::{Cell, RefCell};

use kerf_dialect::prelude::*;
use kerf_ir::{Change, Diagnostic, Id, Journal, Op, Result, Value};
use rustc_hash::FxHashMap;

use super::sweep::{Sweeper, Visit, is_dead};
use crate::pattern::Host;
use crate::{Observer, Outcome, Pattern, Rewriter};

/// Patterns are in a cycle after this many rewrites, and so many more per op and operand.
const FREE_REWRITES: usize = 1000;
const REWRITES_PER_OP: usize = 32;
/// How many of the latest rewrites are taken to be the cycle.
const CYCLE_LENGTH: usize = 64;
/// The users of a changed op are revisited at once if there are no more than this.
const NEARBY_USERS: usize = 8;

struct Attempt<'a, 'm> {
    pattern: &'static str,
    op: Op<'m>,
    observer: RefCell<&'a mut dyn Observer>,
    journal: &'a Journal<'m>,
    visits: &'a FxHashMap<Id, Visit<'m>>,
    states: &'a RefCell<Vec<Box<dyn Any>>>,
    began_in_time: Cell<bool>,
}

impl Host for Attempt<'_, '_> {
    fn begin(&self) {
        self.began_in_time.set(self.journal.is_empty());
        self.observer.borrow_mut().before_rewrite(self.pattern, self.op);
    }

    fn find(&self, id: Id) -> Option<Op<'_>> {
        self.visits.get(&id).map(|visit| visit.op).filter(|op| !op.is_erased())
    }

    fn states(&self) -> &RefCell<Vec<Box<dyn Any>>> {
        self.states
    }
}

impl<'m> Sweeper<'_, 'm> {
    pub fn apply(&mut self, pattern: &Pattern, op: Op<'m>) -> Result<Outcome> {
        let attempt = Attempt {
            pattern: pattern.name(),
            op,
            observer: RefCell::new(&mut *self.observer),
            journal: &self.journal,
            visits: &self.visits,
            states: &self.driver.states,
            began_in_time: Cell::new(false),
        };
        let mut rewriter = Rewriter { op, host: &attempt, has_begun: false, replacement: None };
        let outcome = (pattern.run)(op, &mut rewriter);
        let Rewriter { has_begun, replacement, .. } = rewriter;

        let has_changed = !self.journal.is_empty();
        let fault = match outcome {
            Err(_) if !has_changed && !has_begun => return Ok(outcome),
            Err(_) => "declined after it had begun to rewrite",
            Ok(()) if !has_changed => "succeeded without changing anything",
            Ok(()) if !attempt.began_in_time.get() => "changed the IR before `Rewriter::begin`",
            Ok(()) => return self.finish(pattern.name(), op, replacement).map(Ok),
        };
        Err(op.error(format!("pattern `{}` {fault}", pattern.name())))
    }

    /// A rewrite of the driver's own.
    pub fn rewrite_builtin(
        &mut self,
        name: &'static str,
        op: Op<'m>,
        change: impl FnOnce(),
    ) -> Result<()> {
        self.observer.before_rewrite(name, op);
        change();
        self.rewrites += 1;
        self.follow_changes();
        self.report(name, op)
    }

    fn finish(&mut self, name: &'static str, op: Op<'m>, replacement: Option<Id>) -> Result<()> {
        self.journal.drain_into(&mut self.changes);
        if let Some(replacement) = replacement {
            self.forward_attributes(op, replacement);
        }
        self.follow_changes();
        self.enqueue(op);
        self.rewrites += 1;
        if self.recent.len() == CYCLE_LENGTH {
            self.recent.pop_front();
        }
        self.recent.push_back(name);
        self.report(name, op)?;
        if self.is_exhausted() { Err(self.cycle_error(op)) } else { Ok(()) }
    }

    fn is_exhausted(&mut self) -> bool {
        let measure = || {
            let size: usize = self.root.descendants().iter().map(|op| 1 + op.operand_count()).sum();
            self.rewrites + REWRITES_PER_OP * size
        };
        self.rewrites > FREE_REWRITES && self.rewrites > *self.allowance.get_or_insert_with(measure)
    }

    fn report(&mut self, name: &'static str, op: Op<'m>) -> Result<()> {
        *self.applied.entry(name).or_default() += 1;
        self.observer.after_rewrite(name, op.module())
    }

    pub fn cycle_error(&self, at: Op<'m>) -> Diagnostic {
        let mut names: Vec<_> = self.recent.iter().map(|name| format!("`{name}`")).collect();
        names.sort();
        names.dedup();
        at.error(format!(
            "rewriting does not converge: after {} rewrites these patterns still apply: {}",
            self.rewrites,
            names.join(", ")
        ))
    }

    /// Gives the discardable attributes of `op` to the new op that does its job.
    fn forward_attributes(&self, op: Op<'m>, replacement: Id) {
        let attributes = op.discardable_attributes();
        if attributes.is_empty() {
            return;
        }
        let created = |id: Id| {
            self.changes.iter().find_map(|&change| match change {
                Change::Created(new) if new.id() == id && !new.is_erased() => Some(new),
                _ => None,
            })
        };
        let Some(mut replacement) = created(replacement) else { return };
        // A cast only restores the type, and will soon be folded.
        if replacement.is(Opcode::TensorCast) && !op.is(Opcode::TensorCast) {
            replacement = replacement
                .operand(0)
                .defining_op()
                .and_then(|op| created(op.id()))
                .unwrap_or(replacement);
        }
        for (name, attribute) in attributes {
            if replacement.attribute(name).is_none() {
                replacement.set_attribute(name, attribute);
            }
        }
    }

    /// Erases what has become dead, and queues the ops that may now match.
    fn follow_changes(&mut self) {
        let mut next = 0;
        loop {
            if next == self.changes.len() {
                self.journal.drain_into(&mut self.changes);
            }
            let Some(&change) = self.changes.get(next) else { return self.changes.clear() };
            next += 1;
            match change {
                Change::Created(op) if is_dead(op) => op.erase(),
                Change::Created(op) | Change::Moved(op) => {
                    self.visit(op).is_settled = false;
                    self.enqueue(op);
                }
                Change::Edited(op) => self.enqueue_with_users(op),
                Change::Released(value) => self.release(value),
                Change::Erased(_) => {}
            }
        }
    }

    fn release(&mut self, value: Value<'m>) {
        // Ops outside the root, or in blocks that are not safe to rewrite, have no visit.
        let definition = value.defining_op().filter(|op| self.visits.contains_key(&op.id()));
        match (definition, value.only_use()) {
            (Some(op), None) if is_dead(op) => op.erase(),
            (_, Some(only)) => self.enqueue(only.op),
            _ => {}
        }
    }

    fn enqueue_with_users(&mut self, op: Op<'m>) {
        if self.enqueue_if_visited(op) {
            let uses = op.results().into_iter().flat_map(|result| result.some_uses(NEARBY_USERS));
            uses.for_each(|each| self.enqueue(each.op));
        }
    }

    fn enqueue(&mut self, op: Op<'m>) {
        self.enqueue_if_visited(op);
    }

    /// The walk will come by the other ops anyway.
    fn enqueue_if_visited(&mut self, op: Op<'m>) -> bool {
        let visit = self.visits.get_mut(&op.id());
        let Some(visit) = visit.filter(|visit| !visit.is_queued && !visit.is_open) else {
            return false;
        };
        visit.is_queued = true;
        self.worklist.push_back(op);
        true
    }
}
