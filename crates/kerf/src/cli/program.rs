//! What `kerf run` and `kerf bench` share: a program, and inputs for it.

use std::ffi::OsString;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use kerf_engine::{Function, LoadedBundle, Options, ValueType, entry_function, upstream};
use kerf_interp::{complete_inputs, declared_types, element_type};
use kerf_ir::{Context, Diagnostic, Module, Op, ParseOptions, Severity, Source};
use kerf_runtime::{ElementType, Tensor, TensorRef};

use super::low_level::LowLevel;
use crate::import;
use crate::tool::{self, Failure, in_order, load_tensors, status_line};

/// A compile that takes longer than this shows its progress on a terminal.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);
const MAX_THREADS: usize = 1024;

#[derive(clap::Args)]
pub(super) struct ProgramFlags {
    /// An MLIR or StableHLO file, as text or bytecode, an ONNX model, or a bundle; - is standard input
    pub file: PathBuf,
    /// The function to run [default: main, or else the only public one]
    #[arg(long, value_name = "NAME")]
    pub entry: Option<String>,
    /// One argument: a .npy, .npz or safetensors file, or a literal such as 2x2xf32=1,2,3,4, [[1,2],[3,4]] or 7; NAME=X goes by name, and one .npz may hold all [default: generated]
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

    /// Compiles the program, and gets its inputs.
    pub fn load(&self) -> Result<(Loaded, Inputs), Failure> {
        let Some(bundle) = self.bundle(&self.file)? else {
            let (loaded, inputs) = self.load_source(&self.file, |entry| self.inputs_for(entry))?;
            return Ok((loaded, inputs?));
        };
        let types =
            |all: &[ValueType]| all.iter().map(|it| Some(it.element().clone())).collect::<Types>();
        let tensors = load_tensors(&self.inputs, types(bundle.signature().arguments()))?;
        let result_types = types(bundle.signature().results());
        Ok((bundle.into(), Inputs { given: tensors.len(), tensors, result_types }))
    }

    /// Compiles another version of the program.
    pub fn load_other(&self, file: &Path) -> Result<Loaded, Failure> {
        match self.bundle(file)? {
            Some(bundle) => Ok(bundle.into()),
            None => Ok(self.load_source(file, |_| ())?.0),
        }
    }

    /// `inspect` sees the entry function first, since keeping the module would keep its weights.
    fn load_source<T>(
        &self,
        file: &Path,
        inspect: impl FnOnce(Op<'_>) -> T,
    ) -> Result<(Loaded, T), Failure> {
        let start = Instant::now();
        let source = Source::open(file)?;
        let mut module = parsing(|| import::load(&source))?;
        let is_low_level = upstream::is_needed(self.entry_of(&module)?);
        if is_low_level {
            // Upstream's passes get the constants as they are written.
            module = parse(&source)?;
        }
        let parse_time = start.elapsed();
        let found = inspect(self.entry_of(&module)?);
        let start = Instant::now();
        let program = match is_low_level {
            true => Program::LowLevel(Box::new(LowLevel::compile(self.entry_of(&module)?)?)),
            false => Program::Compiled(Box::new(self.compile(module, false)?)),
        };
        let compile_time = Some(parse_time + start.elapsed());
        Ok((Loaded { program, source: Some(source), compile_time }, found))
    }

    pub fn entry_of<'m>(&self, module: &'m Module) -> kerf_ir::Result<Op<'m>> {
        entry_function(module, self.entry.as_deref())
    }

    pub fn compile(&self, module: Module, profile: bool) -> Result<Function, Failure> {
        with_progress(|progress| {
            let mut options = Options::default();
            (options.entry, options.threads) = (self.entry.clone(), self.threads);
            (options.profile, options.progress) = (profile, Some(progress));
            let function = Function::compile(module, &options);
            // The allocator would keep what LLVM has freed, on top of the memory of a call.
            tool::host::RELEASE_MEMORY.get().inspect(|release| release());
            function
        })
    }

    /// The inputs for a function. Those that are not given are generated.
    pub fn inputs_for(&self, function: Op<'_>) -> Result<Inputs, Failure> {
        let [arguments, result_types] = declared_types(function)
            .map(|all| all.into_iter().map(element_type).collect::<Types>());
        let (wanted, mut tensors) =
            (arguments.len(), load_tensors(&in_order(&self.inputs, function)?, arguments)?);
        let given = tensors.len();
        if given < wanted && (given == 0 || !self.needs_whole_list) {
            let name = function.symbol_name().unwrap_or_default();
            tensors.extend(complete_inputs(function.module(), name, &views(&tensors))?);
        }
        Ok(Inputs { tensors, given, result_types })
    }
}

/// A program that is ready to be called.
pub(super) struct Loaded {
    pub program: Program,
    /// A bundle has none.
    pub source: Option<Source>,
    pub compile_time: Option<Duration>,
}

impl From<LoadedBundle> for Loaded {
    fn from(bundle: LoadedBundle) -> Self {
        Self { program: Program::Bundle(bundle), source: None, compile_time: None }
    }
}

/// The arguments of a call.
pub(super) struct Inputs {
    pub tensors: Vec<Tensor>,
    /// How many of them the user gave.
    given: usize,
    pub result_types: Types,
}

impl Inputs {
    /// Says which were generated.
    pub fn announce(&self) {
        for (number, input) in self.tensors.iter().enumerate().skip(self.given) {
            let ty = input.ty().compact();
            let message = format!("argument {number} is not given, so it is generated as `{ty}`");
            tool::report(Diagnostic::new(Severity::Note, message));
        }
    }
}

/// The module just as it is written.
pub(super) fn parse(source: &Source) -> Result<Module, Failure> {
    parsing(|| {
        import::load_or(source, |it| Module::load(&Context::new(), it, &ParseOptions::default()))
    })
}

fn parsing(work: impl FnOnce() -> kerf_ir::Result<Module>) -> Result<Module, Failure> {
    with_progress(|report| {
        report("parsing");
        work()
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
