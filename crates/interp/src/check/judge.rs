//! The verdict on one function: every trial must agree, and together they must be evidence.

use kerf_ir::Op;

use super::coverage::Coverage;
use super::differential::{DifferentialTest, Stop};
use super::explore::Exploration;
use super::findings::Findings;
use super::implementation::Implementation;
use super::search::Search;
use super::symbols::{Symbols, are_identical};
use super::version::Version;
use super::{Baseline, Memory, Report, Subject};
use crate::convention::Convention;
use crate::fault::{Cause, Fault};

impl Baseline {
    pub(super) fn judge<'a, 'm>(
        &'a self,
        subject: &'a Subject,
        before: &'a Version<'a, 'm>,
        after: Implementation<'a, 'm>,
        memory: Memory,
    ) -> Result<Report, Stop> {
        let mut search = Search::new(before, &self.options);
        let test = DifferentialTest::new(&subject.id, before, after, memory, self.options.limits);
        if let Some(findings) =
            subject.findings.get().filter(|_| before.function.program.vscale == 1)
        {
            search.resume(findings);
            return self.conclude(subject, findings, search, test);
        }
        let findings = search.run(self.options.inputs);
        let outcome = self.conclude(subject, &findings, search, test);
        if self.options.inputs.is_some() && before.function.program.vscale == 1 {
            self.cache(subject, findings);
        }
        outcome
    }

    fn conclude<'a, 'm>(
        &self,
        subject: &Subject,
        findings: &Findings,
        mut search: Search<'a, 'm>,
        mut test: DifferentialTest<'a, 'm>,
    ) -> Result<Report, Stop> {
        let is_thorough = self.options.inputs.is_none() && !subject.is_given;
        let can_go_on = !search.valid.is_empty();
        let mut exploration = Exploration::new(&mut search, &mut test, findings.evidence.clone());
        exploration.compare_all(findings)?;
        if can_go_on && exploration.inputs > 0 {
            match self.options.inputs {
                Some(inputs) => exploration.try_scenarios(inputs)?,
                None => exploration.run()?,
            }
        }
        let Exploration { evidence, coverage, inputs, .. } = exploration;
        if let Some(stop) = findings.gap.clone().map(Stop::NotChecked).or(test.gap.take()) {
            return Err(stop);
        }
        let (mut lack, mut unreached) = (evidence.lack(), findings.unreached);
        if is_thorough {
            lack = lack
                .or_else(|| untaken(&search.coverage, ""))
                .or_else(|| untaken(&coverage, "afterwards, "));
            unreached = search.coverage.unreached() + coverage.unreached();
        }
        let is_unchanged = || {
            test.after.version().is_some_and(|it| {
                is_same_code(
                    [test.before.symbols, it.symbols],
                    [test.before.function.op, it.function.op],
                )
            })
        };
        let unchanged = match lack {
            Some(lack) if !is_unchanged() => return Err(Stop::NotChecked(lack)),
            _ => usize::from(lack.is_some()),
        };
        let is_lowered =
            test.after.version().is_some_and(|it| it.function.convention != Convention::Direct);
        let (elements, lowered) = (test.elements, usize::from(is_lowered));
        Ok(Report {
            functions: 1,
            inputs,
            elements,
            unreached,
            unchanged,
            lowered,
            ..Report::default()
        })
    }
}

/// A way that no input took, although it depends on the input whether one does.
fn untaken(coverage: &Coverage<'_>, when: &str) -> Option<Fault> {
    let op = coverage.open_branches().next()?.op;
    let goal = match op.name() {
        "arith.select" => "chooses each operand",
        _ if op.region_count() == 1 => "runs the body",
        _ => "enters each block",
    };
    let reason = format!("{when}no valid input was found that {goal} of `{}`", op.name());
    Some(Fault::new(Cause::Unsettled, reason).at(op))
}

/// Whether two functions are the same, and so is all that they call and use.
pub(super) fn is_same_code<'m>(symbols: [&Symbols<'m>; 2], functions: [Op<'m>; 2]) -> bool {
    let [old, new] = [0, 1].map(|side| symbols[side].closure(functions[side]));
    old.len() == new.len() && old.into_iter().zip(new).all(|(old, new)| are_identical(old, new))
}
