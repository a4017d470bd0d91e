//! `kerf check`.

use std::ops::Range;
use std::path::PathBuf;

use kerf_interp::Memory;
use kerf_ir::{Context, Diagnostic, Module, ParseOptions, Source, one_line};

use crate::check::flags::SearchFlags;
use crate::check::record;
use crate::check::replay::{Evidence, Rules};
use crate::tool::{self, Failure, Status};

/// Test that the functions of one file give the results of another's
#[derive(clap::Args)]
pub(super) struct Arguments {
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
    #[command(flatten)]
    search: SearchFlags,
}

pub(super) fn run(arguments: &Arguments) -> Result<(), Failure> {
    // One context would rename the second file's resources.
    let read = |path: &PathBuf| {
        let context = Context::new();
        context.allow_unregistered_dialects(arguments.allow_unregistered_dialect);
        arguments.irdl_file.iter().try_for_each(|file| context.load_irdl(file))?;
        let source = Source::open(path)?;
        Module::load(
            &context,
            &source,
            &ParseOptions { part: after_prints(&source)?, ..ParseOptions::default() },
        )
    };
    let (before, after) = (read(&arguments.before)?, read(&arguments.after)?);
    let mut options = arguments.search.options();
    let inputs = arguments.search.load_inputs(&before, &mut options)?;
    let memory = if arguments.strict_memory { Memory::Strict } else { Memory::Lenient };
    let baseline = record(before, &options, &inputs)?;
    let report = baseline.check(&after, memory);

    report.unchecked.iter().for_each(tool::report);
    if let Some(difference) = &report.difference {
        let found = &difference.diagnostic;
        let message = format!("@{} differs: {}", one_line(&difference.function), found.message());
        // A place in the second file can only be quoted from its own context.
        let quoted = after.context().with_source_lines(found.clone().with_message(message));
        let (kept, texts) = (
            arguments.reproducer_dir.as_deref(),
            [baseline.module(), &after].map(Module::to_string),
        );
        let mut evidence = Evidence::below(kept, &texts);
        // A pipe can't be read again.
        let mut lasting = |path: &PathBuf, name, text: &str| match kept.is_none()
            && path != "-"
            && path.is_file()
        {
            true => Ok(path.clone()),
            false => evidence.save(name, text),
        };
        let before = lasting(&arguments.before, "before.mlir", &texts[0])?;
        let after = lasting(&arguments.after, "after.mlir", &texts[1])?;
        let has_unknown_dialects =
            arguments.allow_unregistered_dialect || arguments.irdl_file.is_some();
        let rules = Rules { options: &options, memory, has_unknown_dialects };
        let explained = evidence.explain(quoted, [&before, &after], difference, rules)?;
        return Err(Failure::new(Status::Differs, explained));
    }
    if report.passed() {
        return tool::print(format_args!("no difference in {report}\n"));
    }
    let message = match (report.unchecked.len(), report.functions) {
        (0, _) => "there is no function to check".to_owned(),
        (unchecked, 0) => format!("{unchecked} not checked, and none passed"),
        (unchecked, _) => format!("{unchecked} not checked; no difference in {report}"),
    };
    Err(Failure::new(Status::Undecided, Diagnostic::error(message)))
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
