//! One input, from reading it to writing the result.

use std::io::{IsTerminal, Write};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::path::Path;

use kerf_ir::{Context, Diagnostic, Module, ParseOptions, PrintOptions, Severity, Source};
use kerf_rewrite::Hook;

use super::call::Call;
use super::dump::Dumper;
use super::expect::Expectations;
use super::flags::Verification;
use super::measure::Measurements;
use super::reproducer::Witness;
use super::split;
use super::trace::{Differ, Explainer, Tracer};
use crate::tool::{self, Failure, Output, Status};

/// Below this size MLIR's threads cost more than they save.
const THREADED_BYTES: usize = 1 << 20;

pub(super) fn run(call: &Call) -> Result<(), Failure> {
    let standard = Path::new("-");
    let input = call.flags.inputs.first().map_or(standard, |path| path);
    if input == standard && std::io::stdin().is_terminal() {
        tool::report("(reading standard input; ctrl-d ends it, and --help shows the flags)");
    }
    let source = Source::open(input)?;
    let destination = call.flags.output.as_deref().unwrap_or(standard);
    if !can_replace_source(call, &source) {
        tool::refuse_overwriting(&[input], &[destination])?;
    }
    let output = Output::open(destination)?;
    let mut job = Job { call, witness: Witness::new(call, &source), source, output };
    job.run_parts().inspect_err(|_| job.witness.failed())?;
    job.output.finish()
}

/// A file may be rewritten in place, but only with all of its program, and in the same form.
fn can_replace_source(call: &Call, source: &Source) -> bool {
    let Call { flags, pipeline, .. } = call;
    let is_partial = flags.print.leaves_out() || flags.input.verify_diagnostics.is_some();
    let is_encoded = flags.print.emit_bytecode && !source.is_bytecode();
    let is_compiled = pipeline.steps().iter().any(|step| step.is_called("kerf-to-llvm"));
    !(is_partial || is_encoded || is_compiled)
}

struct Job<'a> {
    call: &'a Call,
    source: Source,
    output: Output,
    witness: Witness,
}

