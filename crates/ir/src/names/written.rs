//! Finds the names that the source has at a location. This looks at a few tokens and is no parser.

use super::is_in_name;
use crate::{Context, Location};

/// How far before an op its results' names are looked for.
const BYTES_BEFORE: usize = 1024;
const BYTES_AFTER: usize = 256;

/// `%name`, or `%name:count`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Group {
    pub name: String,
    pub count: usize,
}

/// What stands at the location of an op or a block argument.
#[derive(Debug, PartialEq)]
pub(super) struct Written {
    /// The op's name as it was spelled, perhaps without its dialect; empty for an argument.
    pub op: String,
    pub groups: Vec<Group>,
}

impl Written {
    pub fn at(context: &Context, location: Location<'_>) -> Option<Self> {
        let position = location.position()?;
        let source = context.sources().get(&position.file)?.clone();
        let offset = source.line(position.line)?.start + position.column.checked_sub(1)? as usize;
        let start = offset.saturating_sub(BYTES_BEFORE);
        let text = source.read(start..offset + BYTES_AFTER).ok()?;
        let (before, after) = text.split_at_checked(offset - start)?;
        Self::between(&String::from_utf8_lossy(before), &String::from_utf8_lossy(after))
    }

    fn between(before: &str, after: &str) -> Option<Self> {
        let word = |text: &str| text.split(|c| !is_in_name(c)).next().unwrap_or("").to_owned();
        if let Some(name) = after.strip_prefix('%').map(word).filter(|name| is_valid(name)) {
            return Some(Self { op: String::new(), groups: vec![Group { name, count: 1 }] });
        }
        let mut groups = Vec::new();
        let mut rest = before.trim_end().strip_suffix('=');
        while let Some(list) = rest {
            let (earlier, group) = list.rsplit_once('%')?;
            let (name, count) = group.split_once(':').unwrap_or((group, "1"));
            let name = Some(name.trim()).filter(|name| is_valid(name))?.to_owned();
            groups.insert(0, Group { name, count: count.trim().parse::<u32>().ok()? as usize });
            // A comment on the line above may end in a comma too.
            let is_code = |text: &&str| !text.rsplit('\n').next().unwrap_or("").contains("//");
            rest = earlier.trim_end().strip_suffix(',').filter(is_code);
        }
        (!groups.is_empty()).then(|| Self { op: word(after.trim_start_matches('"')), groups })
    }

    pub fn value_count(&self) -> usize {
        self.groups.iter().map(|group| group.count).sum()
    }
}

fn is_valid(name: &str) -> bool {
    match name.starts_with(|c: char| c.is_ascii_digit()) {
        true => name.chars().all(|c| c.is_ascii_digit()),
        false => !name.is_empty() && name.chars().all(is_in_name),
    }
}
