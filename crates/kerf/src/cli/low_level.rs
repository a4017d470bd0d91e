//! Runs a program that upstream's passes have lowered, once the interpreter has seen it work.

use kerf_engine::upstream::{self, Compiled};
use kerf_interp::{Baseline, CheckOptions, Memory, RunOptions, declared_types, element_type};
use kerf_ir::{Diagnostic, Module, Op, Severity, Type};
use kerf_runtime::{Tensor, TensorRef};

use crate::tool::{self, CRASHED, Failure, Status};

/// The interpreter's steps for the input at hand. They take about a second.
const STEPS: u64 = 30_000_000;
/// The generated inputs that stand in for one that is too large.
const TRIALS: usize = 4;
const ADVICE: &str = "`--engine interp` runs it as it is written";

pub(super) struct LowLevel {
    original: Module,
    lowered: Module,
    name: String,
    code: Compiled,
}

impl LowLevel {
    pub fn compile(function: Op<'_>) -> kerf_ir::Result<Self> {
        let (original, name) =
            (function.module().clone(), function.symbol_name().unwrap_or_default().to_owned());
        let with_numbers = |ty: Type<'_>| {
            element_type(ty).ok_or_else(|| {
                function.error(format!("a `{ty}` can't be passed to or from compiled code"))
            })
        };
        let [arguments, results] = declared_types(function).map(|types| {
            types.into_iter().map(|ty| Ok((ty, with_numbers(ty)?))).collect::<kerf_ir::Result<_>>()
        });
        kerf_ir::process::on_crash(|cause| {
            tool::report(format_args!(
                "error: the process {CRASHED} ({cause})\nnote: upstream's passes compile this program; {ADVICE}"
            ));
        });
        let lowered = upstream::lower(&original, &name)?;
        let code = Compiled::new(&lowered, &name, [arguments?, results?])?;
        Ok(Self { original, lowered, name, code })
    }

    /// Gives what may then be called on these inputs. It is an error if the program is not valid on
    /// them, or if its lowered form does something else.
    pub fn admit<'a>(&'a self, inputs: &'a [&'a TensorRef]) -> Result<Admitted<'a>, Failure> {
        let (mut run, mut printed) = (RunOptions::default(), String::new());
        run.limits.steps = STEPS;
        let is_too_large =
            match kerf_interp::run_with(&self.original, &self.name, inputs, &run, &mut printed) {
                Err(stopped) if !stopped.is_over_limit => {
                    return tool::print(printed).and(Err(stopped.diagnostic.into()));
                }
                outcome => outcome.is_err(),
            };
        let mut options = CheckOptions::default();
        (options.entry, options.inputs, options.limits.steps) =
            (Some(self.name.clone()), Some(TRIALS), STEPS);
        let baseline = match is_too_large {
            true => Baseline::record(self.original.clone(), &options),
            false => Baseline::record_input(self.original.clone(), &options, inputs),
        };
        let report = baseline?.check(&self.lowered, Memory::Lenient);
        if let Some(found) = report.difference.map(|difference| difference.diagnostic) {
            let message =
                format!("upstream's passes lower the program wrongly: {}", found.message());
            let advice = Diagnostic::new(Severity::Note, ADVICE);
            return Err(Failure::new(
                Status::Differs,
                found.with_message(message).with_note(advice),
            ));
        }
        if is_too_large {
            let message =
                "this input is too large to interpret, so its accesses to memory are not checked";
            tool::report(Diagnostic::new(Severity::Warning, message));
        }
        report.unchecked.iter().filter(|_| !is_too_large).for_each(tool::report);
        Ok(Admitted { code: &self.code, inputs })
    }
}

pub(super) struct Admitted<'a> {
    code: &'a Compiled,
    inputs: &'a [&'a TensorRef],
}

impl Admitted<'_> {
    /// Gives the results, and what was printed. `run` is handed the call itself, and must make it.
    pub fn call(
        &self,
        run: impl FnOnce(&mut dyn FnMut()),
    ) -> kerf_ir::Result<(Vec<Tensor>, String)> {
        #[expect(unsafe_code, reason = "code from upstream's passes checks nothing")]
        // SAFETY: the interpreter has taken the inputs, and has run the program on them. If they were
        // too large for that, the user vouches for the program as for any executable.
        unsafe {
            self.code.call(self.inputs, run)
        }
    }
}
