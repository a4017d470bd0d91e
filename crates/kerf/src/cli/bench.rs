//! `kerf bench`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use kerf_engine::{Function, KernelProfile};
use kerf_interp::{Baseline, CheckOptions, Memory};
use kerf_ir::{Diagnostic, Module};
use kerf_runtime::{TensorRef, Tolerance};
use serde_json::{Value, json};

use super::program::{Caller, Loaded, Program, ProgramFlags, parse, views};
use crate::tool::{self, Failure, Status};

/// How far apart the floats of two versions may be, where the checker has no verdict.
const TOLERANCE: f64 = 1e-3;
/// The further inputs on which two versions are compared.
const TRIALS: usize = 12;

/// Calls before the timed ones, which fill the caches and the memory pool.
const WARM_UP_CALLS: u32 = 3;
/// Short calls go on for this long, until the threads have settled on their cores.
const WARM_UP_TIME: Duration = Duration::from_millis(50);

/// Time the compilation of a function, and warm calls to it
#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    program: ProgramFlags,
    /// The number of timed calls
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    runs: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also report each kernel's time, share, GB/s and GFLOP/s, the slowest first
    #[arg(long)]
    profile: bool,
    /// Time another version of the program in turns with this one, and check that they agree
    #[arg(long, value_name = "OTHER", conflicts_with = "profile")]
    compare: Option<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let flags = &arguments.program;
    let (loaded, inputs) = flags.load()?;
    if arguments.profile && !matches!(loaded.program, Program::Compiled(_)) {
        return Err(Failure::usage(
            "only what Kerf's own pipeline compiles from source can be profiled",
        ));
    }
    inputs.announce();
    let inputs = views(&inputs.tensors);
    if let Some(other) = &arguments.compare {
        return compare(arguments, &loaded, other, &inputs);
    }
    let Loaded { program, source, compile_time } = loaded;
    let [times] = time_calls([&program.bind(&inputs)?], arguments.runs)?;
    let mut report = summary(compile_time, &times);
    if let (Program::Compiled(function), Some(source)) = (program, source) {
        report["kernels"] =
            (function.statistic("kernels") + function.statistic("contractions")).into();
        report["arena_bytes"] = function.statistic("arena bytes").into();
        drop(function);
        // Counting costs time, so other code does it.
        let runs = if arguments.profile { arguments.runs } else { 1 };
        let kernels =
            count_calls(&flags.compile(crate::import::load(&source)?, true)?, &inputs, runs)?;
        report["bytes_copied"] = (kernels.iter().map(|kernel| kernel.copied_bytes).sum::<u64>()
            / u64::from(runs))
        .into();
        if arguments.profile {
            report["profile"] = profile(kernels, runs);
        }
    }
    tool::print(if arguments.json { format!("{report}\n") } else { as_text(&report) })
}

fn compare(
    arguments: &Arguments,
    loaded: &Loaded,
    file: &Path,
    inputs: &[&TensorRef],
) -> Result<(), Failure> {
    let other = arguments.program.load_other(file)?;
    let callers = [&loaded.program.bind(inputs)?, &other.program.bind(inputs)?];
    let is_checked = match loaded.source.as_ref().zip(other.source.as_ref()) {
        Some((own, other)) => is_checked(parse(own)?, &parse(other)?, &arguments.program, inputs)?,
        None => false,
    };
    let agreement =
        if is_checked { "by the checker".to_owned() } else { compare_outputs(callers)? };

    let times = time_calls(callers, arguments.runs)?;
    let (mut report, other) =
        (summary(loaded.compile_time, &times[0]), summary(other.compile_time, &times[1]));
    let ratio = median(&times[1]).div_duration_f64(median(&times[0]).max(Duration::from_nanos(1)));
    if arguments.json {
        (report["other"], report["ratio"], report["agreement"]) =
            (other, ratio.into(), agreement.into());
        return tool::print(format_args!("{report}\n"));
    }
    let [first, second] =
        [&arguments.program.file, file].map(|file| tool::quote::one_line(&file.to_string_lossy()));
    let texts = [&report, &other].map(as_text);
    tool::print(format_args!(
        "{first}\n{}\n{second}\n{}\nThe second takes {ratio:.2} times as long. They agree {agreement}.\n",
        texts[0], texts[1]
    ))
}

/// Whether the checker passes the two on these inputs. A difference is an error, and where no input
/// is given, so is one on other generated inputs.
fn is_checked(
    module: Module,
    other: &Module,
    flags: &ProgramFlags,
    inputs: &[&TensorRef],
) -> Result<bool, Failure> {
    let mut options = CheckOptions::default();
    options.entry = flags.entry_of(&module)?.symbol_name().map(str::to_owned);
    let mut report =
        Baseline::record_input(module.clone(), &options, inputs)?.check(other, Memory::Lenient);
    let is_passed = report.passed();
    if report.difference.is_none() && flags.inputs.is_empty() {
        options.inputs = Some(TRIALS);
        report = Baseline::record(module, &options)?.check(other, Memory::Lenient);
    }
    let Some(found) = report.difference.map(|difference| difference.diagnostic) else {
        return Ok(is_passed);
    };
    let message = format!("the two versions differ: {}", found.message());
    Err(Failure::new(
        Status::Differs,
        other.context().with_source_lines(found.with_message(message)),
    ))
}

