//! `kerf check`.

use std::ffi::OsString;
use std::path::PathBuf;

use kerf_interp::{Baseline, CheckOptions, Memory, element_kind};
use kerf_ir::{Context, Diagnostic, Module};
use kerf_runtime::{Tensor, load_input};

use crate::check::flags::SearchFlags;
use crate::check::replay::Evidence;
use crate::tool::{self, Failure, Status};

/// Test that the functions of one file give the results of another's
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The program whose results count as right
    before: PathBuf,
    /// The program that must give them too
    after: PathBuf,
    /// Check only this function
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Use this file or literal in place of generated inputs, once per argument
    #[arg(long = "input", value_name = "X", allow_hyphen_values = true)]
    inputs: Vec<OsString>,
    /// Count a leak, or a write to an argument that was a tensor, as a difference
    #[arg(long)]
    strict_memory: bool,
    /// Accept ops, types and attributes of unknown dialects
    #[arg(long)]
    allow_unregistered_dialect: bool,
    #[command(flatten)]
    search: SearchFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    // One context would rename the second file's resources.
    let read = |path: &PathBuf| {
        let context = Context::new();
        context.allow_unregistered_dialects(arguments.allow_unregistered_dialect);
        Module::read(&context, path)
    };
    let (before, after) = (read(&arguments.before)?, read(&arguments.after)?);
    let mut options = arguments.search.options();
    options.entry = arguments.entry.as_ref().map(|name| name.trim_start_matches('@').to_owned());
    let memory = if arguments.strict_memory { Memory::Strict } else { Memory::Lenient };
    let report = record(before, &mut options, &arguments.inputs)?.check(&after, memory);

    report.unchecked.iter().for_each(tool::report);
    if let Some(difference) = &report.difference {
        let found = &difference.diagnostic;
        let message = format!("@{} differs: {}", difference.function, found.message());
        // A place in the second file can only be quoted from its own context.
        let quoted = after.context().with_source_lines(found.clone().with_message(message));
        let (files, rules) = ([&*arguments.before, &arguments.after], (options.limits, memory));
        let explained = Evidence::default().explain(quoted, files, difference, rules)?;
        return Err(Failure::new(Status::Differs, explained));
    }
    if report.passed() {
        return tool::print(format_args!("no difference in {report}\n"));
    }
    let message = match (report.unchecked.len(), report.functions) {
        (0, _) => "there is no function to check".to_owned(),
        (unchecked, 0) => format!("{unchecked} not checked, and none passed"),
        (unchecked, _) => format!("{unchecked} not checked; no difference in {report}"),
    };
    Err(Failure::new(Status::Undecided, Diagnostic::error(message)))
}

/// Inputs are for the named function, or the only one, or `main`.
fn record(
    module: Module,
    options: &mut CheckOptions,
    inputs: &[OsString],
) -> Result<Baseline, Failure> {
    if inputs.is_empty() {
        return Ok(Baseline::record(module, options)?);
    }
    let mut functions = module.functions();
    functions.retain(|function| function.region(0).entry().is_some());
    let only = if let [only] = functions[..] { only.symbol_name() } else { None };
    let name = options.entry.get_or_insert_with(|| only.unwrap_or("main").to_owned());
    let function = functions.iter().find(|function| function.symbol_name() == Some(name));
    let missing =
        || Failure::error(format!("there is no function @{name}; choose one with --entry"));
    let arguments = function.ok_or_else(missing)?.body().arguments();
    let load = |(number, input): (usize, &OsString)| {
        load_input(input, arguments.get(number).and_then(|argument| element_kind(argument.ty())))
    };
    let tensors: Vec<Tensor> = inputs.iter().enumerate().map(load).collect::<Result<_, _>>()?;
    drop(arguments);
    let views: Vec<_> = tensors.iter().map(|tensor| &**tensor).collect();
    Ok(Baseline::record_input(module, options, &views)?)
}
