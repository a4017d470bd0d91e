//! Models as people save them: ONNX, StableHLO, and the dialects of PyTorch's importer.
//!
//! The importers are Python packages, and run in a process of their own, so that their crashes are
//! errors. The folder `importers` holds Kerf's side of that process.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kerf_engine::{attach_weights, load_model};
use kerf_ir::{Diagnostic, Module, Position, Result, Source};
use kerf_runtime::cleanup::{ProcessGroup, Temporary};

use crate::tool::host;

/// The dialects that Kerf leaves to the importers, as an error of MLIR's mentions them.
const DIALECTS: [&str; 7] =
    ["stablehlo", "vhlo", "chlo", "sdy", "torch", "tm_tensor", "iree_linalg_ext"];
/// The tag of `ir_version`, with which an ONNX file starts.
const ONNX_START: u8 = 0x08;

macro_rules! scripts {
    ($($name:literal)*) => {
        [$((concat!($name, ".py"), include_str!(concat!("importers/", $name, ".py")))),*]
    };
}

const SCRIPTS: [(&str, &str); 20] = scripts!(
    "__init__" "__main__" "code" "fourier" "loops" "lowering" "onnx_axes" "onnx_model" "onnx_ops"
    "onnx_quantized" "onnx_rules" "onnx_sampling" "onnx_windows" "portable" "refusal" "set_aside"
    "stablehlo" "stablehlo_mends" "torch_dialect" "weights"
);

/// Like [`load_model`], but also takes what needs an importer.
pub fn load(source: &Source) -> Result<Module> {
    load_or(source, load_model)
}

/// Imports `source` if it needs that, and otherwise leaves it to `parse`.
pub fn load_or(source: &Source, parse: impl FnOnce(&Source) -> Result<Module>) -> Result<Module> {
    if source.name().ends_with(".onnx") || source.read(0..1)?.first() == Some(&ONNX_START) {
        return import(source, "onnx");
    }
    parse(source).or_else(|error| match is_foreign(source, &error)? {
        true => import(source, "mlir"),
        false => Err(error),
    })
}

/// Whether parsing has failed for a dialect of the importers.
fn is_foreign(source: &Source, error: &Diagnostic) -> Result<bool> {
    if source.is_bytecode() {
        let bytes = source.bytes()?;
        return Ok(DIALECTS
            .iter()
            .any(|name| memchr::memmem::find(&bytes, format!("{name}\0").as_bytes()).is_some()));
    }
    let text = error.to_string().replace(source.name(), "");
    let is_mentioned =
        |name: &&str| [".", "'", "`", "<"].iter().any(|end| text.contains(&format!("{name}{end}")));
    Ok(error.message().to_lowercase().contains("dialect") && DIALECTS.iter().any(is_mentioned))
}

fn import(source: &Source, format: &str) -> Result<Module> {
    let failed =
        |error: io::Error| Diagnostic::error(format!("cannot import {}: {error}", source.name()));
    let folder = Temporary::folder().map_err(failed)?;
    let inside = |name: &str| folder.path().join(name);
    std::fs::create_dir(inside("importers")).map_err(failed)?;
    for (name, text) in SCRIPTS {
        std::fs::write(inside("importers").join(name), text).map_err(failed)?;
    }
    // The external data of an ONNX file lies beside it.
    let mut input = PathBuf::from(source.name());
    if format != "onnx" || !input.is_file() {
        input = inside("input");
        std::fs::write(&input, source.bytes()?).map_err(failed)?;
    }
    let python = host::python();
    let mut command = Command::new(&python);
    command
        .args(["-B", "-m", "importers", format, source.name()])
        .arg(std::path::absolute(input).map_err(failed)?);
    command
        .current_dir(folder.path())
        .env_remove("PYTHONSAFEPATH")
        .stdin(Stdio::null())
        .stdout(Stdio::null());
    command.stderr(File::create(inside("stderr")).map_err(failed)?);
    let status =
        ProcessGroup::spawn(&mut command).and_then(|mut it| it.leader.wait()).map_err(|error| {
            let advice = "set KERF_PYTHON to a Python that has the importers";
            failed(io::Error::other(format!("{}: {error}; {advice}", python.display())))
        })?;
    if let Some(refusal) = refusal(&inside("refusal.json"), source) {
        let context = kerf_ir::Context::new();
        context.quote_from(source);
        return Err(context.with_source_lines(refusal));
    } else if !status.success() {
        let said = std::fs::read_to_string(inside("stderr")).unwrap_or_default();
        // Python names an exception after its indented trace.
        let last = said
            .lines()
            .skip_while(|it| !it.starts_with("Traceback"))
            .skip(1)
            .find(|it| !it.starts_with(' '))
            .or(said.lines().last())
            .unwrap_or_default();
        return Err(failed(io::Error::other(format!("the importer ended with {status}: {last}"))));
    }
    let program = Source::new(
        &format!("{} (imported)", source.name()),
        std::fs::read(inside("program.mlir")).map_err(failed)?,
    );
    let module = load_model(&program)?;
    attach_weights(&module, &inside("weights"))?;
    module.context().quote_from(source);
    Ok(module)
}

/// What the importer could not do, if it has said so.
fn refusal(path: &Path, source: &Source) -> Option<Diagnostic> {
    let (message, line, column): (String, u32, u32) =
        serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    Some(match line {
        0 => Diagnostic::error(format!("{}: {message}", source.name())),
        _ => Diagnostic::error(message).at(Some(Position {
            file: source.name().to_owned(),
            line,
            column,
        })),
    })
}
