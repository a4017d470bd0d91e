//! The one error type of the crate.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::ElementKind;

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A violated precondition, a malformed file or a failed system call.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message explains its fields")]
pub enum Error {
    #[error("expected {expected} elements, found {found}")]
    Kind { expected: ElementKind, found: ElementKind },
    #[error("expected shape {expected:?}, found {found:?}")]
    Shape { expected: Vec<usize>, found: Vec<usize> },
    #[error("expected an axis below rank {rank}, found {axis}")]
    Axis { axis: usize, rank: usize },
    #[error("expected an index inside shape {shape:?}, found {index:?}")]
    Index { index: Vec<usize>, shape: Vec<usize> },
    #[error(
        "expected a window inside extent {extent} of axis {axis}, \
         found offset {offset}, size {size} and step {step}"
    )]
    Window { axis: usize, extent: usize, offset: usize, size: usize, step: isize },
    #[error("expected a size that fits in an address, found shape {shape:?} of {kind}")]
    Overflow { kind: ElementKind, shape: Vec<usize> },
    #[error("expected {expected} bytes, found {found}")]
    Length { expected: usize, found: usize },
    #[error("out of memory: can't allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    #[error("expected a value that fits in {kind}, found {value}")]
    Range { kind: ElementKind, value: String },
    #[error("expected a tensor on the host, found it resident on {device}")]
    Resident { device: String },
    #[error("{device}: {message}")]
    Device { device: String, message: String },
    /// Any other precondition, or malformed text or file contents.
    #[error("expected {expected}, found {found}")]
    Invalid { expected: String, found: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("{}: {error}", path.display())]
    File { path: PathBuf, error: Box<Error> },
}

impl Error {
    pub(crate) fn invalid(expected: impl Display, found: impl Display) -> Self {
        Self::Invalid { expected: expected.to_string(), found: found.to_string() }
    }

    /// Like [`Error::invalid`] for text from outside, which is escaped and cut short.
    pub(crate) fn unexpected_text(expected: impl Display, text: &str) -> Self {
        const SHOWN: usize = 60;
        match text.char_indices().nth(SHOWN) {
            _ if text.is_empty() => Self::invalid(expected, "nothing"),
            Some((end, _)) => Self::invalid(expected, format_args!("{:?}...", &text[..end])),
            None => Self::invalid(expected, format_args!("{text:?}")),
        }
    }

    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self::File { path: path.to_owned(), error: Box::new(self) }
    }
}

/// Returns [`Error::Invalid`] unless the condition holds. Both texts are format strings.
macro_rules! ensure {
    ($condition:expr, $expected:literal, $($found:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::invalid(format_args!($expected), format_args!($($found)+)));
        }
    };
}
pub(crate) use ensure;

pub(crate) fn same_kind(expected: ElementKind, found: ElementKind) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Kind { expected, found }) }
}

pub(crate) fn same_shape(expected: &[usize], found: &[usize]) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(Error::Shape { expected: expected.to_vec(), found: found.to_vec() })
}

pub(crate) fn same_length(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Length { expected, found }) }
}

pub(crate) fn enough_bytes(expected: usize, found: usize) -> Result<()> {
    if expected <= found { Ok(()) } else { Err(Error::Length { expected, found }) }
}
