//! What `kerf run` and `kerf bench` share: a program, and inputs for it.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use kerf_engine::{Function, LoadedBundle, Options, ValueType, entry_function, upstream};
use kerf_interp::{complete_inputs, declared_types, element_type};
use kerf_ir::{Context, Diagnostic, Module, Op, Severity};
use kerf_runtime::{ElementType, Tensor, TensorRef};

use super::low_level::LowLevel;
use crate::tool::{self, Failure, load_tensors, status_line};

/// A compile that takes longer than this shows its progress on a terminal.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);
const MAX_THREADS: usize = 1024;

#[derive(clap::Args)]
pub(super) struct ProgramFlags {
    /// An MLIR file, as text or bytecode, or a bundle; - is standard input
    pub file: PathBuf,
    /// The function to run [default: main, or else the only public one]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// One argument: a .npy, .npz or safetensors file, or a literal such as 2x2xf32=1,2,3,4, [[1,2],[3,4]] or 7 [default: generated]
    #[arg(long = "input", value_name = "X", allow_hyphen_values = true)]
    pub inputs: Vec<OsString>,
    /// The most threads to use [default: one per core that this process may use]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    pub threads: Option<usize>,
    /// Whether a list of inputs that stops short is taken for a mistake.
    #[arg(skip)]
    pub needs_whole_list: bool,
}

fn thread_count(text: &str) -> Result<usize, String> {
    let count = text.parse().map(NonZero::get).ok().filter(|&count| count <= MAX_THREADS);
    count.ok_or_else(|| format!("expected a number from 1 to {MAX_THREADS}"))
}

impl ProgramFlags {
    /// A file as a bundle, if it is one.
    pub fn bundle(&self, file: &Path) -> Result<Option<LoadedBundle>, Failure> {
        if !LoadedBundle::is_library(file) {
            return Ok(None);
        }
        #[expect(unsafe_code, reason = "running a bundle is running foreign code")]
        // SAFETY: the user named this file as the program to run, and so vouches for it as for any
        // executable.
        let bundle = unsafe { LoadedBundle::open(file, self.threads) }?;
        match &self.entry {
            Some(entry) if entry.trim_start_matches('@') != bundle.function() => {
                Err(Failure::error(format!("the bundle holds only @{}", bundle.function())))
            }
            _ => Ok(Some(bundle)),
        }
    }

    /// Compiles a file, and gives its module too unless it is a bundle.
    pub fn load(&self, file: &Path) -> Result<(Program, Option<Module>), Failure> {
        if let Some(bundle) = self.bundle(file)? {
            return Ok((Program::Bundle(bundle), None));
        }
        let module = read(file)?;
        let function = entry_function(&module, self.entry.as_deref())?;
        let program = match upstream::is_needed(function) {
            true => Program::LowLevel(Box::new(LowLevel::compile(function)?)),
            false => Program::Compiled(Box::new(self.compile(module.clone(), false)?)),
        };
        Ok((program, Some(module)))
    }

    pub fn compile(&self, module: Module, profile: bool) -> Result<Function, Failure> {
        with_progress(|progress| {
            let mut options = Options::default();
            (options.entry, options.threads) = (self.entry.clone(), self.threads);
            (options.profile, options.progress) = (profile, Some(progress));
            Function::compile(module, &options)
        })
    }

    /// The inputs for a program, and the types of the elements of its results.
    pub fn prepare(
        &self,
        program: &Program,
        module: Option<&Module>,
    ) -> Result<(Vec<Tensor>, Types), Failure> {
        match (program, module) {
            (Program::Bundle(bundle), _) => {
                let types = |all: &[ValueType]| {
                    all.iter().map(|it| Some(it.element().clone())).collect::<Types>()
                };
                Ok((
                    load_tensors(&self.inputs, types(bundle.signature().arguments()))?,
                    types(bundle.signature().results()),
                ))
            }
            (_, module) => self.prepare_for(entry_function(
                module.expect("only a bundle has no module"),
                self.entry.as_deref(),
            )?),
        }
    }

    /// The same for a function. The inputs that are not given are generated, and a note says so.
    pub fn prepare_for(&self, function: Op<'_>) -> Result<(Vec<Tensor>, Types), Failure> {
        let [arguments, results] = declared_types(function)
            .map(|all| all.into_iter().map(element_type).collect::<Types>());
        let (wanted, mut inputs) = (arguments.len(), load_tensors(&self.inputs, arguments)?);
        if inputs.len() < wanted && (inputs.is_empty() || !self.needs_whole_list) {
            let name = function.symbol_name().unwrap_or_default();
            for input in complete_inputs(function.module(), name, &views(&inputs))? {
                let message = format!(
                    "argument {} is not given, so it is generated as `{}`",
                    inputs.len(),
                    input.ty().compact()
                );
                tool::report(Diagnostic::new(Severity::Note, message));
                inputs.push(input);
            }
        }
        Ok((inputs, results))
    }
}

pub(super) fn read(file: &Path) -> Result<Module, Failure> {
    with_progress(|report| {
        report("parsing");
        Module::read(&Context::new(), file)
    })
}

pub(super) fn views(tensors: &[Tensor]) -> Vec<&TensorRef> {
    tensors.iter().map(|tensor| &**tensor).collect()
}

/// The type of the elements of each of some values, where the runtime has one.
pub(super) type Types = Vec<Option<ElementType>>;

/// Machine code from any source.
pub(super) enum Program {
    Compiled(Box<Function>),
    LowLevel(Box<LowLevel>),
    Bundle(LoadedBundle),
}

/// What one call gave.
pub(super) struct Outcome {
    pub results: Vec<Tensor>,
    pub printed: String,
    pub time: Duration,
}

/// Calls a program on the inputs that it was bound to.
pub(super) type Caller<'a> = Box<dyn Fn() -> kerf_ir::Result<Outcome> + 'a>;

impl Program {
    pub fn bind<'a>(&'a self, inputs: &'a [&'a TensorRef]) -> Result<Caller<'a>, Failure> {
        let timed = |call: &dyn Fn() -> kerf_ir::Result<Vec<Tensor>>| {
            let start = Instant::now();
            Ok(Outcome { results: call()?, time: start.elapsed(), printed: String::new() })
        };
        Ok(match self {
            Self::Compiled(function) => Box::new(move || timed(&|| function.call(inputs))),
            Self::Bundle(bundle) => Box::new(move || timed(&|| bundle.call(inputs))),
            Self::LowLevel(program) => {
                let admitted = program.admit(inputs)?;
                Box::new(move || {
                    let mut time = Duration::ZERO;
                    let (results, printed) = admitted.call(|call| {
                        let start = Instant::now();
                        call();
                        time = start.elapsed();
                    })?;
                    Ok(Outcome { results, printed, time })
                })
            }
        })
    }
}

/// Runs `work`, which names its steps to the function that it is given.
pub(super) fn with_progress<T>(
    work: impl FnOnce(fn(&str)) -> kerf_ir::Result<T>,
) -> Result<T, Failure> {
    static LINE: LazyLock<ProgressBar> = LazyLock::new(status_line);
    let outcome = work(|step| {
        if LINE.elapsed() > PROGRESS_DELAY {
            LINE.set_message(format!("compiling: {step}"));
        }
    });
    LINE.set_message("");
    LINE.force_draw();
    Ok(outcome?)
}
