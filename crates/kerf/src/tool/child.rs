//! Running another command under a time limit.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::time::{Duration, Instant};

use kerf_runtime::cleanup::{ProcessGroup, Temporary};

use super::{CRASHED, Failure};

/// A command that prints more than this is taken to be running away.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;
const RUST_PANIC: i32 = 101;

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Exit(i32),
    Signal(i32),
    /// It was stopped at the limit on its time or its output.
    Stopped,
}

/// What a command did.
pub(crate) struct Finished {
    pub(crate) ending: Ending,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
    pub(crate) time: Duration,
}

impl Finished {
    /// Whether a signal or a panic ended it, also as seen through a shell or caught by Kerf.
    pub(crate) fn crashed(&self) -> bool {
        let is_crash_report = |line: &str| {
            let cause = line.rsplit_once(&format!(" {CRASHED} (")).map_or("", |(_, cause)| cause);
            cause.ends_with(')') && (cause.starts_with("SIG") || cause == "a panic)")
        };
        match self.ending {
            Ending::Signal(_) | Ending::Exit(RUST_PANIC | 129..=159) => true,
            Ending::Exit(1) => self.stderr.lines().rev().take(2).any(is_crash_report),
            _ => false,
        }
    }
}

/// Runs `command` on `input`. It fails if the command can't start. Nothing that it starts
/// outlasts it.
pub(crate) fn run(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
) -> Result<Finished, Failure> {
    capture(command, input, limit).map_err(|error| {
        Failure::error(format!("cannot run `{}`: {error}", command.get_program().display()))
    })
}

/// Runs a command on a program, which it gets on standard input and in a file that stands for each `{}`.
pub(crate) fn run_on(
    words: &[OsString],
    program: &str,
    limit: Duration,
) -> Result<Finished, Failure> {
    let folder = Temporary::folder().map_err(Failure::error)?;
    let path = folder.path().join("candidate.mlir");
    std::fs::write(&path, program).map_err(Failure::error)?;
    let with_path = |word: &OsString| {
        let pieces = word.to_str().map(|text| text.split("{}").map(OsStr::new).collect::<Vec<_>>());
        pieces.map_or_else(|| word.clone(), |pieces| pieces.join(path.as_os_str()))
    };
    let mut command = Command::new(&words[0]);
    // Whatever it leaves in the temporary folder goes away with ours.
    command.args(words[1..].iter().map(with_path)).env("TMPDIR", folder.path());
    run(&mut command, program.as_bytes(), limit)
}

/// Reads a time limit in seconds from the command line.
pub(crate) fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.filter(|time| !time.is_zero()).ok_or("expected a positive number of seconds")
}

/// Uses files, not pipes, so that the command never waits for us to read.
fn capture(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Finished> {
    let mut stdin = tempfile::tempfile()?;
    stdin.write_all(input)?;
    stdin.rewind()?;
    let (stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);

    let start = Instant::now();
    let is_over = || {
        let is_full = |file: &File| file.metadata().is_ok_and(|it| it.len() > MAX_OUTPUT_BYTES);
        start.elapsed() > limit || is_full(&stdout) || is_full(&stderr)
    };
    let ending = wait(ProcessGroup::spawn(command)?, is_over)?;
    let time = start.elapsed();
    let stdout = if ending == Ending::Stopped { Vec::new() } else { contents(stdout)? };
    let stderr = String::from_utf8_lossy(&contents(stderr)?).into_owned();
    Ok(Finished { ending, stdout, stderr, time })
}

fn wait(mut group: ProcessGroup, is_over: impl Fn() -> bool) -> io::Result<Ending> {
    let start = Instant::now();
    loop {
        if let Some(status) = group.leader.try_wait()? {
            let signal = || Ending::Signal(status.signal().unwrap_or_default());
            return Ok(status.code().map_or_else(signal, Ending::Exit));
        }
        if is_over() {
            return Ok(Ending::Stopped);
        }
        let pause = start.elapsed() / 16;
        std::thread::sleep(pause.clamp(Duration::from_micros(500), Duration::from_millis(20)));
    }
}

fn contents(mut file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit(status) => write!(f, "exited with status {status}"),
            Self::Signal(signal) => write!(f, "was ended by signal {signal}"),
            Self::Stopped => f.write_str("was stopped at its limit"),
        }
    }
}
