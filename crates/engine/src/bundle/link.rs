//! Joins the parts of a bundle with the system's tools, in a temporary folder.
//!
//! Every file in it has a fixed name, so no text of the user's reaches a command line.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::{Command, Stdio};

use kerf_ir::{Diagnostic, Result};
use kerf_runtime::cleanup::{ProcessGroup, Temporary};

use super::Variant;
use super::source::{Source, WEIGHTS_FILE};

/// Code reaches its own data with offsets of 32 bits, and the weights lie in between.
const MAX_WEIGHT_BYTES: usize = 2_000_000_000;

/// The form of a bundle's library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LibraryKind {
    /// A `.so` file.
    Shared,
    /// A `.a` file.
    Static,
}

pub(super) fn link(source: &Source, variants: &[Variant], kind: LibraryKind) -> Result<Vec<u8>> {
    let bytes: usize = source.weights.values().map(|weight| weight.len()).sum();
    if bytes >= MAX_WEIGHT_BYTES {
        let message = format!("the weights take {bytes} bytes, and a bundle holds less than 2 GB");
        return Err(Diagnostic::error(message));
    }
    let attempt = || {
        let folder = Temporary::folder()?;
        let inputs = write_inputs(folder.path(), source, variants)?;
        let inputs: Vec<&str> = inputs.iter().map(String::as_str).collect();
        match kind {
            LibraryKind::Shared => link_shared(folder.path(), &inputs, source)?,
            LibraryKind::Static => link_static(folder.path(), &inputs, source)?,
        }
        fs::read(folder.path().join("library"))
    };
    attempt()
        .map_err(|error: io::Error| Diagnostic::error(format!("cannot link the bundle: {error}")))
}

/// Writes what the C compiler reads, and gives its arguments.
fn write_inputs(folder: &Path, source: &Source, variants: &[Variant]) -> io::Result<Vec<String>> {
    let weights = File::create(folder.join(WEIGHTS_FILE))?;
    for (&offset, weight) in &source.weights {
        weights.write_all_at(weight.as_bytes(), offset as u64)?;
    }
    let program = source.program();
    let mut files =
        vec![("glue.c".to_owned(), program.as_bytes()), ("runtime.o".to_owned(), source.runtime())];
    files.extend(
        variants.iter().map(|variant| (format!("{:?}.o", variant.layout), &variant.object[..])),
    );
    let mut arguments = vec!["-O1".to_owned(), "-fPIC".to_owned()];
    for (name, contents) in files {
        fs::write(folder.join(&name), contents)?;
        arguments.push(name);
    }
    Ok(arguments)
}

fn link_shared(folder: &Path, inputs: &[&str], source: &Source) -> io::Result<()> {
    let exports = source.functions().join("; ");
    fs::write(
        folder.join("exports"),
        format!("{{ global: kerf_bundle_name; {exports}; local: *; }};"),
    )?;
    // Results and threads' scratch memory may outlive a `dlclose`, and need the code that frees them.
    let options = "-Wl,--version-script=exports,--gc-sections,--as-needed,-s,-z,defs,-z,nodelete";
    let rest = ["-shared", options, "-o", "library", "-lm", "-lpthread", "-ldl"];
    run(folder, &c_compiler(), &[inputs, &rest].concat())
}

/// One object that hides all but its interface, so that any number of bundles link together.
fn link_static(folder: &Path, inputs: &[&str], source: &Source) -> io::Result<()> {
    fs::write(folder.join("exports"), source.functions().join("\n") + "\n")?;
    run(folder, &c_compiler(), &[inputs, &["-r", "-nostdlib", "-o", "bundle.o"]].concat())?;
    let hide =
        ["--keep-global-symbols=exports", "--remove-section=.group", "--strip-debug", "bundle.o"];
    run(folder, "objcopy", &hide)?;
    run(folder, "ar", &["rcsD", "library", "bundle.o"])
}

fn c_compiler() -> String {
    std::env::var("CC")
        .ok()
        .filter(|command| !command.trim().is_empty())
        .unwrap_or_else(|| "cc".to_owned())
}

/// Runs `tool`, which like `ccache gcc` may be several words.
fn run(folder: &Path, tool: &str, arguments: &[&str]) -> io::Result<()> {
    let mut words = tool.split_whitespace();
    let program = words.next().unwrap_or(tool);
    // A relative path starts at the user's folder.
    let mut command = match program.contains('/') {
        true => Command::new(std::path::absolute(program)?),
        false => Command::new(program),
    };
    let log = folder.join("log");
    // Whatever the tool leaves in the temporary folder goes away with ours.
    command.args(words).args(arguments).current_dir(folder).env("TMPDIR", folder);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(File::create(&log)?);
    let mut group = ProcessGroup::spawn(&mut command).map_err(|error| {
        io::Error::other(format!(
            "cannot run `{tool}`: {error}. It takes a C compiler and binutils"
        ))
    })?;
    let status = group.leader.wait()?;
    if status.success() {
        return Ok(());
    }
    let complaint = String::from_utf8_lossy(&fs::read(log)?).into_owned();
    Err(io::Error::other(format!("`{tool}` failed ({status})\n{}", complaint.trim_end())))
}
