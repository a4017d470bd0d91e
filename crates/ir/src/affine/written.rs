//! An affine expression as the text has it, before MLIR has simplified anything.

use std::iter::Peekable;

use super::tokens::{DIVISIONS, Token, Tokens};
use super::{AffineExpr, AffineOp};

/// The names of the dimensions and symbols, in order.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Names<'t> {
    dims: Vec<&'t str>,
    symbols: Vec<&'t str>,
}

impl<'t> Names<'t> {
    /// Reads the `<(d0, d1)[s0]` that follows `affine_map` or `affine_set`.
    pub fn declared(tokens: Tokens<'t>) -> Self {
        let (mut names, mut has_symbols) = (Self::default(), false);
        for (token, _) in tokens.skip(2) {
            match token {
                Token::Name(name) if has_symbols => names.symbols.push(name),
                Token::Name(name) => names.dims.push(name),
                Token::Other(b'[') => has_symbols = true,
                Token::Other(b',') | Token::Close => {}
                _ => break,
            }
        }
        names
    }

    /// Subscripts declare a name by using it.
    fn resolve(&mut self, name: &'t str, is_symbol: bool) -> AffineExpr {
        let find = |names: &[&str]| names.iter().position(|&known| known == name);
        let known = find(&self.dims).map(AffineExpr::Dim);
        known.or(find(&self.symbols).map(AffineExpr::Symbol)).unwrap_or_else(|| {
            if is_symbol { &mut self.symbols } else { &mut self.dims }.push(name);
            self.resolve(name, is_symbol)
        })
    }

    fn spell(&self, expression: &AffineExpr) -> String {
        match expression {
            AffineExpr::Dim(at) => self.dims[*at].to_owned(),
            AffineExpr::Symbol(at) => match self.symbols[*at] {
                value if value.starts_with('%') => format!("symbol({value})"),
                name => name.to_owned(),
            },
            AffineExpr::Constant(i64::MIN) => format!("({} - 1)", i64::MIN + 1),
            AffineExpr::Constant(value) => value.to_string(),
            AffineExpr::Binary(op, left, right) => {
                let operators =
                    [("+", AffineOp::Add), ("*", AffineOp::Mul)].iter().chain(&DIVISIONS);
                let word: String =
                    operators.filter(|each| each.1 == *op).map(|each| each.0).collect();
                format!("({} {word} {})", self.spell(left), self.spell(right))
            }
        }
    }
}

/// An expression, or a constraint, which compares one with zero.
pub(super) struct Written<'t> {
    pub expression: AffineExpr,
    comparison: Option<&'static str>,
    names: Names<'t>,
}

impl<'t> Written<'t> {
    /// `None` where MLIR's parser will report an error.
    pub fn read(tokens: &[Token<'t>], names: Names<'t>) -> Option<Self> {
        let mut reader = Reader { tokens: tokens.iter().copied().peekable(), names };
        let left = reader.sum()?;
        let (expression, comparison) = match reader.tokens.next() {
            None => (left, None),
            Some(Token::Comparison(b'>')) => (difference(left, reader.sum()?), Some(">=")),
            Some(Token::Comparison(b'<')) => (difference(reader.sum()?, left), Some(">=")),
            Some(Token::Comparison(_)) => (difference(left, reader.sum()?), Some("==")),
            Some(_) => return None,
        };
        reader.tokens.next().is_none().then_some(Self {
            expression,
            comparison,
            names: reader.names,
        })
    }

    /// The text that has `expression` in place of its own.
    pub fn spelled_as(&self, expression: &AffineExpr) -> String {
        let comparison = self.comparison.map(|how| format!(" {how} 0")).unwrap_or_default();
        self.names.spell(expression) + &comparison
    }

    pub fn names(&self) -> Names<'t> {
        self.names.clone()
    }
}

fn difference(left: AffineExpr, right: AffineExpr) -> AffineExpr {
    AffineExpr::binary(AffineOp::Add, left, right.times(-1))
}

struct Reader<'t, I: Iterator> {
    tokens: Peekable<I>,
    names: Names<'t>,
}

impl<'t, I: Iterator<Item = Token<'t>>> Reader<'t, I> {
    fn take(&mut self, token: Token<'t>) -> Option<Token<'t>> {
        self.tokens.next_if_eq(&token)
    }

    fn sum(&mut self) -> Option<AffineExpr> {
        let mut sum = self.product()?;
        while let Some(sign) =
            self.take(Token::Minus).or_else(|| self.take(Token::Operator(AffineOp::Add)))
        {
            sum = match sign {
                Token::Minus => difference(sum, self.product()?),
                _ => AffineExpr::binary(AffineOp::Add, sum, self.product()?),
            };
        }
        Some(sum)
    }

    fn product(&mut self) -> Option<AffineExpr> {
        let mut product = self.operand()?;
        while let Some(Token::Operator(op)) = self
            .tokens
            .next_if(|&token| matches!(token, Token::Operator(op) if op != AffineOp::Add))
        {
            product = AffineExpr::binary(op, product, self.operand()?);
        }
        Some(product)
    }

    fn operand(&mut self) -> Option<AffineExpr> {
        match self.tokens.next()? {
            Token::Minus => Some(self.operand()?.times(-1)),
            Token::Open => self.sum().filter(|_| self.take(Token::Close).is_some()),
            Token::Number(digits) => {
                let (digits, radix) =
                    digits.strip_prefix("0x").map_or((digits, 10), |rest| (rest, 16));
                i64::from_str_radix(digits, radix).ok().map(AffineExpr::Constant)
            }
            Token::Name("symbol") if self.take(Token::Open).is_some() => {
                let Token::Name(name) = self.tokens.next()? else { return None };
                self.take(Token::Close).map(|_| self.names.resolve(name, true))
            }
            Token::Name(name) => Some(self.names.resolve(name, false)),
            _ => None,
        }
    }
}
