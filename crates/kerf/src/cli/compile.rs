//! `kerf compile`.

use std::io::Write;
use std::path::{Path, PathBuf};

use kerf_engine::{Bundle, BundleOptions, LibraryKind};
use kerf_ir::Source;

use super::program::with_progress;
use crate::tool::{self, Failure, Output};

/// Compile a function into a library that needs neither Kerf nor LLVM
#[derive(clap::Args)]
pub(super) struct Arguments {
    /// An MLIR or StableHLO file, as text or bytecode, or an ONNX model; - is standard input
    file: PathBuf,
    /// The library to write, LIB.so or LIB.a; its header LIB.h goes beside it
    #[arg(short, value_name = "LIB", required_unless_present = "emit")]
    output: Option<PathBuf>,
    /// The function to compile [default: main, or else the only public one]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The start of the library's function names [default: from LIB]
    #[arg(long, conflicts_with = "emit")]
    name: Option<String>,
    /// The processor, as LLVM calls it, such as x86-64-v3 or znver4
    #[arg(long, value_name = "CPU", default_value = "native")]
    target_cpu: String,
    /// Write the code for dense arguments as text instead, to -o or the standard output
    #[arg(long, value_enum, value_name = "FORM")]
    emit: Option<Form>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// LLVM IR, after optimization
    #[value(alias = "llvm-ir")]
    Llvm,
    /// Assembly
    Asm,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    let path = arguments.output.as_deref().unwrap_or(Path::new("-"));
    let Some(form) = arguments.emit else { return write_library(arguments, path) };
    tool::refuse_overwriting(&[&arguments.file], &[path])?;
    match form {
        Form::Llvm => Output::save(path, arguments.compile(Bundle::llvm_ir)?),
        Form::Asm => Output::save(path, arguments.compile(Bundle::assembly)?),
    }
}

fn write_library(arguments: &Arguments, path: &Path) -> Result<(), Failure> {
    let kind = match path.extension().and_then(|extension| extension.to_str()) {
        Some("so") => LibraryKind::Shared,
        Some("a") => LibraryKind::Static,
        _ => {
            return Err(Failure::usage(format!(
                "-o must end in .so or .a, unlike {}",
                path.display()
            )));
        }
    };
    let name = arguments.name.clone().unwrap_or_else(|| name_from(path));
    let header = path.with_extension("h");
    tool::refuse_overwriting(&[&arguments.file], &[path, &header])?;
    if is_users_own(&header) {
        let message =
            format!("{} was not written by Kerf; move it, or choose another -o", header.display());
        return Err(Failure::error(message));
    }
    let mut outputs = [Output::open(path)?, Output::open(&header)?];
    let library = arguments.compile(|bundle| bundle.link(&name, kind))?;
    // Neither file is replaced until both are written.
    for (output, contents) in
        outputs.iter_mut().zip([&library.binary[..], library.header.as_bytes()])
    {
        output.write_all(contents).map_err(Failure::error)?;
    }
    outputs.into_iter().try_for_each(Output::finish)
}

/// The user names only the library, and so has not agreed to lose a header beside it.
fn is_users_own(header: &Path) -> bool {
    let is_generated = |text: Vec<u8>| {
        text.is_empty() || String::from_utf8_lossy(&text).contains("\n#ifndef KERF_BUNDLE_")
    };
    header.is_file() && !std::fs::read(header).is_ok_and(is_generated)
}

/// The file's stem, made into a C identifier.
fn name_from(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let name = stem.replace(|each: char| !each.is_ascii_alphanumeric(), "_");
    if name.starts_with(|first: char| first.is_ascii_alphabetic()) {
        name
    } else {
        format!("bundle_{name}")
    }
}

impl Arguments {
    fn compile<T>(&self, finish: impl FnOnce(&Bundle) -> kerf_ir::Result<T>) -> Result<T, Failure> {
        with_progress(|progress| {
            let mut options = BundleOptions::default();
            (options.entry, options.cpu) = (self.entry.clone(), Some(self.target_cpu.clone()));
            options.progress = Some(progress);
            finish(&Bundle::new(crate::import::load(&Source::open(&self.file)?)?, &options)?)
        })
    }
}
