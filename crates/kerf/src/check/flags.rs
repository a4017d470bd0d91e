//! The flags of the interpreter and the checker, which several commands share.

use clap::Args;
use kerf_interp::{CheckOptions, Limits};
use kerf_ir::Module;
use kerf_rewrite::{Hook, Observer, PassReport, Step};

use super::replay::Evidence;
use super::{CheckError, CheckSemantics};
use crate::tool::{self, Failure, Status};

#[derive(Args)]
pub(crate) struct LimitFlags {
    /// The most steps that the interpreter takes in one call
    #[arg(long, value_name = "N", value_parser = amount)]
    max_steps: Option<u64>,
    /// The most calls that the interpreter has in progress at once
    #[arg(long, value_name = "N")]
    max_depth: Option<usize>,
    /// The most memory that the interpreter uses, such as 8G
    #[arg(long, value_name = "BYTES", value_parser = amount)]
    max_memory: Option<u64>,
}

impl LimitFlags {
    pub fn or(&self, defaults: Limits) -> Limits {
        Limits {
            steps: self.max_steps.unwrap_or(defaults.steps),
            depth: self.max_depth.unwrap_or(defaults.depth),
            memory: self.max_memory.unwrap_or(defaults.memory),
        }
    }
}

/// A number, perhaps followed by K, M, G or T for a power of 1024.
fn amount(text: &str) -> Result<u64, &'static str> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let units = ["", "K", "M", "G", "T"];
    let power = units.iter().position(|unit| unit.eq_ignore_ascii_case(&text[digits.len()..]));
    let amount = power.and_then(|power| digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power)));
    amount.ok_or("expected a number such as 1000, 64M or 8G")
}

#[derive(Args)]
pub(crate) struct SearchFlags {
    /// The seed of the generated inputs
    #[arg(long, value_name = "N", default_value_t = CheckOptions::default().seed)]
    seed: u64,
    /// How many inputs to try on each function
    #[arg(long, value_name = "N", default_value_t = CheckOptions::default().inputs as u32)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    #[command(flatten)]
    limits: LimitFlags,
}

impl SearchFlags {
    pub fn options(&self) -> CheckOptions {
        let mut options = CheckOptions::default();
        (options.seed, options.inputs) = (self.seed, self.trials as usize);
        options.limits = self.limits.or(options.limits);
        options
    }
}

#[derive(Args)]
pub(crate) struct SemanticsFlags {
    /// Run the program before and after each pass, and name the pass or pattern that changes it
    #[arg(long)]
    check_semantics: bool,
    /// Fail, with status 4, if --check-semantics has to leave a function unchecked
    #[arg(long, requires = "check_semantics")]
    require_checked: bool,
    #[command(flatten)]
    search: SearchFlags,
}

impl SemanticsFlags {
    pub fn hook(&self) -> Option<impl Hook<Failure> + use<>> {
        let checker =
            CheckSemantics::new(self.search.options()).requiring_all(self.require_checked);
        self.check_semantics.then_some(Reporter(checker))
    }
}

/// Prints what the checker finds, pass by pass.
struct Reporter(CheckSemantics);

impl Observer for Reporter {
    fn is_watching(&self) -> bool {
        false
    }
}

impl Hook<Failure> for Reporter {
    fn before_pass(&mut self, step: &Step, module: &Module) -> Result<(), Failure> {
        self.0.before_pass(step, module).map_err(|error| self.failure(error))
    }

    fn after_pass(
        &mut self,
        step: &Step,
        module: &Module,
        report: &PassReport,
    ) -> Result<(), Failure> {
        let outcome = self.0.after_pass(step, module, report);
        self.0.take_findings().into_iter().for_each(tool::report);
        outcome.map_err(|error| self.failure(error))
    }
}

impl Reporter {
    fn failure(&self, error: CheckError) -> Failure {
        let fault = match error {
            CheckError::Differs(fault) => fault,
            CheckError::Failed(diagnostic) => return diagnostic.into(),
            CheckError::Undecided(_) => {
                return Failure { status: Status::Undecided, ..Failure::error(error) };
            }
        };
        let mut evidence = Evidence::default();
        let mut explained = || {
            let before = evidence.save("before.mlir", &fault.before.to_string())?;
            let after = evidence.save("after.mlir", &fault.after.to_string())?;
            let rules = (self.0.options.limits, fault.memory);
            evidence.explain(fault.to_diagnostic(), [&before, &after], &fault.difference, rules)
        };
        let diagnostic = explained().unwrap_or_else(|failure: Failure| {
            failure.diagnostic.into_iter().fold(fault.to_diagnostic(), |all, it| all.with_note(it))
        });
        Failure::new(Status::Differs, diagnostic)
    }
}
