//! Splits MLIR text into the tokens that matter to affine expressions.

use std::ops::Range;

use super::AffineOp;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'t> {
    /// A bare name, or `%name`.
    Name(&'t str),
    Number(&'t str),
    Operator(AffineOp),
    Minus,
    /// `>=`, `<=` or `==`, by its first character.
    Comparison(u8),
    Open,
    Close,
    /// Anything else, by its first byte.
    Other(u8),
}

impl Token<'_> {
    pub fn ends_operand(self) -> bool {
        matches!(self, Self::Name(_) | Self::Number(_) | Self::Close)
    }

    pub fn starts_operand(self) -> bool {
        matches!(self, Self::Name(_) | Self::Number(_) | Self::Open)
    }
}

pub(super) const DIVISIONS: [(&str, AffineOp); 3] =
    [("floordiv", AffineOp::FloorDiv), ("ceildiv", AffineOp::CeilDiv), ("mod", AffineOp::Mod)];

pub(super) fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_$.".contains(&byte)
}

/// Each token with the bytes that it covers.
#[derive(Clone)]
pub(super) struct Tokens<'t> {
    text: &'t [u8],
    at: usize,
    /// Only then is `mod` an operator rather than a name.
    follows_operand: bool,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        Self { text, at: 0, follows_operand: false }
    }

    fn rest(&self) -> &'t [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn skip_while(&mut self, belongs: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| belongs(byte)).count();
    }

    fn skip_space(&mut self) {
        self.skip_while(|byte| byte.is_ascii_whitespace());
        while self.rest().starts_with(b"//") {
            self.skip_while(|byte| !b"\n\r".contains(&byte));
            self.skip_while(|byte| byte.is_ascii_whitespace());
        }
    }

    fn skip_string(&mut self) {
        while let Some(length) = memchr::memchr3(b'"', b'\\', b'\n', self.rest()) {
            let is_escape = self.rest()[length] == b'\\';
            self.at += length + 1 + usize::from(is_escape);
            if !is_escape {
                return;
            }
        }
        self.at = self.text.len();
    }

    /// What follows `%`, `#`, `^`, `!` or `@`.
    fn skip_suffix(&mut self) {
        match self.rest().first() {
            Some(b'0'..=b'9') => self.skip_while(|byte| byte.is_ascii_digit()),
            _ => self.skip_while(|byte| is_in_word(byte) || byte == b'-'),
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        let is_next = self.rest().first() == Some(&byte);
        self.at += usize::from(is_next);
        is_next
    }

    fn since(&self, start: usize) -> &'t str {
        std::str::from_utf8(&self.text[start..self.at]).expect("names and numbers are ASCII")
    }

    fn token(&mut self, first: u8) -> Token<'t> {
        let start = self.at - 1;
        match first {
            b'(' => return Token::Open,
            b')' => return Token::Close,
            b'+' => return Token::Operator(AffineOp::Add),
            b'*' => return Token::Operator(AffineOp::Mul),
            b'-' if !self.take(b'>') => return Token::Minus,
            b'<' | b'>' | b'=' => {
                self.skip_space();
                if self.take(b'=') {
                    return Token::Comparison(first);
                }
            }
            b'0'..=b'9' => {
                let is_hexadecimal = first == b'0' && self.take(b'x');
                self.skip_while(|byte| {
                    (byte as char).is_digit(if is_hexadecimal { 16 } else { 10 })
                });
                return Token::Number(self.since(start));
            }
            b'%' => {
                self.skip_suffix();
                if self.take(b'#') {
                    self.skip_suffix();
                }
                return Token::Name(self.since(start));
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                self.skip_while(is_in_word);
                let name = self.since(start);
                let division =
                    DIVISIONS.iter().find(|(word, _)| self.follows_operand && *word == name);
                return division.map_or(Token::Name(name), |&(_, op)| Token::Operator(op));
            }
            b'"' => self.skip_string(),
            b'#' | b'^' | b'!' | b'@' => self.skip_suffix(),
            _ => {}
        }
        Token::Other(first)
    }
}

impl<'t> Iterator for Tokens<'t> {
    type Item = (Token<'t>, Range<usize>);

    fn next(&mut self) -> Option<Self::Item> {
        self.skip_space();
        let (start, &first) = (self.at, self.rest().first()?);
        self.at += 1;
        let token = self.token(first);
        self.follows_operand = token.ends_operand();
        Some((token, start..self.at))
    }
}
