//! The files that a context has read, apart from the context.

use std::collections::HashMap;

use crate::{Context, Diagnostic, Source};

/// Quotes source lines on any thread, and after the context is gone.
#[derive(Clone)]
pub struct Sources(HashMap<String, Source>);

impl Sources {
    /// The files that `context` has read so far.
    pub fn of(context: &Context) -> Self {
        Self(context.sources().clone())
    }

    /// Gives a diagnostic and its notes the lines that they point at.
    pub fn quote(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.quote(&self.0);
        diagnostic
    }
}
