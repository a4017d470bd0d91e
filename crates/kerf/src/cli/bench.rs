//! `kerf bench`.

use std::time::{Duration, Instant};

use kerf_engine::{Function, KernelProfile, LoadedBundle};
use kerf_runtime::{Tensor, TensorRef};
use serde_json::{Value, json};

use super::program::{ProgramFlags, element_types};
use super::run::views;
use crate::tool::{self, Failure};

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
    /// Also report each kernel's time, GB/s and GFLOP/s
    #[arg(long)]
    profile: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let start = Instant::now();
    if let Some(bundle) = arguments.program.bundle()? {
        return time_bundle(arguments, &bundle);
    }
    let module = arguments.program.read()?;
    let copy = module.clone();
    let function = arguments.program.compile(module, false)?;
    let compile_time = start.elapsed();
    let inputs = arguments.program.inputs(element_types(function.signature().arguments()))?;
    let times = time_calls(|inputs| function.call(inputs), &views(&inputs), arguments.runs)?;
    let (arena, kernel_count) = (
        function.statistic("arena bytes"),
        function.statistic("kernels") + function.statistic("contractions"),
    );
    drop(function);

    // Counting costs time, so other code does it.
    let counting = arguments.program.compile(copy, true)?;
    let runs = if arguments.profile { arguments.runs } else { 1 };
    let kernels = count_calls(&counting, &views(&inputs), runs)?;
    let mut report = json!({
        "compile_ms": milliseconds(compile_time),
        "median_ms": milliseconds(times[times.len() / 2]),
        "min_ms": milliseconds(times[0]),
        "max_ms": milliseconds(times[times.len() - 1]),
        "runs": times.len(),
        "kernels": kernel_count,
        "arena_bytes": arena,
        "bytes_copied": kernels.iter().map(|kernel| kernel.copied_bytes).sum::<u64>() / u64::from(runs),
    });
    if arguments.profile {
        report["profile"] = kernels
            .iter()
            .filter(|kernel| kernel.runs > 0)
            .map(|kernel| describe(kernel, runs))
            .collect();
    }
    tool::print(if arguments.json { format!("{report}\n") } else { as_text(&report) })
}

/// A bundle is compiled already, and counts nothing.
fn time_bundle(arguments: &Arguments, bundle: &LoadedBundle) -> Result<(), Failure> {
    if arguments.profile {
        return Err(Failure::usage("a bundle can't be profiled"));
    }
    let inputs = arguments.program.inputs(element_types(bundle.signature().arguments()))?;
    let times = time_calls(|inputs| bundle.call(inputs), &views(&inputs), arguments.runs)?;
    let (median, runs) = (milliseconds(times[times.len() / 2]), times.len());
    tool::print(match arguments.json {
        true => format!("{}\n", json!({ "median_ms": median, "runs": runs })),
        false => format!("call     {median:.3} ms (median of {runs})\n"),
    })
}

/// The times of warm calls, shortest first.
fn time_calls(
    function: impl Fn(&[&TensorRef]) -> kerf_ir::Result<Vec<Tensor>>,
    inputs: &[&TensorRef],
    runs: u32,
) -> Result<Vec<Duration>, Failure> {
    let call = |_| {
        let start = Instant::now();
        drop(function(inputs)?);
        Ok(start.elapsed())
    };
    let start = Instant::now();
    for warming in
        (0..).take_while(|&calls| calls < WARM_UP_CALLS || start.elapsed() < WARM_UP_TIME)
    {
        call(warming)?;
    }
    let mut times = (0..runs).map(call).collect::<Result<Vec<_>, Failure>>()?;
    times.sort();
    Ok(times)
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

fn describe(kernel: &KernelProfile, runs: u32) -> Value {
    let per_nanosecond = |amount: u64| amount as f64 / kernel.time.as_nanos().max(1) as f64;
    json!({
        "source": kernel.position.as_ref().map_or("?".to_owned(), ToString::to_string),
        "kind": kernel.kind,
        "runs_per_call": kernel.runs / u64::from(runs),
        "ms": milliseconds(kernel.time / runs),
        "gb_per_s": per_nanosecond(kernel.bytes),
        "gflop_per_s": per_nanosecond(kernel.operations),
    })
}

fn as_text(report: &Value) -> String {
    let number = |object: &Value, name: &str| object[name].as_f64().unwrap_or_default();
    let [compile, median, min, max] =
        ["compile_ms", "median_ms", "min_ms", "max_ms"].map(|name| number(report, name));
    let mut text = format!(
        "compile  {compile:.1} ms\n\
         call     {median:.3} ms (median of {}; from {min:.3} to {max:.3})\n\
         kernels  {}\n\
         arena    {} bytes\n\
         copied   {} bytes\n",
        report["runs"], report["kernels"], report["arena_bytes"], report["bytes_copied"]
    );
    if let Some(kernels) = report["profile"].as_array() {
        text += "\n       ms    GB/s  GFLOP/s   runs  kind         source\n";
        for kernel in kernels {
            let [time, bytes, operations, runs] =
                ["ms", "gb_per_s", "gflop_per_s", "runs_per_call"].map(|name| number(kernel, name));
            let [kind, source] = ["kind", "source"]
                .map(|name| tool::quote::one_line(kernel[name].as_str().unwrap_or_default()));
            text +=
                &format!("{time:9.3} {bytes:7.1} {operations:8.1} {runs:6}  {kind:12} {source}\n");
        }
    }
    text
}
