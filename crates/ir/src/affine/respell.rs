//! Finds the affine expressions in a source that MLIR's parser would get wrong, and spells them
//! another way.

use std::ops::Range;

use memchr::memmem;
use rustc_hash::FxHashSet;

use super::AffineOp;
use super::tokens::{DIVISIONS, Token, Tokens, is_in_word};
use super::written::{Names, Written};
use crate::Context;

/// The most tokens in an expression that divides. Checking one takes quadratic time.
const MAX_TOKENS: usize = 2048;

/// Why an expression can't be read, and the byte at which it starts.
pub(crate) struct Refusal {
    pub offset: usize,
    pub message: String,
}

/// Whether a part of a source may have an expression that divides. Others are always read rightly.
pub(crate) fn may_divide(bytes: &[u8], is_bytecode: bool) -> bool {
    // A word as short as `mod` is found in any large weight.
    let words = &DIVISIONS[..if is_bytecode { 2 } else { 3 }];
    words.iter().any(|(word, _)| {
        let ends_word =
            |at: usize| bytes.get(at + word.len()).is_none_or(|&next| !is_in_word(next));
        memmem::find_iter(bytes, word).any(ends_word)
    })
}

/// The text with other spellings where they are needed, and with each line where it was.
pub(crate) fn respell(context: &Context, text: &[u8]) -> Result<Option<Vec<u8>>, Refusal> {
    let edits = edits(context, text)?;
    let (mut respelled, mut copied) = (Vec::new(), 0);
    for (range, spelling) in &edits {
        respelled.extend(&text[copied..range.start]);
        respelled.extend(spelling.as_bytes());
        respelled.extend(text[range.clone()].iter().filter(|&&byte| byte == b'\n'));
        copied = range.end;
    }
    Ok((!edits.is_empty()).then(|| [&respelled, &text[copied..]].concat()))
}

/// Bytecode holds each map and set as text that ends in a NUL, whose length can't change.
pub(crate) fn check_bytecode(context: &Context, bytes: &[u8]) -> Result<(), Refusal> {
    let mut checked = 0;
    for offset in memmem::find_iter(bytes, "affine_") {
        if offset >= checked {
            checked = memchr::memchr(0, &bytes[offset..]).map_or(bytes.len(), |end| offset + end);
            if let Some((range, _)) = edits(context, &bytes[offset..checked])?.pop() {
                return Err(misread(&bytes[offset..checked], range));
            }
        }
    }
    Ok(())
}

fn misread(text: &[u8], range: Range<usize>) -> Refusal {
    let expression = crate::one_line(&String::from_utf8_lossy(&text[range.clone()]));
    let message =
        format!("MLIR would simplify `{expression}` to another value; write it another way");
    Refusal { offset: range.start, message }
}

fn edits(context: &Context, text: &[u8]) -> Result<Vec<(Range<usize>, String)>, Refusal> {
    let (mut edits, mut sound) = (Vec::new(), FxHashSet::default());
    for run in Runs::new(text) {
        let (tokens, range) = run.without_outer_brackets();
        if run.is_too_long {
            let message =
                format!("the affine expression is longer than the limit of {MAX_TOKENS} tokens");
            return Err(Refusal { offset: range.start, message });
        }
        let Some(written) = Written::read(&tokens, run.names) else { continue };
        if sound.contains(&written.expression)
            || written.expression.simplifies_correctly(context.raw())
        {
            sound.insert(written.expression);
            continue;
        }
        let spelling = written.spelled_as(&written.expression.rearranged(context.raw()));
        let tokens: Vec<Token> = Tokens::new(spelling.as_bytes()).map(|(token, _)| token).collect();
        let is_right = Written::read(&tokens, written.names()).is_some_and(|again| {
            again.expression.simplifies_correctly(context.raw())
                && written.expression.agrees_with(&again.expression)
        });
        if !is_right {
            return Err(misread(text, range));
        }
        edits.push((range, spelling));
    }
    Ok(edits)
}

/// Tokens in a row that can be one expression, with the brackets of a list that it starts or ends.
struct Run<'t> {
    tokens: Vec<(Token<'t>, Range<usize>)>,
    is_too_long: bool,
    names: Names<'t>,
}

impl<'t> Run<'t> {
    fn without_outer_brackets(&self) -> (Vec<Token<'t>>, Range<usize>) {
        let count = |bracket| self.tokens.iter().filter(|(token, _)| *token == bracket).count();
        let (opened, closed) = (count(Token::Open), count(Token::Close));
        let mut inner = &self.tokens[opened.saturating_sub(closed)..]
            [..self.tokens.len() - opened.abs_diff(closed)];
        while let [(Token::Open, _), middle @ .., (Token::Close, _)] = inner
            && is_balanced(middle)
        {
            inner = middle;
        }
        let ends = inner.first().zip(inner.last());
        let range = ends.map(|(first, last)| first.1.start..last.1.end).unwrap_or_default();
        (inner.iter().map(|(token, _)| *token).collect(), range)
    }
}

fn is_balanced(tokens: &[(Token<'_>, Range<usize>)]) -> bool {
    let step = |depth: usize, (token, _): &(Token<'_>, _)| match token {
        Token::Open => Some(depth + 1),
        Token::Close => depth.checked_sub(1),
        _ => Some(depth),
    };
    tokens.iter().try_fold(0, step) == Some(0)
}

/// The runs of a text that divide.
struct Runs<'t> {
    tokens: Tokens<'t>,
    /// What follows the latest `affine_map` or `affine_set`.
    declaration: Tokens<'t>,
}

impl<'t> Runs<'t> {
    fn new(text: &'t [u8]) -> Self {
        Self { tokens: Tokens::new(text), declaration: Tokens::new(&[]) }
    }
}

impl<'t> Iterator for Runs<'t> {
    type Item = Run<'t>;

    fn next(&mut self) -> Option<Run<'t>> {
        let (mut tokens, mut divides) = (Vec::new(), false);
        let mut previous = Token::Other(0);
        loop {
            let before = self.tokens.clone();
            let (token, range) = self.tokens.next()?;
            let is_symbol = (previous, token) == (Token::Name("symbol"), Token::Open);
            let starts_another = previous.ends_operand() && token.starts_operand() && !is_symbol;
            if starts_another || matches!(token, Token::Other(_)) {
                if divides {
                    self.tokens = before;
                    let names = Names::declared(self.declaration.clone());
                    return Some(Run { is_too_long: tokens.len() > MAX_TOKENS, tokens, names });
                }
                tokens.clear();
            }
            match token {
                Token::Name("affine_map" | "affine_set") => self.declaration = self.tokens.clone(),
                Token::Operator(AffineOp::FloorDiv | AffineOp::CeilDiv | AffineOp::Mod) => {
                    divides = true
                }
                _ => {}
            }
            if !matches!(token, Token::Other(_)) && tokens.len() <= MAX_TOKENS {
                tokens.push((token, range));
            }
            previous = token;
        }
    }
}
