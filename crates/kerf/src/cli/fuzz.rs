//! `kerf fuzz`.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use kerf_interp::{CheckOptions, Dialect};
use kerf_ir::{Context, Diagnostic, Module, process};
use kerf_rewrite::Pipeline;

use crate::fuzz::{Campaign, Compiler, Examiner, Finding, Passing, Programs, Score, progress};
use crate::tool::{self, CRASHED, Failure, Status, child};

const TRIALS: u32 = 5;

/// Test Kerf, some passes or any other compiler on generated programs, and shrink those that it gets wrong
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Examine these programs in place of generated ones
    files: Vec<PathBuf>,
    /// The ops that generated programs are made of
    #[arg(long, value_name = "NAME", default_value = Dialect::Tensor.name(), value_parser = dialect())]
    dialect: Dialect,
    /// How many programs to generate
    #[arg(long, value_name = "N", default_value_t = 1000)]
    count: u64,
    /// The seed of the first program; the others follow it
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Test these passes, Kerf's or upstream's, in place of the pipeline and the JIT
    #[arg(long, value_name = "PIPELINE")]
    passes: Option<String>,
    /// How many inputs to try on each program
    #[arg(long, value_name = "N", default_value_t = TRIALS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
    /// About the most elements in a tensor
    #[arg(long, value_name = "N", default_value_t = 40_000)]
    max_elements: usize,
    /// How many programs to examine at once [default: one per core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Go on after a fault, and shrink one program of each kind
    #[arg(long)]
    keep_going: bool,
    /// Save failing programs as they are
    #[arg(long)]
    no_shrink: bool,
    /// Save failing programs here [default: a new temporary folder]
    #[arg(long, short, visible_alias = "reproducer-dir", value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Only print the program that has this seed
    #[arg(long, value_name = "SEED")]
    print: Option<u64>,
    /// The time limit of each run of the command
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = child::parse_seconds)]
    timeout: Duration,
    /// A tool to test, which prints the program that it makes of the file {}, or of its standard input
    #[arg(last = true, conflicts_with = "passes")]
    command: Vec<OsString>,
}

fn dialect() -> impl TypedValueParser<Value = Dialect> {
    let all = || Dialect::ALL.iter().copied();
    PossibleValuesParser::new(all().map(Dialect::name))
        .try_map(move |name| all().find(|it| it.name() == name).ok_or("there is no such dialect"))
}

impl Arguments {
    fn programs(&self) -> Programs {
        Programs { dialect: self.dialect, max_elements: self.max_elements }
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    if let Some(seed) = arguments.print {
        return tool::print(arguments.programs().generate(seed));
    }
    let mut options = CheckOptions::default();
    options.inputs = Some(arguments.trials as usize);
    options.judges_each_output = false;
    let examiner = Examiner { compiler: compiler(arguments)?, options };
    conclude(&match arguments.files.is_empty() {
        true => examine_seeds(arguments, &examiner)?,
        false => examine_files(&arguments.files, &examiner)?,
    })
}

fn compiler(arguments: &Arguments) -> Result<Compiler, Failure> {
    if !arguments.command.is_empty() {
        // A command that can't start is a wrong call, and no fault in each program.
        child::run_on(&arguments.command, "", arguments.timeout)?;
        return Ok(Compiler::Command {
            words: arguments.command.clone(),
            timeout: arguments.timeout,
        });
    }
    let is_own_input =
        matches!(arguments.dialect, Dialect::Tensor | Dialect::Tosa | Dialect::Layers);
    if arguments.passes.is_none() && !is_own_input {
        return Err(Failure::usage(
            "Kerf's pipeline takes tensors; for this dialect give --passes or a command",
        ));
    }
    let passes = arguments.passes.as_deref().unwrap_or(kerf_passes::PIPELINE.name());
    let pipeline = Pipeline::parse(kerf_passes::PASSES, passes)
        .map_err(|error| Failure::new(Status::Usage, error))?;
    if pipeline.steps().is_empty() {
        return Err(Failure::usage("--passes needs a pass to test"));
    }
    Ok(Compiler::Passes { pipeline, runs_jit: arguments.passes.is_none() })
}

fn examine_files(files: &[PathBuf], examiner: &Examiner) -> Result<Score, Failure> {
    let mut score = Score::default();
    for file in files {
        let finding = examiner.examine(&Module::read(&Context::new(), file)?, Passing::ALL);
        if let Finding::Fault(fault) = &finding {
            tool::report(&fault.diagnostic);
        }
        score.count(finding, true);
    }
    Ok(score)
}

fn examine_seeds(arguments: &Arguments, examiner: &Examiner) -> Result<Score, Failure> {
    let programs = arguments.programs();
    // A pass's panic is reported as a fault, and would recur on each step of shrinking.
    std::panic::set_hook(Box::new(|_| {}));
    process::on_crash(move |cause| {
        progress::report_all(programs);
        tool::report(format_args!("error: the process {CRASHED} ({cause})"));
    });
    let mut replay = vec!["kerf".to_owned(), "fuzz".to_owned()];
    replay.extend(arguments.passes.as_ref().map(|passes| format!("--passes={passes}")));
    replay.extend((arguments.trials != TRIALS).then(|| format!("--trials={}", arguments.trials)));
    let dashes = (!arguments.command.is_empty()).then(|| "--".into());
    let replay = [
        replay.into_iter().map(OsString::from).collect(),
        dashes.into_iter().chain(arguments.command.clone()).collect(),
    ];
    let campaign = Campaign {
        examiner,
        programs,
        keeps_going: arguments.keep_going,
        shrinks: !arguments.no_shrink,
        folder: arguments.output.clone(),
        replay,
    };
    let jobs = arguments.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZero::get);
    campaign.run(arguments.seed..arguments.seed.saturating_add(arguments.count), jobs)
}

fn conclude(score: &Score) -> Result<(), Failure> {
    let Score { agreed, inputs, undecided, faults, .. } = score;
    let failed: usize = faults.values().sum();
    for (kind, count) in faults {
        tool::print(format_args!("{count:6} × {kind}\n"))?;
    }
    tool::print(format_args!(
        "programs: {agreed} agree (on {inputs} inputs), {failed} fail, {undecided} not checked\n"
    ))?;
    match (failed, agreed) {
        (0, 0) => Err(Failure::new(Status::Undecided, Diagnostic::error("no program was checked"))),
        (0, _) => Ok(()),
        _ => Err(Failure::reported(Status::Differs)),
    }
}
