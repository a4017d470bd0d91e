//! What `kerf run` and `kerf bench` share: a program, and inputs for it.

use std::ffi::OsString;

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use indicatif::ProgressBar;
use kerf_engine::{Function, LoadedBundle, Options, ValueType};
use kerf_ir::{Context, Module};
use kerf_runtime::{ElementType, Tensor};

use crate::tool::{Failure, load_tensors, status_line};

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
    /// One argument: a .npy, .npz or safetensors file, or a literal such as 2x2xf32=1,2,3,4, [[1,2],[3,4]] or 7
    #[arg(long = "input", value_name = "X", allow_hyphen_values = true)]
    inputs: Vec<OsString>,
    /// The most threads to use [default: one per core that this process may use]
    #[arg(long, value_name = "N", value_parser = thread_count)]
    pub threads: Option<usize>,
}

fn thread_count(text: &str) -> Result<usize, String> {
    let count = text.parse().map(NonZero::get).ok().filter(|&count| count <= MAX_THREADS);
    count.ok_or_else(|| format!("expected a number from 1 to {MAX_THREADS}"))
}

impl ProgramFlags {
    /// The file as a bundle, if it is one.
    pub fn bundle(&self) -> Result<Option<LoadedBundle>, Failure> {
        if !LoadedBundle::is_library(&self.file) {
            return Ok(None);
        }
        #[expect(unsafe_code, reason = "running a bundle is running foreign code")]
        // SAFETY: the user named this file as the program to run, and so vouches for it as for any
        // executable.
        let bundle = unsafe { LoadedBundle::open(&self.file, self.threads) }?;
        match &self.entry {
            Some(entry) if entry.trim_start_matches('@') != bundle.function() => {
                Err(Failure::error(format!("the bundle holds only @{}", bundle.function())))
            }
            _ => Ok(Some(bundle)),
        }
    }

    pub fn read(&self) -> Result<Module, Failure> {
        with_progress(|report| {
            report("parsing");
            Module::read(&Context::new(), &self.file)
        })
    }

    pub fn compile(&self, module: Module, profile: bool) -> Result<Function, Failure> {
        with_progress(|progress| {
            let mut options = Options::default();
            (options.entry, options.threads) = (self.entry.clone(), self.threads);
            (options.profile, options.progress) = (profile, Some(progress));
            Function::compile(module, &options)
        })
    }

    /// The inputs, each read as the type of its argument.
    pub fn inputs(
        &self,
        types: impl IntoIterator<Item = Option<ElementType>>,
    ) -> Result<Vec<Tensor>, Failure> {
        load_tensors(&self.inputs, types)
    }
}

pub(super) fn element_types(value_types: &[ValueType]) -> Vec<Option<ElementType>> {
    value_types.iter().map(|value_type| Some(value_type.element().clone())).collect()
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
