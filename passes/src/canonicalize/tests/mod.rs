mod catalogue;
mod programs;

use std::collections::BTreeSet;

use kerf_interp::{Baseline, CheckOptions, Memory, Report};
use kerf_ir::{Context, Module, Op, Result};
use kerf_rewrite::{Applied, Observer};

use super::Canonicalizer;

fn parse(text: &str) -> Module {
    Module::parse(&Context::new(), "test.mlir", text).unwrap_or_else(|error| panic!("{error}"))
}

/// Verifies after each rewrite, and notes which guards held at the end.
#[derive(Default)]
struct Watch {
    declines: BTreeSet<(String, String)>,
}

impl Observer for Watch {
    fn after_rewrite(&mut self, pattern: &str, module: &Module) -> Result<()> {
        module.verify().map_err(|error| kerf_ir::Diagnostic::error(format!("{pattern}: {error}")))
    }

    fn wants_declines(&self) -> bool {
        true
    }

    fn declined(&mut self, pattern: &str, _: Op<'_>, reason: &dyn std::fmt::Display) {
        self.declines.insert((pattern.to_owned(), reason.to_string()));
    }
}

struct Run {
    after: Module,
    applied: Applied,
    report: Report,
}

/// Canonicalizes `text`, and checks that the result means the same and is a fixed point.
fn run(canonicalizer: &Canonicalizer, text: &str, observer: &mut dyn Observer) -> Run {
    let after = parse(text);
    let mut options = CheckOptions::default();
    options.inputs = Some(8);
    let baseline = Baseline::record(after.clone(), &options).unwrap();
    let applied = canonicalizer.driver().run_observed(after.op(), observer);
    let applied = applied.unwrap_or_else(|error| panic!("{error}\n{text}"));
    after.verify().unwrap();
    let report = baseline.check(&after, Memory::Strict);
    assert!(report.difference.is_none(), "{report}\n{text}\n{after}");
    let again = parse(&after.to_string());
    assert_eq!(canonicalizer.driver().run(again.op()).unwrap(), Applied::new(), "{text}\n{after}");
    Run { after, applied, report }
}
