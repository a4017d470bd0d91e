//! The text of pipelines: `builtin.module(func.func(cse, tile{size=4}), inline)`.

use kerf_ir::{Diagnostic, Result};

const MAX_NESTING: usize = 64;

/// One entry of a list of passes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Element {
    /// `name` or `name{options}`.
    Pass { name: String, options: String },
    /// `anchor(…)`: passes that run on each op of that name, one level down.
    Nest { anchor: String, elements: Vec<Element> },
}

/// Parses elements with commas between them.
pub(super) fn parse(text: &str) -> Result<Vec<Element>> {
    let mut parser = Parser { text, rest: text };
    let elements = parser.list(0)?;
    match parser.rest.is_empty() {
        true => Ok(elements),
        false => Err(parser.error("expected `,` or the end")),
    }
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Parser<'_> {
    fn list(&mut self, depth: usize) -> Result<Vec<Element>> {
        if depth > MAX_NESTING {
            return Err(self.error(&format!("nesting deeper than the limit of {MAX_NESTING}")));
        }
        let mut elements = Vec::new();
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.is_empty() || self.rest.starts_with(')') {
                return Ok(elements);
            }
            elements.push(self.element(depth)?);
            if !self.eat(',') {
                return Ok(elements);
            }
        }
    }

    fn element(&mut self, depth: usize) -> Result<Element> {
        let is_in_name = |c: char| c.is_alphanumeric() || "-_.$".contains(c);
        let (name, rest) =
            self.rest.split_at(self.rest.find(|c| !is_in_name(c)).unwrap_or(self.rest.len()));
        if name.is_empty() {
            return Err(self.error("expected the name of a pass or an op"));
        }
        self.rest = rest;
        if self.eat('(') {
            let elements = self.list(depth + 1)?;
            return match self.eat(')') {
                true => Ok(Element::Nest { anchor: name.to_owned(), elements }),
                false => Err(self.error("expected `,` or `)`")),
            };
        }
        let mut options = "";
        if self.eat('{') {
            let end = find_outside_groups(self.rest, |c| c == '}');
            let end = end.ok_or_else(|| self.error("the options lack their `}`"))?;
            (options, self.rest) = (&self.rest[..end], &self.rest[end + 1..]);
        }
        Ok(Element::Pass { name: name.to_owned(), options: options.to_owned() })
    }

    fn eat(&mut self, token: char) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(token).inspect(|rest| self.rest = rest).is_some()
    }

    fn error(&self, message: &str) -> Diagnostic {
        let column = self.text[..self.text.len() - self.rest.len()].chars().count() + 1;
        let near: String = self.rest.chars().take(30).collect();
        let place = if near.is_empty() { "its end".to_owned() } else { format!("`{near}`") };
        Diagnostic::error(format!("in the pipeline at column {column}, {place}: {message}"))
    }
}

/// The first character that is `wanted` and lies in no braces or quotes.
fn find_outside_groups(text: &str, wanted: impl Fn(char) -> bool) -> Option<usize> {
    let (mut depth, mut quote) = (0_usize, None);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(open), _) => quote = quote.filter(|_| c != open),
            _ if depth == 0 && wanted(c) => return Some(at),
            (_, '"' | '\'') => quote = Some(c),
            (_, '{') => depth += 1,
            (_, '}') => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    None
}

/// Splits `a=1 b c="x y"` into names and values, which lose their quotes or braces.
pub(super) fn settings(options: &str) -> Vec<(&str, &str)> {
    let mut settings = Vec::new();
    let mut rest = options.trim();
    while !rest.is_empty() {
        let end = find_outside_groups(rest, char::is_whitespace).unwrap_or(rest.len());
        let (name, value) = rest[..end].split_once('=').unwrap_or((&rest[..end], ""));
        let unwrapped = [('"', '"'), ('\'', '\''), ('{', '}')]
            .iter()
            .find_map(|&(open, close)| value.strip_prefix(open)?.strip_suffix(close));
        settings.push((name, unwrapped.unwrap_or(value)));
        rest = rest[end..].trim_start();
    }
    settings
}

/// Writes one element a line, as `mlir-opt --dump-pass-pipeline` does.
pub(super) fn outline(element: &Element, depth: usize) -> String {
    let indent = "  ".repeat(depth);
    match element {
        Element::Pass { name, options } => format!("{indent}{}", pass_text(name, options)),
        Element::Nest { anchor, elements } => {
            let inner: Vec<_> = elements.iter().map(|inner| outline(inner, depth + 1)).collect();
            format!("{indent}{anchor}(\n{}\n{indent})", inner.join(",\n"))
        }
    }
}

pub(super) fn pass_text(name: &str, options: &str) -> String {
    if options.is_empty() { name.to_owned() } else { format!("{name}{{{options}}}") }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn options_keep_their_own_brackets_and_quotes() {
        let text = "a( b{p=inline{x=1},c(d) q='} r'} , e(), )";
        let outlined = outline(&parse(text).unwrap()[0], 0);
        assert_eq!(outlined, "a(\n  b{p=inline{x=1},c(d) q='} r'},\n  e(\n\n  )\n)");
        assert_eq!(settings(" p={a b}  q='} r' s"), [("p", "a b"), ("q", "} r"), ("s", "")]);
    }

    #[test]
    fn errors_say_where() {
        let message = |text: &str| parse(text).unwrap_err().message().to_owned();
        assert_eq!(message("é(b c)"), "in the pipeline at column 5, `c)`: expected `,` or `)`");
        assert!(message("a{b").ends_with("the options lack their `}`"));
        assert!(message("a(b))").ends_with("expected `,` or the end"));
        assert!(message(&"a(".repeat(100_000)).ends_with("limit of 64"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(4000) })]

        #[test]
        fn whatever_parses_prints_as_itself(text in r#"[abé(){},= "'\u{a0}\n]{0,14}"#) {
            settings(&text);
            for element in parse(&text).unwrap_or_default() {
                prop_assert_eq!(parse(&outline(&element, 0)).unwrap(), [element]);
            }
        }
    }
}
