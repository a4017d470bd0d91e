//! What a check found.

use std::fmt;

use kerf_ir::{Diagnostic, counted};
use kerf_runtime::Tensor;

use super::FunctionId;
use super::case::Trial;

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
    /// Those of them that could not be run or had too little evidence, and passed because they are unchanged.
    pub unchanged: usize,
    /// Those of them that are in the LLVM dialect now, and so no longer say what their inputs are.
    pub lowered: usize,
}

/// What a check found for one function.
#[derive(Debug)]
#[non_exhaustive]
pub enum Verdict {
    /// It passed. The report is for this function alone.
    Same(Box<Report>),
    /// It does not refine its baseline.
    Differs(Box<Difference>),
    /// There are no grounds for a pass, for the reason in the warning.
    NotChecked(Diagnostic),
    /// Its baseline runs, and it doesn't. A later version may still be compared with the baseline.
    NotRunnable(Diagnostic),
}

impl FromIterator<Verdict> for Report {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut all = Self::default();
        for verdict in verdicts {
            match verdict {
                Verdict::Same(one) => {
                    all.functions += one.functions;
                    all.inputs += one.inputs;
                    all.elements += one.elements;
                    all.unreached += one.unreached;
                    all.unchanged += one.unchanged;
                    all.lowered += one.lowered;
                }
                Verdict::Differs(difference) => _ = all.difference.get_or_insert(*difference),
                Verdict::NotChecked(why) | Verdict::NotRunnable(why) => all.unchecked.push(why),
            }
        }
        all
    }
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
        if self.unchanged > 0 {
            write!(f, ", {} passed as unchanged", counted(self.unchanged, "function"))?;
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
    /// Whether one call on that input shows it, with no aliased arguments and no earlier state.
    pub needs_only_inputs: bool,
    /// The first differing element, or the new error.
    pub diagnostic: Diagnostic,
    pub(super) id: FunctionId,
    pub(super) trial: Trial,
    pub(super) vscale: i64,
}

impl fmt::Debug for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "@{} on {:?}: {}", self.function, self.inputs, self.diagnostic)
    }
}
