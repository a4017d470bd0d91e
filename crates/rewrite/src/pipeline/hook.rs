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

/// Watches a [`Pipeline`](super::Pipeline) at work.
///
/// An error, of a type that the pipeline's caller chooses, stops the pipeline.
pub trait Hook<E = Diagnostic> {
    /// Whom to tell about the patterns in each pass, if anybody.
    fn observer(&mut self) -> Option<&mut dyn Observer> {
        None
    }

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

    /// Every pass has succeeded.
    fn after_pipeline(&mut self, _module: &Module) -> Result<(), E> {
        Ok(())
    }
}

/// Passes what the patterns do on to every observer.
pub(super) struct Broadcast<'a>(pub(super) Vec<&'a mut dyn Observer>);

impl Observer for Broadcast<'_> {
    fn before_rewrite(&mut self, pattern: &str, op: Op<'_>) {
        self.0.iter_mut().for_each(|observer| observer.before_rewrite(pattern, op));
    }

    fn after_rewrite(&mut self, pattern: &str, module: &Module) -> Result<()> {
        self.0.iter_mut().try_for_each(|observer| observer.after_rewrite(pattern, module))
    }

    fn wants_declines(&self) -> bool {
        self.0.iter().any(|observer| observer.wants_declines())
    }

    fn declined(&mut self, pattern: &str, op: Op<'_>, reason: &dyn fmt::Display) {
        self.0.iter_mut().for_each(|observer| observer.declined(pattern, op, reason));
    }
}
