//! Shrinks extents, and the sizes and offsets that go with them.
//!
//! One extent shows up in many types and attributes, by rules that differ from op to op. So this
//! changes equal numbers in the text together, and lets the parser say which attempts are valid.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::Regex;

struct Number {
    at: Range<usize>,
    value: u64,
    is_extent: bool,
    /// A stride of 0 is valid, but would only puzzle the reader.
    least: u64,
}

/// Which numbers to change, and to what.
#[derive(Clone, Copy)]
enum Change {
    /// Every number of this value, or only the extents.
    Equal { from: u64, to: u64, extents_only: bool },
    /// Every even number from this one up is halved, which keeps sums and many products in step.
    HalveFrom(u64),
    /// One number that is no extent, by its index.
    Single { index: usize, to: u64 },
}

/// One of the variants of `text` with smaller numbers; the boldest come first.
pub(super) fn candidate(text: &str, index: usize) -> Option<String> {
    let numbers = numbers(text);
    let change = changes(&numbers).nth(index)?;
    let (mut result, mut copied) = (String::with_capacity(text.len()), 0);
    for (index, number) in numbers.iter().enumerate() {
        if let Some(new) = change.applied(index, number) {
            result.extend([&text[copied..number.at.start], &new.to_string()]);
            copied = number.at.end;
        }
    }
    Some(result + &text[copied..])
}

fn changes(numbers: &[Number]) -> impl Iterator<Item = Change> {
    let smaller = |from: u64, least: u64| {
        let tries = [least, least + 1, from / 2, from - from / 4, from.saturating_sub(1)];
        BTreeSet::from(tries).into_iter().filter(move |to| (least..from).contains(to))
    };
    let extents = numbers.iter().filter(|number| number.is_extent && number.value > 1);
    let extents = extents.map(|number| number.value).collect::<BTreeSet<_>>();
    let together = extents.into_iter().rev().flat_map(move |from| {
        let equal = smaller(from, 1).flat_map(move |to| {
            [false, true].map(|extents_only| Change::Equal { from, to, extents_only })
        });
        equal.chain([Change::HalveFrom(from)])
    });
    let others = numbers.iter().enumerate().filter(|(_, number)| !number.is_extent);
    together.chain(others.flat_map(move |(index, number)| {
        smaller(number.value, number.least).map(move |to| Change::Single { index, to })
    }))
}

impl Change {
    fn applied(self, at: usize, number: &Number) -> Option<u64> {
        let value = number.value;
        match self {
            Self::Equal { from, to, extents_only } => {
                (value == from && (number.is_extent || !extents_only)).then_some(to)
            }
            Self::HalveFrom(least) => {
                (value >= least && value.is_multiple_of(2)).then_some(value / 2)
            }
            Self::Single { index, to } => (index == at).then_some(to),
        }
    }
}

/// The extents of shaped types and the integers that stand alone, outside strings and constants.
fn numbers(text: &str) -> Vec<Number> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r#""[^"]*"|dense<[^>]*>|(?:tensor|memref|vector)<((?:[\d?\[\]]+x)+)|[\[ ](\d+)\b[.x]?"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    let mut numbers = Vec::new();
    for token in TOKEN.captures_iter(text) {
        let whole = token.get(2).filter(|_| !token[0].ends_with(['.', 'x']));
        let Some(found) = token.get(1).or(whole) else { continue };
        let mut start = found.start();
        for digits in found.as_str().split(|c: char| !c.is_ascii_digit()) {
            if let Ok(value) = digits.parse() {
                let (at, least) = (start..start + digits.len(), is_stride(&text[start..]).into());
                numbers.push(Number { at, value, is_extent: whole.is_none(), least });
            }
            start += digits.len() + 1;
        }
    }
    numbers
}

/// Whether `rest` starts inside the last of a slice's three lists.
fn is_stride(rest: &str) -> bool {
    let end = rest.find([']', '\n']).unwrap_or(0);
    rest[end..].starts_with("] :") || rest[end..].starts_with("] {")
}
