//! Proves each application of a pattern while a pass runs, and tests those that it can't prove.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use kerf_interp::{Baseline, CheckOptions, Difference, FunctionId, Verdict};
use kerf_ir::{Diagnostic, Module, Op, Result, Severity, counted};
use kerf_rewrite::Observer;

use super::{ProveOptions, Scope, Session};
use crate::check::Culprit;

/// Each rewrite copies and compares the module, so a larger one is only proved pass by pass.
const MAX_OPS: usize = 5000;
/// The inputs on which one rewrite is tested. The whole pass gets the usual number afterwards.
const TRIALS: usize = 8;

/// How the applications of a pattern were checked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// Those that were proved.
    pub proved: usize,
    /// Those that were not, and showed no difference in a test.
    pub tested: usize,
    /// Those that could not be tested either.
    pub unchecked: usize,
}

impl Tally {
    /// Counts those of `other` too.
    pub fn add(&mut self, other: Self) {
        self.proved += other.proved;
        self.tested += other.tested;
        self.unchecked += other.unchecked;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts =
            [(self.proved, "proved"), (self.tested, "tested"), (self.unchecked, "not checked")];
        let parts: Vec<_> = parts
            .iter()
            .filter(|it| it.0 > 0)
            .map(|(count, how)| format!("{count} {how}"))
            .collect();
        f.write_str(&parts.join(", "))
    }
}

/// Watches one pass.
pub(crate) struct Rewrites {
    pub session: Session,
    /// The module as it was after the last rewrite. `None` if rewrites are not followed.
    last: Option<Module>,
    /// A note at the op that the running pattern has matched.
    place: Option<Diagnostic>,
    count: usize,
    /// The functions for which some change is not proved.
    open: HashSet<FunctionId>,
    pub tallies: BTreeMap<String, Tally>,
    pub findings: Vec<Diagnostic>,
    pub fault: Option<(Difference, Culprit)>,
}

impl Rewrites {
    pub fn new(options: ProveOptions, module: &Module) -> Self {
        let last = (module.op().descendants().len() <= MAX_OPS).then(|| module.clone());
        let (open, tallies, findings) = Default::default();
        Self {
            session: Session::new(options),
            last,
            place: None,
            count: 0,
            open,
            tallies,
            findings,
            fault: None,
        }
    }

    /// The functions that are proved from the start of the pass to `module`, one change after the other.
    pub fn chained(&mut self, module: &Module) -> Result<Vec<FunctionId>> {
        let Some(last) = self.last.take().filter(|_| self.count > 0) else { return Ok(Vec::new()) };
        let mut proved = self.session.prove(&last, module, Scope::All)?.proved;
        proved.retain(|id| !self.open.contains(id));
        Ok(proved)
    }

    /// A remark that says how the rewrites of `pass` were checked.
    pub fn summary(&self, pass: &str) -> Option<Diagnostic> {
        let lines: String =
            self.tallies.iter().map(|(pattern, tally)| format!("\n  {pattern}: {tally}")).collect();
        let text = match lines.is_empty() {
            _ if self.count == 0 => return None,
            true => format!(
                "the rewrites of `{pass}` are not checked one by one in a module of more than {MAX_OPS} ops"
            ),
            false => format!("`{pass}` made {}{lines}", counted(self.count, "rewrite")),
        };
        Some(Diagnostic::new(Severity::Remark, text))
    }

    fn check(&mut self, pattern: &str, before: Module, after: &Module) -> Result<()> {
        let (proofs, place) =
            (self.session.prove(&before, after, Scope::Changed)?, self.place.take());
        let place = place.expect("a rewrite is announced");
        let (mut difference, mut is_tested) = (proofs.counterexample, true);
        if difference.is_none() && !proofs.open.is_empty() {
            let ProveOptions { check, memory, .. } = &self.session.options;
            let mut options: CheckOptions = check.clone();
            options.inputs = options.inputs.or(Some(TRIALS));
            let is_open = |id: &FunctionId| proofs.open.iter().any(|it| it.0 == *id);
            for (_, verdict) in
                Baseline::record(before.clone(), &options)?.check_each(after, *memory, is_open)
            {
                match verdict {
                    Verdict::Differs(found) => difference = Some(*found),
                    verdict => is_tested &= matches!(verdict, Verdict::Same(_)),
                }
            }
        }
        if let Some(difference) = difference {
            self.fault = Some((
                difference,
                Culprit::new(pattern, self.count, &place, before, after.clone()),
            ));
            return Ok(());
        }
        let tally = self.tallies.entry(pattern.to_owned()).or_default();
        *match proofs.open.is_empty() {
            true => &mut tally.proved,
            false if is_tested => &mut tally.tested,
            false => &mut tally.unchecked,
        } += 1;
        for (id, why) in proofs.open {
            let how = if is_tested { "tested" } else { "not checked" };
            self.findings.push(
                place
                    .clone()
                    .with_message(format!("`{pattern}` is {how} here, since {}", why.message())),
            );
            self.open.insert(id);
        }
        self.last = Some(after.clone());
        Ok(())
    }
}

impl Observer for Rewrites {
    fn before_rewrite(&mut self, _: &str, op: Op<'_>) {
        self.count += 1;
        let Some(last) = self.last.take() else { return };
        self.place = Some(op.diagnostic(Severity::Remark, ""));
        // A pass may also edit the module between its patterns, and then no pattern is to blame.
        match self.session.prove(&last, op.module(), Scope::Changed) {
            Ok(proofs) if proofs.counterexample.is_none() => {
                self.last = Some(if proofs.proved.is_empty() && proofs.open.is_empty() {
                    last
                } else {
                    op.module().clone()
                });
                self.open.extend(proofs.open.into_iter().map(|(id, _)| id));
            }
            _ => {}
        }
    }

    fn after_rewrite(&mut self, pattern: &str, module: &Module) -> Result<()> {
        let blame = || Diagnostic::error(format!("the pattern `{pattern}` left the IR invalid"));
        let Some(before) = self.last.take() else { return Ok(()) };
        module.verify().map_err(|error| error.with_note(blame()))?;
        self.check(pattern, before, module)
    }
}