/// Compares what one call of each gives, and says how.
fn compare_outputs([first, second]: [&Caller<'_>; 2]) -> Result<String, Failure> {
    let (first, second) = (first()?, second()?);
    let differ = |how: String| {
        Failure::new(Status::Differs, Diagnostic::error(format!("the two versions differ: {how}")))
    };
    if first.results.is_empty() {
        let reason = "the checker has no verdict, and there are no results to compare";
        return Err(Failure::new(Status::Undecided, Diagnostic::error(reason)));
    } else if first.results.len() != second.results.len() {
        return Err(differ("in the number of their results".into()));
    }
    for (number, (expected, found)) in first.results.iter().zip(&second.results).enumerate() {
        let tolerance = if found.kind().is_float() {
            Tolerance::close(TOLERANCE, TOLERANCE)
        } else {
            Tolerance::EXACT
        };
        let comparison = found.compare(expected, tolerance)?;
        comparison
            .is_match()
            .then_some(())
            .ok_or_else(|| differ(format!("result {number}: {comparison}")))?;
    }
    Ok(format!("in their results, with a tolerance of {TOLERANCE}"))
}

/// For each program, the times of its warm calls, shortest first. The programs take turns.
fn time_calls<const N: usize>(
    callers: [&Caller<'_>; N],
    runs: u32,
) -> Result<[Vec<Duration>; N], Failure> {
    let start = Instant::now();
    for _ in (0..).take_while(|&calls| calls < WARM_UP_CALLS || start.elapsed() < WARM_UP_TIME) {
        callers.iter().try_for_each(|call| call().map(drop))?;
    }
    let mut times = [const { Vec::new() }; N];
    for _ in 0..runs {
        for (call, times) in callers.iter().zip(&mut times) {
            times.push(call()?.time);
        }
    }
    times.iter_mut().for_each(|times| times.sort());
    Ok(times)
}

fn median(times: &[Duration]) -> Duration {
    times[times.len() / 2]
}

/// A bundle has no time of compilation.
fn summary(compile_time: Option<Duration>, times: &[Duration]) -> Value {
    let mut report = json!({
        "median_ms": milliseconds(median(times)),
        "min_ms": milliseconds(times[0]),
        "max_ms": milliseconds(times[times.len() - 1]),
        "runs": times.len(),
    });
    compile_time.into_iter().for_each(|time| report["compile_ms"] = milliseconds(time).into());
    report
}

/// What each kernel does in `runs` warm calls.
fn count_calls(
    function: &Function,
    inputs: &[&TensorRef],
    runs: u32,
) -> Result<Vec<KernelProfile>, Failure> {
    function.call(inputs)?;
    function.take_profile();
    (0..runs).try_for_each(|_| function.call(inputs).map(drop))?;
    Ok(function.take_profile())
}

fn milliseconds(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// The kernels that ran, the slowest first.
fn profile(mut kernels: Vec<KernelProfile>, runs: u32) -> Value {
    kernels.retain(|kernel| kernel.runs > 0);
    kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.time));
    let total = kernels.iter().map(|kernel| kernel.time).sum();
    kernels.iter().map(|kernel| describe(kernel, runs, total)).collect()
}

fn describe(kernel: &KernelProfile, runs: u32, total: Duration) -> Value {
    let per_nanosecond = |amount: u64| amount as f64 / kernel.time.as_nanos().max(1) as f64;
    json!({
        "source": kernel.position.as_ref().map_or("?".to_owned(), ToString::to_string),
        "kind": kernel.kind,
        "runs_per_call": kernel.runs / u64::from(runs),
        "ms": milliseconds(kernel.time / runs),
        "share": kernel.time.div_duration_f64(total.max(Duration::from_nanos(1))),
        "gb_per_s": per_nanosecond(kernel.bytes),
        "gflop_per_s": per_nanosecond(kernel.operations),
    })
}

fn as_text(report: &Value) -> String {
    let number = |object: &Value, name: &str| object[name].as_f64().unwrap_or_default();
    let [compile, median, min, max] =
        ["compile_ms", "median_ms", "min_ms", "max_ms"].map(|name| number(report, name));
    let mut text = if report["compile_ms"].is_null() {
        String::new()
    } else {
        format!("compile  {compile:.1} ms\n")
    };
    text += &format!(
        "call     {median:.3} ms (median of {}; from {min:.3} to {max:.3})\n",
        report["runs"]
    );
    if !report["kernels"].is_null() {
        let [kernels, arena, copied] =
            ["kernels", "arena_bytes", "bytes_copied"].map(|name| &report[name]);
        text += &format!("kernels  {kernels}\narena    {arena} bytes\ncopied   {copied} bytes\n");
    }
    if let Some(kernels) = report["profile"].as_array() {
        text += "\n       ms   share  so far    GB/s  GFLOP/s   runs  kind         source\n";
        let mut so_far = 0.0;
        for kernel in kernels {
            let [time, bytes, operations, runs] =
                ["ms", "gb_per_s", "gflop_per_s", "runs_per_call"].map(|name| number(kernel, name));
            let [kind, source] = ["kind", "source"]
                .map(|name| tool::quote::one_line(kernel[name].as_str().unwrap_or_default()));
            let share = 100.0 * number(kernel, "share");
            so_far += share;
            text += &format!("{time:9.3} {share:6.1}% {so_far:6.1}% ");
            text += &format!("{bytes:7.1} {operations:8.1} {runs:6}  {kind:12} {source}\n");
        }
    }
    text
}
