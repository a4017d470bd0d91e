//! `kerf prove`.

use kerf_interp::{Baseline, Report};
use kerf_ir::{Diagnostic, counted};

use super::pair::Pair;
use crate::check::flags::{LimitFlags, amount};
use crate::prove::{ProveOptions, prove};
use crate::tool::{self, Failure, Status};

/// The inputs that are tried before a proof, and the steps that each may take.
const FIRST_TRIALS: usize = 8;
const FIRST_STEPS: u64 = 1_000_000;

/// Prove that the functions of one file give the results of another's, on every input
#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    pair: Pair,
    /// Prove only this function
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The steps that the solver may take for one function, such as 1G
    #[arg(long, value_name = "N", value_parser = amount, default_value_t = ProveOptions::default().solver_steps)]
    max_solver_steps: u64,
    #[command(flatten)]
    limits: LimitFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let (pair, mut options) = (&arguments.pair, ProveOptions::default());
    (options.solver_steps, options.memory) = (arguments.max_solver_steps, pair.memory());
    options.check.limits = arguments.limits.or(options.check.limits);
    options.check.entry =
        arguments.entry.as_ref().map(|name| name.trim_start_matches('@').to_owned());
    let [before, after] = pair.read()?;
    // Most faults show on a few inputs, long before the solver would give up on a proof.
    let mut quick = options.check.clone();
    (quick.inputs, quick.limits.steps) = (Some(FIRST_TRIALS), quick.limits.steps.min(FIRST_STEPS));
    if let Some(difference) =
        &Baseline::record(before.clone(), &quick)?.check(&after, options.memory).difference
    {
        quick.limits = options.check.limits;
        return pair.fail([&before, &after], difference, &quick);
    }
    let proofs = prove(&before, &after, &options)?;
    let proved = counted(proofs.proved.len(), "function");
    if proofs.is_proved() {
        return tool::print(format_args!("{proved} proved\n"));
    } else if let Some(difference) = &proofs.counterexample {
        return pair.fail([&before, &after], difference, &options.check);
    }
    // Testing also covers the ops, the aliasing and the long loops that the solver's inputs leave out.
    let baseline = Baseline::record(before, &options.check)?;
    let verdicts =
        baseline.check_each(&after, options.memory, |id| proofs.open.iter().any(|it| it.0 == *id));
    let tests: Report = verdicts.into_iter().map(|(_, verdict)| verdict).collect();
    if let Some(difference) = &tests.difference {
        return pair.fail([baseline.module(), &after], difference, &options.check);
    }
    proofs
        .open
        .iter()
        .for_each(|(_, why)| tool::report(after.context().with_source_lines(why.clone())));
    let message = match (proofs.open.len(), tests.functions) {
        (0, _) => "there is no function to prove".to_owned(),
        (open, 0) => format!("{proved} proved, and {open} not"),
        (open, _) => {
            format!("{proved} proved, and {open} not; testing found no difference in {tests}")
        }
    };
    Err(Failure::new(Status::Undecided, Diagnostic::error(message)))
}
