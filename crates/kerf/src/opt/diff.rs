//! Differences between two texts, line by line.

use std::fmt::Write;
use std::time::Duration;

use similar::{ChangeTag, TextDiff};

use crate::tool::quote;

/// How to show a difference.
#[derive(Clone, Copy)]
pub(super) struct Style {
    /// The unchanged lines around each change. With none, changes have no headers either.
    pub context: usize,
    pub is_coloured: bool,
}

impl Style {
    /// The changes in unified form, with a line feed before each line; empty if there are none.
    pub fn diff(self, before: &str, after: &str) -> String {
        // Past the time limit the diff is still right, only longer.
        let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(before, after);
        let mut text = String::new();
        for hunk in diff.unified_diff().context_radius(self.context).iter_hunks() {
            if self.context > 0 {
                self.line(&mut text, Some(CYAN), &hunk.header().to_string());
            }
            for change in hunk.iter_changes() {
                let colour = match change.tag() {
                    ChangeTag::Delete => Some(RED),
                    ChangeTag::Insert => Some(GREEN),
                    ChangeTag::Equal => None,
                };
                let line = quote::one_line(change.value().trim_end_matches(['\r', '\n']));
                self.line(&mut text, colour, &format!("{}{line}", change.tag()));
            }
        }
        text
    }

    fn line(self, text: &mut String, colour: Option<u8>, line: &str) {
        let _ = match colour.filter(|_| self.is_coloured) {
            Some(colour) => write!(text, "\n\x1b[{colour}m{line}\x1b[0m"),
            None => write!(text, "\n{line}"),
        };
    }
}

const RED: u8 = 31;
const GREEN: u8 = 32;
const CYAN: u8 = 36;
