//! Replaces the names of values and of aliases in printed IR.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::assign::Names;
use super::{digest, is_in_name};
use crate::Value;

/// `text` with stable names. `tagged` has the same values in the same order, under their tags.
pub(super) fn respell<'m>(
    text: &str,
    tagged: &str,
    values: &FxHashMap<String, Value<'m>>,
    names: &Names<'m>,
) -> String {
    let aliases = aliases(text);
    let mut tags = tokens(tagged).map(|token| &tagged[token]).filter(|tag| tag.starts_with('%'));
    substitute(text, |token| {
        if !text[token.clone()].starts_with('%') {
            return Some((aliases.get(&text[token.clone()])?.clone(), token.end));
        }
        let tag = tags.next()?;
        let value = *values.get(tag).or_else(|| values.get(&format!("{tag}#0")))?;
        match value.defining_op().and(definition_end(text, token.start)) {
            Some(end) => Some((names.definition(value)?, end)),
            None => Some((names.operand(value)?, token.end)),
        }
    })
}

/// Shows `replace` every token. It may return new text, and where the old text ends.
fn substitute(
    text: &str,
    mut replace: impl FnMut(Range<usize>) -> Option<(String, usize)>,
) -> String {
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for token in tokens(text) {
        if let Some((new, end)) = replace(token.clone()).filter(|_| token.start >= copied) {
            result.extend([&text[copied..token.start], &new]);
            copied = end;
        }
    }
    result + &text[copied..]
}

/// Where `%a, %b:2` ends, if that starts a line at `start` and an `=` follows.
fn definition_end(text: &str, start: usize) -> Option<usize> {
    let before = text[..start].trim_end_matches(' ');
    let starts_line = before.is_empty() || before.ends_with('\n');
    let rest = starts_line.then(|| &text[start..])?;
    let length = rest.find(|c| !is_in_name(c) && !"%:, ".contains(c))?;
    rest[length..].starts_with('=').then(|| start + rest[..length].trim_end().len())
}

/// MLIR numbers `#map`, `#map1`, … in order of use. These new names depend on what they stand for.
fn aliases(text: &str) -> FxHashMap<&str, String> {
    let (mut aliases, mut taken) = (FxHashMap::<&str, String>::default(), FxHashSet::default());
    let definitions = text.lines().filter(|line| line.starts_with(['#', '!']));
    for (name, meaning) in definitions.filter_map(|line| line.split_once(" = ")) {
        let meaning = substitute(meaning, |token| {
            Some((aliases.get(&meaning[token.clone()])?.clone(), token.end))
        });
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_');
        let mut new = format!("{stem}_{}", digest(&meaning));
        while !taken.insert(new.clone()) {
            new.push('_');
        }
        aliases.insert(name, new);
    }
    aliases
}

/// Each `%value`, `%value#1`, `#name` and `!name` outside strings.
fn tokens(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let start = next + text[next..].find(['%', '#', '!', '"'])?;
            let (sigil, rest) = (text.as_bytes()[start], &text[start + 1..]);
            if sigil == b'"' {
                // The printer writes a quote inside a string as `\22`.
                next = start + rest.find('"')? + 2;
                continue;
            }
            let length = rest.find(|c| !(is_in_name(c) || (c == '#' && sigil == b'%')));
            next = start + 1 + length.unwrap_or(rest.len());
            return Some(start..next);
        }
    })
}
