//! Tests the compiler on generated programs. Three results must agree: the interpreter's before
//! the passes, the interpreter's after each one, and compiled code's.

mod compiled;
mod examine;
pub(crate) mod progress;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use kerf_interp::Dialect;
use kerf_ir::{Context, Diagnostic, Module, Severity};

pub(crate) use self::compiled::Passing;
use self::examine::Fault;
pub(crate) use self::examine::{Compiler, Examiner, Finding};
use crate::check::replay::Evidence;
use crate::reduce;
use crate::tool::{self, Failure, quote};

/// MLIR recurses on the depth of its input.
const STACK_BYTES: usize = 64 << 20;
const MAX_SHRINKING_ATTEMPTS: usize = 1000;

/// What fixes a program, besides its seed.
#[derive(Clone, Copy)]
pub(crate) struct Programs {
    pub dialect: Dialect,
    pub max_elements: usize,
}

impl Programs {
    pub fn generate(self, seed: u64) -> String {
        self.dialect.generate(seed, self.max_elements)
    }

    /// The command that prints one.
    fn printing(self, seed: u64) -> String {
        let (dialect, max_elements) = (self.dialect.name(), self.max_elements);
        format!("kerf fuzz --dialect {dialect} --max-elements {max_elements} --print {seed}")
    }
}

/// A run over many seeds.
pub(crate) struct Campaign<'a> {
    pub examiner: &'a Examiner,
    pub programs: Programs,
    pub keeps_going: bool,
    pub shrinks: bool,
    /// Where failing programs go, or `None` for a new temporary folder.
    pub folder: Option<PathBuf>,
    /// The command that examines a file in the same way: the words before its name, and after.
    pub replay: [Vec<OsString>; 2],
}

/// What has come of the programs so far.
#[derive(Default)]
pub(crate) struct Score {
    pub agreed: usize,
    pub inputs: usize,
    pub undecided: usize,
    /// How many programs showed each kind of fault.
    pub faults: BTreeMap<String, usize>,
    seeds: Range<u64>,
    evidence: Evidence,
}

impl Campaign<'_> {
    pub fn run(&self, seeds: Range<u64>, jobs: usize) -> Result<Score, Failure> {
        let evidence = self.folder.clone().map(Evidence::in_folder).unwrap_or_default();
        let score = Mutex::new(Score { seeds, evidence, ..Score::default() });
        std::thread::scope(|scope| {
            let thread = || std::thread::Builder::new().stack_size(STACK_BYTES);
            let _watching = progress::warn_of_hangs(self.programs).map_err(Failure::error)?;
            let workers = (0..jobs).map(|_| thread().spawn_scoped(scope, || self.work(&score)));
            let workers = workers.collect::<Result<Vec<_>, _>>().map_err(Failure::error)?;
            let ended = |_| Err(Failure::error("a worker has panicked"));
            workers.into_iter().try_for_each(|worker| worker.join().unwrap_or_else(ended))
        })?;
        Ok(score.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn work(&self, score: &Mutex<Score>) -> Result<(), Failure> {
        let score = || score.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let Some(seed) = score().seeds.next() else { return Ok(()) };
            let _in_progress = progress::begin(seed);
            let (name, text) = (format!("seed{seed}.mlir"), self.programs.generate(seed));
            let module = Module::parse(&Context::new(), &name, text)?;
            let finding = self.examiner.examine(&module, Passing::for_seed(seed));
            let new_fault = score().count(finding, self.keeps_going);
            if let Some(fault) = new_fault {
                let text = self.smallest(&module, Passing::for_seed(seed), &fault)?;
                let path = score().evidence.save(&name, &text)?;
                tool::report(self.explain(path, text, fault)?);
            }
        }
    }

    fn smallest(
        &self,
        module: &Module,
        passings: &[Passing],
        fault: &Fault,
    ) -> Result<String, Failure> {
        if !self.shrinks {
            return Ok(reduce::text_of(module));
        }
        let mut attempts = 0..MAX_SHRINKING_ATTEMPTS;
        reduce::shrink(module, &mut |_, smaller| {
            Ok(attempts.next().is_some() && self.examiner.shows(fault, smaller, passings))
        })
    }

    /// Finds the fault again in the saved file, so that the message points into that.
    fn explain(&self, path: PathBuf, text: String, first: Fault) -> Result<Diagnostic, Failure> {
        let name = path.display().to_string();
        let fault = match self
            .examiner
            .examine(&Module::parse(&Context::new(), &name, text)?, Passing::ALL)
        {
            Finding::Fault(fault) => fault,
            _ => first,
        };
        let command = quote::command(self.replay.join(&OsString::from(name)));
        Ok(fault
            .diagnostic
            .with_note(Diagnostic::new(Severity::Note, format!("to replay it:\n{command}"))))
    }
}

impl Score {
    /// Gives back a fault that is the first of its kind.
    pub fn count(&mut self, finding: Finding, keeps_going: bool) -> Option<Fault> {
        match finding {
            Finding::Agreed { inputs } => {
                self.agreed += 1;
                self.inputs += inputs;
            }
            Finding::Undecided(warning) => {
                self.undecided += 1;
                tool::report(warning);
            }
            Finding::Fault(fault) => {
                let count = self.faults.entry(fault.kind.clone()).or_default();
                *count += 1;
                if !keeps_going {
                    self.seeds = 0..0;
                }
                return (*count == 1).then_some(fault);
            }
        }
        None
    }
}
