//! Code that runs around each pass of a pipeline.

use std::fmt;
use std::time::Duration;

use kerf_ir::{Diagnostic, Module, Op, Result};

use super::Step;
use crate::{Observer, Statistics};

/// What one pass cost and counted.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassReport {
    /// The wall time of the pass and of verifying its result.
    pub time: Duration,
    /// Its counters. Upstream's passes have none.
    pub statistics: Statistics,
}

/// Watches a [`Pipeline`](super::Pipeline) and, as an [`Observer`], the patterns in its passes.
///
/// An error, of a type that the pipeline's caller chooses, stops the pipeline.
pub trait Hook<E = Diagnostic>: Observer {
    /// `step` is about to run.
    fn before_pass(&mut self, _step: &Step, _module: &Module) -> Result<(), E> {
        Ok(())
    }

    /// `step` has succeeded, and its result is verified.
    fn after_pass(
        &mut self,
        _step: &Step,
        _module: &Module,
        _report: &PassReport,
    ) -> Result<(), E> {
        Ok(())
    }

    /// `step` has failed, and may have left `module` invalid.
    fn after_failure(&mut self, _step: &Step, _module: &Module) {}
}

/// Passes what the patterns do on to every hook.
pub(super) struct Broadcast<'a, 'h, E>(pub(super) &'a mut [&'h mut dyn Hook<E>]);

impl<E> Observer for Broadcast<'_, '_, E> {
    fn before_rewrite(&mut self, pattern: &str, op: Op<'_>) {
        self.0.iter_mut().for_each(|hook| hook.before_rewrite(pattern, op));
    }

    fn after_rewrite(&mut self, pattern: &str, module: &Module) -> Result<()> {
        self.0.iter_mut().try_for_each(|hook| hook.after_rewrite(pattern, module))
    }

    fn wants_declines(&self) -> bool {
        self.0.iter().any(|hook| hook.wants_declines())
    }

    fn declined(&mut self, pattern: &str, op: Op<'_>, reason: &dyn fmt::Display) {
        self.0.iter_mut().for_each(|hook| hook.declined(pattern, op, reason));
    }
}
