//! Checks and proofs.

use kerf::check::{Baseline, Difference, Memory};
use kerf::ir::{ParseOptions, counted};
use kerf::prove::{ProveOptions, prove};
use kerf::{Context, Module};
use pyo3::prelude::*;

use crate::arrays::Elements;
use crate::{Program, on_own_thread};

/// Whether it passed, why, and the function and the inputs that show a difference.
type Verdict = (bool, String, Option<(String, Vec<Elements>)>);

fn differs(difference: Difference) -> Verdict {
    let found = &difference.diagnostic;
    let message = found.clone().with_message(format!(
        "@{} differs: {}",
        difference.function,
        found.message()
    ));
    (
        false,
        message.to_string(),
        Some((difference.function, difference.inputs.into_iter().map(Elements::from).collect())),
    )
}

fn undecided(reasons: impl Iterator<Item = String>) -> Verdict {
    let reasons: Vec<_> = reasons.collect();
    (
        false,
        if reasons.is_empty() {
            "there is no function to compare".into()
        } else {
            reasons.join("\n")
        },
        None,
    )
}

/// Tests that the second program refines the first, or proves it within `solver_steps`.
#[pyfunction]
pub fn compare(
    py: Python<'_>,
    programs: [Program; 2],
    entry: Option<String>,
    seed: u64,
    trials: Option<usize>,
    wants_proof: bool,
    solver_steps: Option<u64>,
) -> PyResult<Verdict> {
    on_own_thread(py, || {
        let [before, after] = programs.map(|program| {
            let parse =
                |source: &_| Module::load(&Context::new(), source, &ParseOptions::default());
            kerf::import::load_or(&program.source()?, parse)
        });
        let (before, after, mut options) = (before?, after?, ProveOptions::default());
        (options.check.entry, options.check.seed, options.check.inputs) = (entry, seed, trials);
        options.solver_steps = solver_steps.unwrap_or(options.solver_steps);
        let proofs = wants_proof.then(|| prove(&before, &after, &options)).transpose()?;
        let open = match proofs {
            Some(proofs) if proofs.is_proved() => {
                return Ok((
                    true,
                    format!("{} proved", counted(proofs.proved.len(), "function")),
                    None,
                ));
            }
            Some(kerf::prove::Proofs { counterexample: Some(found), .. }) => {
                return Ok(differs(found));
            }
            proofs => proofs.map(|it| it.open),
        };
        let mut report = Baseline::record(before, &options.check)?.check(&after, Memory::Lenient);
        Ok(match (report.difference.take(), open) {
            (Some(difference), _) => differs(difference),
            (None, Some(open)) => undecided(open.iter().map(|it| it.1.to_string())),
            (None, None) if report.passed() => (true, format!("no difference in {report}"), None),
            (None, None) => undecided(report.unchecked.iter().map(ToString::to_string)),
        })
    })
}
