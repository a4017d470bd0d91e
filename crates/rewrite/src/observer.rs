//! Watching patterns at work.

use std::fmt;

use kerf_ir::{Module, Op, Result};

/// What a pattern driver reports to. Every method does nothing unless overridden.
pub trait Observer {
    /// `pattern` has matched `op` and is about to make its first change; the IR is still intact.
    fn before_rewrite(&mut self, _pattern: &str, _op: Op<'_>) {}

    /// The rewrite that [`Self::before_rewrite`] announced is complete, and `module` is valid
    /// again. An error stops the pass.
    fn after_rewrite(&mut self, _pattern: &str, _module: &Module) -> Result<()> {
        Ok(())
    }

    /// Whether it wants to hear anything at all. If not, a pass may use several threads.
    fn is_watching(&self) -> bool {
        true
    }

    /// Whether the driver should spend time on [`Self::declined`].
    fn wants_declines(&self) -> bool {
        false
    }

    /// `pattern` leaves `op` as it is. The driver reports this once it has reached its fixed point,
    /// for each op that remains and each pattern that looks at such ops.
    fn declined(&mut self, _pattern: &str, _op: Op<'_>, _reason: &dyn fmt::Display) {}
}

/// Nobody is watching.
impl Observer for () {
    fn is_watching(&self) -> bool {
        false
    }
}
