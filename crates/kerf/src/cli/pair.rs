//! What `kerf check` and `kerf prove` share: two programs, and the report of a difference.

use std::ops::Range;
use std::path::PathBuf;

use kerf_interp::{CheckOptions, Difference, Memory};
use kerf_ir::{Context, Module, ParseOptions, Source, one_line};

use crate::check::replay::{Evidence, Rules};
use crate::tool::{Failure, Status};

#[derive(clap::Args)]
pub(super) struct Pair {
    /// The program whose results count as right
    before: PathBuf,
    /// The program that must give them too
    after: PathBuf,
    /// Count a leak, or a write to an argument that was a tensor, as a difference
    #[arg(long)]
    strict_memory: bool,
    /// Accept ops, types and attributes of unknown dialects
    #[arg(long)]
    allow_unregistered_dialect: bool,
    /// Load the dialects that this file describes in IRDL
    #[arg(long, value_name = "FILE")]
    irdl_file: Option<PathBuf>,
    /// Keep both programs and the input of a difference here
    #[arg(long, value_name = "DIR")]
    reproducer_dir: Option<PathBuf>,
}

impl Pair {
    pub fn read(&self) -> kerf_ir::Result<[Module; 2]> {
        // One context would rename the second file's resources.
        let read = |path: &PathBuf| {
            let context = Context::new();
            context.allow_unregistered_dialects(self.allow_unregistered_dialect);
            self.irdl_file.iter().try_for_each(|file| context.load_irdl(file))?;
            let source = Source::open(path)?;
            crate::import::load_or(&source, |source| {
                let options =
                    ParseOptions { part: after_prints(source)?, ..ParseOptions::default() };
                Module::load(&context, source, &options)
            })
        };
        Ok([read(&self.before)?, read(&self.after)?])
    }

    pub fn memory(&self) -> Memory {
        if self.strict_memory { Memory::Strict } else { Memory::Lenient }
    }

    /// Fails with what differs, and with the command that shows it again.
    pub fn fail(
        &self,
        modules: [&Module; 2],
        difference: &Difference,
        options: &CheckOptions,
    ) -> Result<(), Failure> {
        let found = &difference.diagnostic;
        let message = format!("@{} differs: {}", one_line(&difference.function), found.message());
        // A place in the second file can only be quoted from its own context.
        let quoted = modules[1].context().with_source_lines(found.clone().with_message(message));
        let (kept, texts) = (self.reproducer_dir.as_deref(), modules.map(Module::to_string));
        let mut evidence = Evidence::below(kept, &texts);
        // A pipe can't be read again.
        let mut lasting = |path: &PathBuf, name, text: &str| match kept.is_none()
            && path != "-"
            && path.is_file()
        {
            true => Ok(path.clone()),
            false => evidence.save(name, text),
        };
        let before = lasting(&self.before, "before.mlir", &texts[0])?;
        let after = lasting(&self.after, "after.mlir", &texts[1])?;
        let has_unknown_dialects = self.allow_unregistered_dialect || self.irdl_file.is_some();
        let rules = Rules { options, memory: self.memory(), has_unknown_dialects };
        Err(Failure::new(
            Status::Differs,
            evidence.explain(quoted, [&before, &after], difference, rules)?,
        ))
    }
}

/// `transform.print` writes to the same stream as the tool that runs it. In such output this finds
/// the last module, with the aliases before it.
fn after_prints(source: &Source) -> kerf_ir::Result<Option<Range<usize>>> {
    const MARK: &[u8] = b"[[[ IR printer:";
    if *source.read(0..MARK.len().min(source.size()))? != *MARK {
        return Ok(None);
    }
    let text = source.read(0..source.size())?;
    let lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let module = lines
        .iter()
        .rposition(|line| line.starts_with(b"module") || line.starts_with(b"\"builtin.module"));
    let printed =
        lines[..module.unwrap_or(0)].iter().rev().skip_while(|line| matches!(line[0], b'#' | b'!'));
    Ok(Some(printed.map(|line| line.len()).sum()..text.len()))
}
