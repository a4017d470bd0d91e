//! Errors, warnings and remarks that point at the source.

use std::collections::HashMap;
use std::fmt;

use mlir_sys::MlirDiagnostic;

use crate::{Location, Position, Source, ffi};

/// The result of anything that can fail at a place in a program.
pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// Lines longer than this, such as those with weights, are quoted around the column only.
const QUOTED_BYTES: usize = 200;

/// How serious a [`Diagnostic`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    /// The job failed.
    Error,
    /// The job went on, but something is suspect.
    Warning,
    /// Detail that belongs to another diagnostic.
    Note,
    /// Information that was asked for.
    Remark,
}

/// A message with its file, line, column and source line. It borrows nothing.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
pub struct Diagnostic(Box<Contents>);

#[derive(Clone, PartialEq, Eq)]
struct Contents {
    severity: Severity,
    message: String,
    position: Option<Position>,
    quote: Option<Quote>,
    notes: Vec<Diagnostic>,
}

#[derive(Clone, PartialEq, Eq)]
struct Quote {
    line: String,
    /// White space as wide as the part of `line` before the column.
    indent: String,
}

impl Diagnostic {
    /// A diagnostic without a place.
    pub fn new(severity: Severity, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self(Box::new(Contents { severity, message, position: None, quote: None, notes: vec![] }))
    }

    /// An error without a place; [`Op::error`](crate::Op::error) makes one that has it.
    pub fn error(message: impl fmt::Display) -> Self {
        Self::new(Severity::Error, message)
    }

    /// The same diagnostic at `position`.
    #[must_use]
    pub fn at(mut self, position: Option<Position>) -> Self {
        self.0.position = position;
        self.0.quote = None;
        self
    }

    /// The same diagnostic, as an error, a warning, a remark or a note.
    #[must_use]
    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.0.severity = severity;
        self
    }

    /// The same diagnostic, saying something else.
    #[must_use]
    pub fn with_message(mut self, message: impl fmt::Display) -> Self {
        self.0.message = message.to_string();
        self
    }

    /// The same diagnostic, followed by `note`, whatever severity that had.
    #[must_use]
    pub fn with_note(mut self, mut note: Diagnostic) -> Self {
        note.0.severity = Severity::Note;
        self.0.notes.push(note);
        self
    }

    /// How serious it is.
    pub fn severity(&self) -> Severity {
        self.0.severity
    }

    /// Whether the severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.0.severity == Severity::Error
    }

    /// The text, without place or severity.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place, if it has one.
    pub fn position(&self) -> Option<&Position> {
        self.0.position.as_ref()
    }

    /// The notes that follow it.
    pub fn notes(&self) -> &[Diagnostic] {
        &self.0.notes
    }

    pub(crate) fn from_raw(raw: MlirDiagnostic) -> Self {
        let severity = match mlir!(mlirDiagnosticGetSeverity(raw)) {
            mlir_sys::MlirDiagnosticSeverity_MlirDiagnosticWarning => Severity::Warning,
            mlir_sys::MlirDiagnosticSeverity_MlirDiagnosticNote => Severity::Note,
            mlir_sys::MlirDiagnosticSeverity_MlirDiagnosticRemark => Severity::Remark,
            _ => Severity::Error,
        };
        let message = ffi::text(|sink, data| mlir!(mlirDiagnosticPrint(raw, sink, data)));
        let position = Location::wrap(mlir!(mlirDiagnosticGetLocation(raw))).position();
        (0..mlir!(mlirDiagnosticGetNumNotes(raw)))
            .map(|note| Self::from_raw(mlir!(mlirDiagnosticGetNote(raw, note))))
            // MLIR appends the op in generic form, which may be a whole module. The quote shows it.
            .filter(|note| !note.message().starts_with("see current operation: "))
            .fold(Self::new(severity, message).at(position), Self::with_note)
    }

    /// Lets `change` edit the position of the diagnostic and of each note.
    pub(crate) fn relocate(&mut self, change: &impl Fn(&mut Position)) {
        self.0.position.iter_mut().for_each(change);
        self.0.notes.iter_mut().for_each(|note| note.relocate(change));
    }

    pub(crate) fn without_quotes(mut self) -> Self {
        self.0.quote = None;
        self.0.notes = self.0.notes.drain(..).map(Self::without_quotes).collect();
        self
    }

    pub(crate) fn quote(&mut self, sources: &HashMap<String, Source>) {
        if let Some(position) = &self.0.position
            && let Some(source) = sources.get(&position.file)
        {
            self.0.quote = Quote::new(source, position);
        }
        self.0.notes.iter_mut().for_each(|note| note.quote(sources));
    }
}

impl Quote {
    fn new(source: &Source, position: &Position) -> Option<Self> {
        let line = source.line(position.line)?;
        let column = (position.column.saturating_sub(1) as usize).min(line.len());
        let start = if line.len() > QUOTED_BYTES { column.saturating_sub(60) } else { 0 };
        let end = line.len().min(start + QUOTED_BYTES);
        let text = source.read(line.start + start..line.start + end).ok()?;
        let (before, after) = text.split_at_checked(column - start)?;
        let dots = |cut: bool| if cut { "…" } else { "" };
        let before = format!("{}{}", dots(start > 0), String::from_utf8_lossy(before));
        let whole = format!("{before}{}{}", String::from_utf8_lossy(after), dots(end < line.len()));
        Some(Self {
            line: printable(whole.trim_end_matches('\r')),
            indent: before.chars().map(|c| if c == '\t' { c } else { ' ' }).collect(),
        })
    }
}

/// Keeps the input's control characters away from the terminal.
fn printable(text: &str) -> String {
    let is_safe = |c: char| !c.is_control() || matches!(c, '\t' | '\n');
    text.chars().map(|c| if is_safe(c) { c } else { '\u{fffd}' }).collect()
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
            Self::Remark => "remark",
        })
    }
}

/// Prints as Clang and `mlir-opt` do, which editors and CI systems know how to follow.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(position) = &self.0.position {
            write!(f, "{}: ", printable(&position.to_string()).replace('\n', "\\n"))?;
        }
        write!(f, "{}: {}", self.0.severity, printable(&self.0.message))?;
        if let Some(Quote { line, indent }) = &self.0.quote {
            write!(f, "\n{line}\n{indent}^")?;
        }
        self.0.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

debug_as_display!(Diagnostic);
