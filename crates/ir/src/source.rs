//! Input as people save it, and the way back from a position to its text.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::SystemTime;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::{Diagnostic, Position, Result};

const GIB: u64 = 1 << 30;
/// The limit for a file that MLIR can read in place.
const MAX_FILE_BYTES: u64 = 64 * GIB;
/// The limit for whatever has to be copied into memory first, such as a pipe.
const MAX_COPIED_BYTES: u64 = 2 * GIB;
const BYTECODE_MAGIC: &[u8] = b"ML\xefR";

/// MLIR text or bytecode with a name. Clones share it.
///
/// A byte order mark is dropped and UTF-16 becomes UTF-8. A file that needs neither stays on disk.
#[derive(Clone)]
pub struct Source(Arc<Contents>);

struct Contents {
    name: String,
    storage: Storage,
    length: usize,
    is_bytecode: bool,
    line_starts: OnceLock<Vec<usize>>,
}

enum Storage {
    /// Followed by a NUL, since MLIR's lexer reads one byte past the end.
    Memory(Vec<u8>),
    /// Opened again when a line is first wanted, unless it has changed by then.
    Disk { modified: Option<SystemTime>, file: OnceLock<Option<File>> },
}

impl Source {
    /// The contents of a file, or of standard input if `path` is `-`.
    pub fn open(path: &Path) -> Result<Self> {
        let name = if path == "-" { "<stdin>".into() } else { path.to_string_lossy() };
        let source = match path == "-" {
            true => Self::copy(&name, io::stdin().lock(), 0),
            false => Self::open_file(&name, path),
        };
        source.map_err(|error| unreadable(&name, &error))
    }

