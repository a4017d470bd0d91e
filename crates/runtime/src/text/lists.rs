//! The values of a literal, and the shape that its brackets give them.

use crate::error::ensure;
use crate::{Error, Result, Shape};

/// Values in lists that are nested evenly.
#[derive(Default)]
pub(super) struct Lists<'a> {
    pub words: Vec<&'a str>,
    /// The length of the lists at each depth. The whole text counts as the outermost one.
    lengths: Vec<Option<usize>>,
    /// Whether commas stand between some neighbouring values, and only spaces between others.
    separators: [bool; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Open,
    Close,
    Comma,
    Word,
}

impl<'a> Lists<'a> {
    /// Commas are optional, and one may end a list.
    pub fn parse(text: &'a str) -> Result<Self> {
        let (mut lists, mut rest) = (Self::default(), text.trim_start());
        // The items so far in each open list, and the two tokens before this one.
        let (mut counts, mut previous) = (vec![0], [Token::Open; 2]);
        let (mut word_depth, mut greatest_depth) = (None, 0);
        while !rest.is_empty() {
            let (token, length) = next_token(rest);
            let depth = counts.len() - 1;
            match token {
                Token::Comma if matches!(previous[1], Token::Open | Token::Comma) => {
                    return Err(Error::unexpected_text("a value before the comma", rest));
                }
                Token::Comma => {}
                Token::Open => {
                    counts[depth] += 1;
                    counts.push(0);
                    greatest_depth = greatest_depth.max(depth + 1);
                }
                Token::Close => {
                    ensure!(depth > 0, "a `[` for each `]`", "a `]` too many");
                    lists.close(depth, counts.remove(depth))?;
                }
                Token::Word => {
                    counts[depth] += 1;
                    lists.words.push(&rest[..length]);
                    lists.separators[0] |= previous == [Token::Word, Token::Comma];
                    lists.separators[1] |= previous[1] == Token::Word;
                    word_depth = Some(word_depth.map_or(depth, |least: usize| least.min(depth)));
                }
            }
            (previous, rest) = ([previous[1], token], rest[length..].trim_start());
        }
        ensure!(counts.len() == 1, "a `]` for each `[`", "a `[` too many");
        let is_even = word_depth.is_none_or(|depth| depth == greatest_depth);
        ensure!(is_even, "lists that are nested evenly", "a value beside a list");
        lists.close(0, counts[0])?;
        Ok(lists)
    }

    fn close(&mut self, depth: usize, length: usize) -> Result<()> {
        self.lengths.resize(self.lengths.len().max(depth + 1), None);
        let first = *self.lengths[depth].get_or_insert(length);
        ensure!(first == length, "lists of one length", "lengths {first} and {length}");
        Ok(())
    }

    /// A lone value has rank 0, and `[1 2][3 4]` is as good as `[[1 2][3 4]]`.
    fn shape(&self) -> Shape {
        let lengths = self.lengths.iter().flatten().copied();
        lengths.skip(usize::from(self.lengths[0] == Some(1))).collect()
    }

    /// The shape of a literal that states none.
    pub fn implied_shape(&self) -> Result<Shape> {
        ensure!(self.lengths[0] != Some(0), "a value", "nothing");
        // `1,5 2,5` may have decimal commas, and no count would show that.
        let is_mixed = self.separators == [true; 2];
        ensure!(!is_mixed, "commas or else spaces between values", "both");
        Ok(self.shape())
    }

    /// Checks that nested brackets follow `shape`. One flat list suits any.
    pub fn require_shape(&self, shape: &[usize]) -> Result<()> {
        let found = self.shape();
        // IREE leaves out the outermost brackets, even around a single row.
        let agrees =
            found.len() <= 1 || shape == &found[..] || shape.strip_prefix(&[1]) == Some(&found);
        ensure!(agrees, "brackets for shape {shape:?}", "those of shape {found:?}");
        Ok(())
    }
}

/// The token that starts `text`, and its length.
fn next_token(text: &str) -> (Token, usize) {
    match text.as_bytes()[0] {
        b'[' => (Token::Open, 1),
        b']' => (Token::Close, 1),
        b',' => (Token::Comma, 1),
        _ => {
            let end = text.find(|next: char| next.is_whitespace() || "[],".contains(next));
            (Token::Word, end.unwrap_or(text.len()))
        }
    }
}
