//! Meanings that a user gives to ops of their own.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use kerf_ir::Op;
use kerf_runtime::Tensor;

type Error = Box<dyn std::error::Error>;
pub(crate) type Meaning = dyn Fn(Op<'_>, &[Tensor]) -> Result<Vec<Tensor>, Error> + Send + Sync;

/// What ops mean that the interpreter does not know.
#[derive(Clone, Default)]
pub struct Meanings(BTreeMap<String, Arc<Meaning>>);

impl Meanings {
    /// Makes the ops called `name` pure functions from their operands to their results.
    ///
    /// `meaning` gets the op, for its attributes, and one tensor per operand; a scalar has rank 0. It
    /// gives one tensor per result. An error says that the operands are not valid.
    pub fn define(
        &mut self,
        name: &str,
        meaning: impl Fn(Op<'_>, &[Tensor]) -> Result<Vec<Tensor>, Error> + Send + Sync + 'static,
    ) {
        self.0.insert(name.to_owned(), Arc::new(meaning));
    }

    pub(crate) fn get(&self, name: &str) -> Option<Arc<Meaning>> {
        self.0.get(name).cloned()
    }
}

impl fmt::Debug for Meanings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
