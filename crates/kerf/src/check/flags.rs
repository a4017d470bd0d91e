//! The flags of the interpreter and the checker, which several commands share.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use kerf_interp::{CheckOptions, Limits, element_type};
use kerf_ir::Module;
use kerf_rewrite::{Hook, Observer, PassReport, Step};
use kerf_runtime::Tensor;

use super::replay::{Evidence, Rules};
use super::{CheckError, CheckSemantics};
use crate::prove::ProveOptions;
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
    pub fn are_given(&self) -> bool {
        self.max_steps.or(self.max_memory).is_some() || self.max_depth.is_some()
    }

    pub fn or(&self, defaults: Limits) -> Limits {
        Limits {
            steps: self.max_steps.unwrap_or(defaults.steps),
            depth: self.max_depth.unwrap_or(defaults.depth),
            memory: self.max_memory.unwrap_or(defaults.memory),
        }
    }
}

/// A number, perhaps followed by K, M, G or T for a power of 1024.
pub(crate) fn amount(text: &str) -> Result<u64, &'static str> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let units = ["", "K", "M", "G", "T"];
    let power = units.iter().position(|unit| unit.eq_ignore_ascii_case(&text[digits.len()..]));
    let amount = power.and_then(|power| digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power)));
    amount.ok_or("expected a number such as 1000, 64M or 8G")
}

#[derive(Args)]
pub(crate) struct SearchFlags {
    /// Check only this function
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Use this file or literal in place of generated inputs, once per argument
    #[arg(long = "input", value_name = "X", allow_hyphen_values = true)]
    given: Vec<OsString>,
    /// The seed of the generated inputs
    #[arg(long, value_name = "N", default_value_t = CheckOptions::default().seed)]
    seed: u64,
    /// How many inputs to try on each function [default: as many as a budget of steps allows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    trials: Option<u32>,
    #[command(flatten)]
    limits: LimitFlags,
}

impl SearchFlags {
    pub fn options(&self) -> CheckOptions {
        let mut options = CheckOptions::default();
        (options.seed, options.inputs) = (self.seed, self.trials.map(|trials| trials as usize));
        options.limits = self.limits.or(options.limits);
        options.entry = self.entry.as_ref().map(|name| name.trim_start_matches('@').to_owned());
        options
    }

    /// Inputs are for the named function, or the only one, or `main`, which becomes the entry.
    pub fn load_inputs(
        &self,
        module: &Module,
        options: &mut CheckOptions,
    ) -> Result<Vec<Tensor>, Failure> {
        if self.given.is_empty() {
            return Ok(Vec::new());
        }
        let mut functions = module.functions();
        functions.retain(|function| function.region(0).entry().is_some());
        let only = if let [only] = functions[..] { only.symbol_name() } else { None };
        let name = options.entry.get_or_insert_with(|| only.unwrap_or("main").to_owned());
        let function = functions.iter().find(|function| function.symbol_name() == Some(name));
        let missing =
            || Failure::error(format!("there is no function @{name}; choose one with --entry"));
        let arguments = function.ok_or_else(missing)?.body().arguments();
        tool::load_tensors(
            &self.given,
            arguments.iter().map(|argument| element_type(argument.ty())),
        )
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("checker").multiple(true).args(["check_semantics", "prove"]))]
#[command(group = ArgGroup::new("search").multiple(true).requires("checker").args(
    ["entry", "given", "seed", "trials", "max_steps", "max_depth", "max_memory"]
))]
pub(crate) struct SemanticsFlags {
    /// Run the program before and after each pass, and name the pass or pattern that changes it
    #[arg(long)]
    check_semantics: bool,
    /// Prove each pass and each rewrite with a solver, and test those that can't be proved
    #[arg(long)]
    prove: bool,
    /// The steps that the solver may take for one function, such as 1G
    #[arg(long, value_name = "N", value_parser = amount, requires = "prove")]
    max_solver_steps: Option<u64>,
    /// Fail, with status 4, if a function has to be left unchecked
    #[arg(long, requires = "checker")]
    require_checked: bool,
    #[command(flatten)]
    search: SearchFlags,
}

impl SemanticsFlags {
    /// The hook for a pipeline that is about to run on `module`, if it is to be checked.
    pub fn hook(
        &self,
        module: &Module,
        reproducers: Option<&Path>,
    ) -> Result<Option<impl Hook<Failure> + use<>>, Failure> {
        if !self.check_semantics && !self.prove {
            return Ok(None);
        }
        let mut options = self.search.options();
        let inputs = self.search.load_inputs(module, &mut options)?;
        let mut checker = CheckSemantics::new(options).with_input(inputs);
        if self.prove {
            let mut options = ProveOptions::default();
            options.solver_steps = self.max_solver_steps.unwrap_or(options.solver_steps);
            checker = checker.proving(&options);
        }
        Ok(Some(Reporter(
            checker.requiring_all(self.require_checked),
            reproducers.map(Path::to_owned),
        )))
    }
}

/// Prints what the checker finds, pass by pass, and keeps a difference below this folder.
struct Reporter(CheckSemantics, Option<PathBuf>);

impl Hook<Failure> for Reporter {
    fn observer(&mut self) -> Option<&mut dyn Observer> {
        Hook::<CheckError>::observer(&mut self.0)
    }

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
        self.show(outcome)
    }

    fn after_pipeline(&mut self, module: &Module) -> Result<(), Failure> {
        let outcome = self.0.after_pipeline(module);
        self.show(outcome)
    }
}

impl Reporter {
    fn show(&mut self, outcome: Result<(), CheckError>) -> Result<(), Failure> {
        self.0.take_findings().into_iter().for_each(tool::report);
        outcome.map_err(|error| self.failure(error))
    }

    fn failure(&self, error: CheckError) -> Failure {
        let fault = match error {
            CheckError::Differs(fault) => fault,
            CheckError::Failed(diagnostic) => return diagnostic.into(),
            CheckError::Undecided(_) => {
                return Failure { status: Status::Undecided, ..Failure::error(error) };
            }
        };
        let texts = [&fault.before, &fault.after].map(Module::to_string);
        let mut evidence = Evidence::below(self.1.as_deref(), &texts);
        let mut explained = || {
            let (before, after) =
                (evidence.save("before.mlir", &texts[0])?, evidence.save("after.mlir", &texts[1])?);
            let has_unknown_dialects = fault.before.context().allows_unregistered_dialects();
            let rules =
                Rules { options: &self.0.options, memory: fault.memory, has_unknown_dialects };
            evidence.explain(fault.to_diagnostic(), [&before, &after], &fault.difference, rules)
        };
        let diagnostic = explained().unwrap_or_else(|failure: Failure| {
            failure.diagnostic.into_iter().fold(fault.to_diagnostic(), |all, it| all.with_note(it))
        });
        Failure::new(Status::Differs, diagnostic)
    }
}