    /// Text or bytecode that locations and diagnostics will call `name`.
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        if let Some(encoding) = foreign_encoding(&bytes) {
            bytes = encoding.decode(&bytes).0.into_owned().into_bytes();
        }
        let (length, is_bytecode) = (bytes.len(), bytes.starts_with(BYTECODE_MAGIC));
        bytes.reserve_exact(1);
        bytes.push(0);
        Self::with_storage(name, Storage::Memory(bytes), length, is_bytecode)
    }

    fn with_storage(name: &str, storage: Storage, length: usize, is_bytecode: bool) -> Self {
        let (name, line_starts) = (name.to_owned(), OnceLock::new());
        Self(Arc::new(Contents { name, storage, length, is_bytecode, line_starts }))
    }

    fn open_file(name: &str, path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        let mut start = [0; BYTECODE_MAGIC.len()];
        let in_place = metadata.is_file()
            && path == name
            && file.read_exact_at(&mut start, 0).is_ok()
            && foreign_encoding(&start).is_none();
        if !in_place {
            return Self::copy(name, file, metadata.len());
        }
        refuse_above(MAX_FILE_BYTES, metadata.len())?;
        let storage = Storage::Disk { modified: metadata.modified().ok(), file: OnceLock::new() };
        Ok(Self::with_storage(name, storage, metadata.len() as usize, start == BYTECODE_MAGIC))
    }

    fn copy(name: &str, reader: impl Read, expected_length: u64) -> io::Result<Self> {
        refuse_above(MAX_COPIED_BYTES, expected_length)?;
        let mut bytes = Vec::with_capacity(expected_length as usize + 1);
        let mut reader = reader.take(MAX_COPIED_BYTES);
        reader.read_to_end(&mut bytes)?;
        let more = reader.into_inner().read(&mut [0])?;
        refuse_above(MAX_COPIED_BYTES, (bytes.len() + more) as u64)?;
        Ok(Self::new(name, bytes))
    }

    /// What locations and diagnostics call it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.0.length
    }

    /// Whether it is bytecode rather than text.
    pub fn is_bytecode(&self) -> bool {
        self.0.is_bytecode
    }

    /// All of it, read again if it is on disk.
    pub fn bytes(&self) -> Result<Cow<'_, [u8]>> {
        self.read(0..self.size())
    }

    /// The position of the byte at `offset`.
    pub fn position(&self, offset: usize) -> Position {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset);
        let column = offset - starts[line - 1] + 1;
        Position { file: self.name().to_owned(), line: line as u32, column: column as u32 }
    }

    /// The bytes with the NUL that follows them, if they are in memory.
    pub(crate) fn terminated(&self) -> Option<&[u8]> {
        match &self.0.storage {
            Storage::Memory(bytes) => Some(bytes),
            Storage::Disk { .. } => None,
        }
    }

    /// Some of it, read again if it is on disk.
    pub fn read(&self, range: Range<usize>) -> Result<Cow<'_, [u8]>> {
        let range = range.start.min(self.size())..range.end.min(self.size());
        match &self.0.storage {
            Storage::Memory(bytes) => Ok(Cow::Borrowed(&bytes[range])),
            Storage::Disk { modified, file } => {
                let unchanged = |file: &File| {
                    file.metadata().is_ok_and(|metadata| metadata.modified().ok() == *modified)
                };
                let file = file.get_or_init(|| File::open(self.name()).ok().filter(unchanged));
                let mut bytes = Vec::with_capacity(range.len() + 1);
                bytes.resize(range.len(), 0);
                file.as_ref()
                    .ok_or_else(|| io::Error::other("it has changed"))
                    .and_then(|file| file.read_exact_at(&mut bytes, range.start as u64))
                    .map_err(|error| unreadable(self.name(), &error))?;
                Ok(Cow::Owned(bytes))
            }
        }
    }

    /// Shows `visit` some of the bytes a block at a time, each with its offset, until it fails.
    /// No block ends inside a keyword.
    pub(crate) fn scan(
        &self,
        range: Range<usize>,
        mut visit: impl FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut offset, end) = (range.start, range.end.min(self.size()));
        if self.terminated().is_some() {
            return visit(offset, &self.read(range)?);
        }
        let failed = |error| unreadable(self.name(), &error);
        let file = File::open(self.name()).map_err(failed)?;
        let mut buffer = vec![0; range.len().min(1 << 17)];
        while offset < end {
            let length = buffer.len().min(end - offset);
            let mut block = &mut buffer[..length];
            file.read_exact_at(block, offset as u64).map_err(failed)?;
            let gap = || block.iter().rposition(|byte| !byte.is_ascii_lowercase());
            if let Some(last) = (offset + length < end).then(gap).flatten() {
                block = &mut block[..=last];
            }
            visit(offset, block)?;
            offset += block.len();
        }
        Ok(())
    }

    /// Where a line of text lies, without its line feed. Lines count from 1.
    pub(crate) fn line(&self, line: u32) -> Option<Range<usize>> {
        let starts = (!self.is_bytecode()).then(|| self.line_starts())?;
        let start = *starts.get((line as usize).checked_sub(1)?)?;
        Some(start..starts.get(line as usize).map_or(self.size(), |next| next - 1))
    }

    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let mut starts = vec![0];
            // A file that has gone has no more lines to find.
            let _ = self.scan(0..self.size(), |offset, block| {
                starts.extend(memchr::memchr_iter(b'\n', block).map(|at| offset + at + 1));
                Ok(())
            });
            starts
        })
    }
}

/// The encoding of text that MLIR can't read as it is. It does read UTF-8 without a byte order
/// mark, and passes over the accents of an 8-bit encoding in comments.
fn foreign_encoding(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => Some(UTF_16LE),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => Some(UTF_16BE),
        _ => Encoding::for_bom(start).map(|(encoding, _)| encoding),
    }
}

fn refuse_above(limit: u64, length: u64) -> io::Result<()> {
    match length > limit {
        true => {
            Err(io::Error::other(format!("it is larger than the limit of {} GiB", limit / GIB)))
        }
        false => Ok(()),
    }
}

fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot read {name}: {error}"))
}
