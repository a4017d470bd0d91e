//! `kerf run`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};
use kerf_engine::LoadedBundle;
use kerf_interp::RunOptions;
use kerf_ir::{Diagnostic, Severity, Source};
use kerf_runtime::{Tensor, TensorRef, Tolerance, write_npy_files};

use super::program::{Inputs, Loaded, ProgramFlags, parse, views};
use crate::check::flags::LimitFlags;
use crate::tool::{self, Failure, Status, counted, load_tensors};

/// Run a function, and print, save or check its results
#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    program: ProgramFlags,
    /// Save one result as .npy instead of printing it, once per result
    #[arg(long = "output", value_name = "Y.npy", value_parser = PathBufValueParser::new().try_map(npy_path))]
    outputs: Vec<PathBuf>,
    /// Compare one result with this file or literal, once per result
    #[arg(long = "expect", value_name = "Y", allow_hyphen_values = true)]
    expected: Vec<OsString>,
    /// The absolute difference that --expect allows in floats
    #[arg(long, value_name = "X", default_value_t = 1e-5, value_parser = tolerance)]
    atol: f64,
    /// The difference that --expect allows in floats, relative to the expected value
    #[arg(long, value_name = "X", default_value_t = 1e-4, value_parser = tolerance)]
    rtol: f64,
    /// What runs the function
    #[arg(long, value_enum, default_value_t = Engine::Jit)]
    engine: Engine,
    #[command(flatten)]
    limits: LimitFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Engine {
    /// Compiled code
    Jit,
    /// The reference interpreter
    Interp,
}

fn npy_path(path: PathBuf) -> Result<PathBuf, &'static str> {
    match path.extension().and_then(|extension| extension.to_str()) {
        Some("npz" | "safetensors") => Err("each result is saved as a .npy file"),
        _ if path == Path::new("-") => Err("name a file, a pipe or a device"),
        _ => Ok(path),
    }
}

fn tolerance(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&number| number >= 0.0).ok_or("expected a number from zero up")
}

pub(super) fn run(mut arguments: Arguments) -> Result<(), Failure> {
    // A result that is saved or judged must not rest on an input that was only forgotten.
    arguments.program.needs_whole_list =
        !(arguments.outputs.is_empty() && arguments.expected.is_empty());
    let arguments = &arguments;
    if matches!(arguments.engine, Engine::Jit) && arguments.limits.are_given() {
        return Err(Failure::usage("the limits are the interpreter's; add --engine interp"));
    }
    tool::refuse_overwriting(&[&arguments.program.file], &arguments.outputs)?;
    let flags = &arguments.program;
    if matches!(arguments.engine, Engine::Interp) {
        return interpreted(arguments);
    }
    let (Loaded { program, .. }, inputs) = flags.load()?;
    arguments.call(inputs, |inputs| {
        let outcome = program.bind(inputs)?()?;
        tool::print(outcome.printed).map(|()| (outcome.results, Vec::new()))
    })
}

fn interpreted(arguments: &Arguments) -> Result<(), Failure> {
    let flags = &arguments.program;
    if LoadedBundle::is_library(&flags.file) {
        return Err(Failure::usage("a bundle can't be interpreted"));
    }
    let module = parse(&Source::open(&flags.file)?)?;
    let function = flags.entry_of(&module)?;
    arguments.call(flags.inputs_for(function)?, |inputs| {
        let (mut options, mut printed) = (RunOptions::default(), String::new());
        options.limits = arguments.limits.or(options.limits);
        let name = function.symbol_name().unwrap_or_default();
        let outputs = kerf_interp::run_with(&module, name, inputs, &options, &mut printed);
        tool::print(printed)?;
        let outputs = outputs.map_err(|stopped| stopped.diagnostic)?;
        for (number, &count) in
            outputs.undefined.iter().enumerate().filter(|(_, count)| **count > 0)
        {
            let message = format!(
                "result {number} has {}, shown as zero",
                counted(count, "undefined element")
            );
            tool::report(function.diagnostic(Severity::Warning, message));
        }
        Ok((outputs.tensors, outputs.undefined))
    })
}

impl Arguments {
    /// Calls a function, and prints, saves or checks its results.
    /// With those it may give the number of undefined elements in each.
    fn call(
        &self,
        inputs: Inputs,
        function: impl FnOnce(&[&TensorRef]) -> Result<(Vec<Tensor>, Vec<usize>), Failure>,
    ) -> Result<(), Failure> {
        inputs.announce();
        self.check_result_count(inputs.result_types.len())?;
        let expected = load_tensors(&self.expected, inputs.result_types)?;
        let (results, undefined) = function(&views(&inputs.tensors))?;
        if !self.outputs.is_empty() {
            let files: Vec<_> =
                self.outputs.iter().map(PathBuf::as_path).zip(views(&results)).collect();
            write_npy_files(&files)?;
        } else if expected.is_empty() {
            results.iter().try_for_each(|result| tool::print(format_args!("{result}\n")))?;
        }
        self.compare(&results, &undefined, &expected)
    }

    fn check_result_count(&self, results: usize) -> Result<(), Failure> {
        let given = [("--output", self.outputs.len()), ("--expect", self.expected.len())];
        match given.into_iter().find(|&(_, count)| count != 0 && count != results) {
            Some((flag, count)) => Err(Failure::error(format!(
                "the function has {}, but {flag} is given {}",
                counted(results, "result"),
                counted(count, "time")
            ))),
            None => Ok(()),
        }
    }

    fn compare(
        &self,
        results: &[Tensor],
        undefined: &[usize],
        expected: &[Tensor],
    ) -> Result<(), Failure> {
        let mut differences = Vec::new();
        for (number, (result, expected)) in results.iter().zip(expected).enumerate() {
            let tolerance = if result.kind().is_float() {
                Tolerance::close(self.atol, self.rtol)
            } else {
                Tolerance::EXACT
            };
            let comparison = result.compare(expected, tolerance)?;
            if !comparison.is_match() {
                differences.push(format!("result {number} differs: {comparison}"));
            } else if let Some(&count @ 1..) = undefined.get(number) {
                let elements = counted(count, "undefined element");
                differences.push(format!("result {number} differs: it has {elements}"));
            }
        }
        match (differences.is_empty(), expected.len()) {
            (true, 0) => Ok(()),
            (true, count) => {
                tool::print(format_args!("{} as expected\n", counted(count, "result")))
            }
            (false, _) => {
                Err(Failure::new(Status::Differs, Diagnostic::error(differences.join("\n"))))
            }
        }
    }
}
