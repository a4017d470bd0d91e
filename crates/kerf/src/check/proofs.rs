//! The part of [`CheckSemantics`] that proves a pass before anything is tested.

use std::collections::HashSet;

use kerf_ir::{Module, Severity, counted};
use kerf_rewrite::Step;

use super::{CheckError, CheckSemantics, FunctionId, Miscompile, memory_rules};
use crate::prove::Scope;

impl CheckSemantics {
    /// The wanted functions for which the pass that has just run is proved.
    pub(super) fn prove(
        &mut self,
        step: &Step,
        before: &Module,
        after: &Module,
        is_wanted: impl Fn(&FunctionId) -> bool,
    ) -> Result<HashSet<FunctionId>, CheckError> {
        let Some(mut rewrites) = self.rewrites.take() else { return Ok(HashSet::new()) };
        let (pass, memory) = (step.name().to_owned(), memory_rules(step));
        let fault = |difference, culprit, before: &Module, after: &Module| {
            let (pass, before, after) = (pass.clone(), before.clone(), after.clone());
            CheckError::Differs(Box::new(Miscompile {
                pass,
                earlier_passes: Vec::new(),
                difference,
                culprit,
                before,
                after,
                memory,
            }))
        };
        self.findings.append(&mut rewrites.findings);
        if let Some((difference, culprit)) = rewrites.fault.take() {
            let (before, after) = (culprit.before.clone(), culprit.after.clone());
            return Err(fault(difference, Some(culprit), &before, &after));
        }
        self.findings.extend(rewrites.summary(&pass));
        for (pattern, more) in &rewrites.tallies {
            self.tallies.entry(pattern.clone()).or_default().add(*more);
        }
        let mut proved: HashSet<_> = rewrites.chained(after)?.into_iter().collect();
        let proofs = rewrites.session.prove(before, after, Scope::Except(&proved))?;
        if let Some(difference) = proofs.counterexample {
            return Err(fault(difference, None, before, after));
        }
        for (_, why) in proofs.open.into_iter().filter(|it| is_wanted(&it.0)) {
            let message = format!("around `{pass}`, {}", why.message());
            self.findings.push(why.with_message(message).with_severity(Severity::Remark));
        }
        proved.extend(proofs.proved);
        proved.retain(&is_wanted);
        if !proved.is_empty() {
            self.has_compared = true;
            self.say(
                Severity::Remark,
                format!("`{pass}` is proved for {}", counted(proved.len(), "function")),
            );
        }
        Ok(proved)
    }
}