impl Job<'_> {
    /// Runs every part, even after one has failed.
    fn run_parts(&mut self) -> Result<(), Failure> {
        let (parts, mut status) = (self.parts()?, None);
        for (index, part) in parts.iter().enumerate() {
            if index > 0 {
                let marker = &self.call.flags.input.output_split_marker;
                writeln!(self.output, "{marker}").map_err(Failure::error)?;
            }
            let outcome = self.run_part(part.clone(), index + 1 == parts.len());
            status =
                status.into_iter().chain(outcome.err().map(Failure::report)).reduce(Status::worse);
        }
        status.map_or(Ok(()), |status| Err(Failure::reported(status)))
    }

    fn parts(&self) -> Result<Vec<Option<Range<usize>>>, Failure> {
        let marker = self.call.flags.input.split_input_file.as_deref().unwrap_or_default();
        if marker.is_empty() || self.source.is_bytecode() {
            return Ok(vec![None]);
        }
        let (parts, near_misses) = split::parts(&self.source.bytes()?, marker.as_bytes());
        for offset in near_misses {
            let warning = Diagnostic::new(Severity::Warning, "near miss with file split marker");
            tool::report(warning.at(Some(self.source.position(offset))));
        }
        Ok(parts.into_iter().map(Some).collect())
    }

    /// Each part has its own context, so that it can't see the resources and types of another.
    fn run_part(&mut self, part: Option<Range<usize>>, is_last: bool) -> Result<(), Failure> {
        let flags = &self.call.flags;
        let mut measurements = Measurements::start();
        let context = Context::new();
        context.allow_unregistered_dialects(flags.input.allow_unregistered_dialect);
        let size = part.as_ref().map_or(self.source.size(), Range::len);
        if size >= THREADED_BYTES && !flags.mlir_disable_threading {
            context.enable_threads(true);
        }

        self.witness.watch("upstream's parser or verifier");
        let options = ParseOptions { part, single_op: flags.input.no_implicit_module };
        let parsed = measurements.time("Parser", || {
            flags.input.irdl_file.iter().try_for_each(|file| context.load_irdl(file))?;
            Module::load(&context, &self.source, &options)
        });
        let outcome = parsed.map_err(Failure::from).and_then(|module| {
            // The process is about to end, which frees a large module much faster.
            let mut module = ManuallyDrop::new(module);
            let outcome = self
                .transform(&mut module, &mut measurements)
                .and_then(|()| measurements.time("Output", || self.write(&module)));
            if !is_last {
                drop(ManuallyDrop::into_inner(module));
            }
            outcome
        });
        let outcome = match flags.input.verify_diagnostics {
            Some(which) => self.verify_diagnostics(&context, options.part, which, outcome),
            None => report_diagnostics(&context, outcome),
        };
        if flags.watch.mlir_pass_statistics {
            tool::report(measurements.statistics_report());
        }
        if flags.watch.mlir_timing {
            tool::report(measurements.timing_report());
        }
        outcome
    }

    fn transform(
        &self,
        module: &mut Module,
        measurements: &mut Measurements,
    ) -> Result<(), Failure> {
        let Call { flags, pipeline, .. } = self.call;
        if flags.input.verify_roundtrip {
            verify_roundtrip(module, flags.input.no_implicit_module)?;
        }
        if flags.dump_pass_pipeline {
            tool::report(pipeline.outline());
        }
        let mut dumper = Dumper::new(&flags.dump, flags.print.options());
        let mut checker = flags.check.hook(module, flags.many.reproducer_dir.as_deref())?;
        let is_coloured = flags.watch.colours(&std::io::stderr());
        let (mut tracer, mut differ) = (Tracer::new(is_coloured), Differ::new(is_coloured));
        let (mut explainer, mut witness) =
            (Explainer::new(&flags.watch.explain), self.witness.clone());
        let mut hooks: Vec<&mut dyn Hook<Failure>> = vec![&mut witness, measurements, &mut dumper];
        if flags.watch.trace_rewrites {
            hooks.push(&mut tracer);
        }
        if flags.watch.diff_passes {
            hooks.push(&mut differ);
        }
        if !flags.watch.explain.is_empty() {
            hooks.push(&mut explainer);
        }
        hooks.extend(checker.as_mut().map(|hook| hook as &mut dyn Hook<Failure>));
        pipeline.run_with(module, &mut hooks)
    }

    fn write(&mut self, module: &Module) -> Result<(), Failure> {
        self.witness.watch("upstream's printer");
        let flags = &self.call.flags.print;
        if flags.emit_bytecode {
            return Ok(module.write_bytecode(flags.emit_bytecode_version, &mut self.output)?);
        }
        let written = module.write_text(&flags.options(), &mut self.output);
        written.and_then(|()| writeln!(self.output)).map_err(Failure::error)
    }

    fn verify_diagnostics(
        &self,
        context: &Context,
        part: Option<Range<usize>>,
        which: Verification,
        outcome: Result<(), Failure>,
    ) -> Result<(), Failure> {
        let part = part.unwrap_or(0..self.source.size());
        let text = self.source.read(part.clone())?;
        let start = self.source.position(part.start);
        let mut expectations = Expectations::parse(&String::from_utf8_lossy(&text), &start);
        let error = match outcome {
            Ok(()) => None,
            Err(Failure { status: Status::Error, diagnostic: Some(error) }) => Some(error),
            Err(verdict) => return report_diagnostics(context, Err(verdict)),
        };
        let is_strict = which == Verification::All;
        if let Some(error) = error {
            // An error that has no place in the program is the tool's own, such as a full disk.
            expectations.observe(&error, is_strict || error.position().is_none());
        }
        for diagnostic in context.take_diagnostics() {
            expectations.observe(&diagnostic, is_strict);
        }
        let faults = expectations.into_faults();
        faults.iter().for_each(|fault| tool::report(context.with_source_lines(fault.clone())));
        faults.is_empty().then_some(()).ok_or(Failure::reported(Status::Error))
    }
}

/// Prints what MLIR reported, with the error that ended the run before any other.
fn report_diagnostics(context: &Context, outcome: Result<(), Failure>) -> Result<(), Failure> {
    let reported = context.take_diagnostics();
    let first_error = reported.iter().position(Diagnostic::is_error).unwrap_or(reported.len());
    reported[..first_error].iter().for_each(tool::report);
    let outcome = outcome.map_err(|failure| Failure::reported(failure.report()));
    reported[first_error..].iter().for_each(tool::report);
    outcome
}

fn verify_roundtrip(module: &Module, single_op: bool) -> Result<(), Failure> {
    let (mut text, mut exact) = (PrintOptions::default(), PrintOptions::default());
    (text.debug_info, exact.generic) = (true, true);
    let mut bytecode = Vec::new();
    module.write_bytecode(None, &mut bytecode)?;
    for (form, bytes) in [("text", module.op().print(&text).into_bytes()), ("bytecode", bytecode)] {
        let context = Context::new();
        context.allow_unregistered_dialects(true);
        let source = Source::new(&format!("<the input as {form}>"), bytes);
        let again = Module::load(&context, &source, &ParseOptions { part: None, single_op })?;
        if again.op().print(&exact) != module.op().print(&exact) {
            return Err(module
                .op()
                .error(format!("a round trip through {form} changes the IR"))
                .into());
        }
    }
    Ok(())
}
