//! Running the binaries in a scratch folder.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const KERF: &str = env!("CARGO_BIN_EXE_kerf");
pub const KERF_OPT: &str = env!("CARGO_BIN_EXE_kerf-opt");

/// The root of the checkout.
pub fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// One of LLVM's programs, such as `mlir-opt` or `FileCheck`.
pub fn llvm_tool(name: &str) -> PathBuf {
    let prefix = Path::new(env!("MLIR_SYS_220_PREFIX"));
    let places = ["bin", "libexec/llvm"].map(|folder| prefix.join(folder).join(name));
    places.into_iter().find(|path| path.exists()).unwrap_or_else(|| name.into())
}

/// A temporary folder in which commands run, so that they can name files briefly.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A scratch folder with one file in it.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let scratch = Self::new();
        scratch.write(name, contents);
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(arguments).current_dir(&self.0).env("TMPDIR", self.0.path());
        command
    }

    pub fn kerf(&self, arguments: &[&str]) -> Finished {
        run(&mut self.command(KERF, arguments), "")
    }

    pub fn kerf_opt(&self, arguments: &[&str]) -> Finished {
        run(&mut self.command(KERF_OPT, arguments), "")
    }
}

/// Runs `kerf-opt` on `input`.
pub fn kerf_opt(arguments: &[&str], input: impl AsRef<[u8]>) -> Finished {
    run(&mut Scratch::new().command(KERF_OPT, arguments), input)
}

/// Runs a command to its end with `input` on its standard input.
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Finished {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Finished {
        status: output.status.code(),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

/// What a command did.
#[derive(Debug, PartialEq)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Asserts success, and returns the standard output.
    #[track_caller]
    pub fn succeeds(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Asserts this exit status and that the standard error has `text`, and returns all of it.
    #[track_caller]
    pub fn fails(self, status: i32, text: &str) -> String {
        assert_eq!(self.status, Some(status), "{}", self.stderr);
        assert!(self.stderr.contains(text), "`{text}` is not in:\n{}", self.stderr);
        self.stderr
    }
}
