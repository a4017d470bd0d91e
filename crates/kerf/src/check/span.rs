//! Compares functions across the passes that lie between two versions that can be run.

use std::collections::{HashMap, HashSet};
use std::fmt;

use kerf_interp::{Baseline, FunctionId, Memory, Report, Verdict};
use kerf_ir::{Diagnostic, Module};
use kerf_rewrite::Step;

use super::{Miscompile, blame};

/// A version of the module, and the passes that have run since.
pub(super) struct Span {
    baseline: Baseline,
    passes: Passes,
    memory: Memory,
    /// The functions that could be run then and have not been since, with the first reason.
    pub waiting: Vec<(FunctionId, Diagnostic)>,
    /// The functions that are in the LLVM dialect now. Only this version says what inputs they take.
    pub lowered: Vec<FunctionId>,
}

/// What came of comparing a span's baseline with one more version.
pub(super) struct Comparison {
    /// Of the functions that passed.
    pub report: Report,
    pub unchecked: Vec<(FunctionId, Diagnostic)>,
}

/// The names of passes in a row, which print as the subject of a sentence.
#[derive(Clone, Debug, Default)]
pub(super) struct Passes(pub Vec<String>);

impl Span {
    pub fn new(baseline: Baseline) -> Self {
        let (passes, waiting, lowered) = Default::default();
        Self { baseline, passes, memory: Memory::Strict, waiting, lowered }
    }

    /// The functions that later versions are still to be compared with.
    pub fn followed(&self) -> HashSet<FunctionId> {
        self.waiting.iter().map(|(id, _)| id).chain(&self.lowered).cloned().collect()
    }

    pub fn passes(&self) -> &Passes {
        &self.passes
    }

    /// Takes in one more pass, and compares the wanted functions with what it made of them.
    pub fn extend(
        &mut self,
        step: &Step,
        after: &Module,
        is_wanted: impl Fn(&FunctionId) -> bool,
    ) -> Result<Comparison, Box<Miscompile>> {
        let is_first = self.passes.0.is_empty();
        self.passes.0.push(step.name().to_owned());
        if step.is_upstream() {
            self.memory = Memory::Lenient;
        }
        let mut reasons: HashMap<_, _> = self.waiting.drain(..).collect();
        self.lowered.clear();
        let (mut passed, mut unchecked) = (Vec::new(), Vec::new());
        for (id, verdict) in self.baseline.check_each(after, self.memory, is_wanted) {
            match verdict {
                Verdict::Differs(difference) => {
                    let (baseline, memory) = (&self.baseline, self.memory);
                    let is_wrong = |module: &Module| baseline.shows(&difference, module, memory);
                    let before = baseline.module().clone();
                    let culprit = is_first.then(|| blame::find(step, &before, is_wrong)).flatten();
                    let earlier_passes = self.passes.0[..self.passes.0.len() - 1].to_vec();
                    return Err(Box::new(Miscompile {
                        pass: step.name().to_owned(),
                        earlier_passes,
                        difference: *difference,
                        culprit,
                        before,
                        after: after.clone(),
                        memory,
                    }));
                }
                Verdict::NotRunnable(reason) => {
                    let reason = reasons.remove(&id).unwrap_or(reason);
                    self.waiting.push((id, reason));
                }
                Verdict::NotChecked(reason) => unchecked.push((id, reason)),
                verdict => {
                    self.lowered.extend(
                        matches!(&verdict, Verdict::Same(it) if it.lowered > 0).then_some(id),
                    );
                    passed.push(verdict);
                }
            }
        }
        Ok(Comparison { report: passed.into_iter().collect(), unchecked })
    }
}

impl fmt::Display for Passes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0[..] {
            [only] => write!(f, "`{only}`"),
            all => write!(f, "the sequence `{}`", all.join("`, `")),
        }
    }
}
