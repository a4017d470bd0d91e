//! Response files: `@FILE` stands for the words in that file.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

use crate::tool::Failure;

/// More than this many are taken for files that name each other.
const MAX_FILES: usize = 1000;

/// The rest of a command line. As an iterator it expands nothing, so that `--input @x.npy` works.
pub(super) struct Words {
    pending: VecDeque<OsString>,
    files: usize,
}

impl Words {
    pub fn new(words: impl IntoIterator<Item = OsString>) -> Self {
        Self { pending: words.into_iter().collect(), files: 0 }
    }

    /// A word that names no file stays as it is, as in LLVM's tools.
    pub fn next_expanded(&mut self) -> Result<Option<OsString>, Failure> {
        while let Some(word) = self.next() {
            let path =
                word.as_bytes().strip_prefix(b"@").map(|name| Path::new(OsStr::from_bytes(name)));
            let Some(path) = path.filter(|path| path.exists()) else { return Ok(Some(word)) };
            let wrong = |why: &dyn std::fmt::Display| {
                Failure::usage(format!("response file {}: {why}", path.display()))
            };
            self.files += 1;
            if self.files > MAX_FILES {
                return Err(wrong(&"it leads back to itself"));
            }
            let bytes = std::fs::read(path).map_err(|error| wrong(&error))?;
            let text =
                encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
            let words = shlex::bytes::split(text.as_bytes())
                .ok_or_else(|| wrong(&"a quote is not closed"))?;
            words
                .into_iter()
                .rev()
                .for_each(|word| self.pending.push_front(OsString::from_vec(word)));
        }
        Ok(None)
    }
}

impl Iterator for Words {
    type Item = OsString;

    fn next(&mut self) -> Option<OsString> {
        self.pending.pop_front()
    }
}
