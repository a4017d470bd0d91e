//! What a check found.

use std::fmt;

use kerf_ir::{Diagnostic, counted};
use kerf_runtime::Tensor;

use super::Trial;

/// The outcome of a check. It prints as what stands behind a pass.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// The first difference. The check stops there.
    pub difference: Option<Difference>,
    /// A warning for each function that could not be checked, with the reason.
    pub unchecked: Vec<Diagnostic>,
    /// The functions that passed.
    pub functions: usize,
    /// The inputs that those were run on.
    pub inputs: usize,
    /// The elements of their results that were compared.
    pub elements: usize,
    /// Their branches and loop bodies that no input entered.
    pub unreached: usize,
}

impl Report {
    /// Whether there was something to check, all of it was checked, and nothing differed.
    pub fn passed(&self) -> bool {
        self.difference.is_none() && self.unchecked.is_empty() && self.functions > 0
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (functions, inputs) =
            (counted(self.functions, "function"), counted(self.inputs, "input"));
        write!(f, "{functions} on {inputs} ({} compared", counted(self.elements, "element"))?;
        if self.unreached > 0 {
            write!(f, ", {} never reached", counted(self.unreached, "block"))?;
        }
        write!(f, ")")
    }
}

/// An input on which a function does not refine its baseline.
#[non_exhaustive]
pub struct Difference {
    /// The function's name.
    pub function: String,
    /// The smallest input found, one tensor per argument.
    pub inputs: Vec<Tensor>,
    /// The first differing element, or the new error.
    pub diagnostic: Diagnostic,
    /// The function's number in the baseline.
    pub(super) number: usize,
    pub(super) trial: Trial,
}

impl fmt::Debug for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{} on {:?}: {}", self.function, self.inputs, self.diagnostic)
    }
}
