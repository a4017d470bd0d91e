//! `--verify-diagnostics`: comments that announce what the run must report.

use kerf_ir::{Diagnostic, Position, Severity};
use regex_lite::Regex;

const SEVERITIES: [Severity; 4] =
    [Severity::Error, Severity::Warning, Severity::Remark, Severity::Note];

/// The `expected-…` comments of one part of a file.
pub(super) struct Expectations {
    file: String,
    expected: Vec<Expectation>,
    /// What was wrong with the comments or the diagnostics.
    faults: Vec<Diagnostic>,
}

struct Expectation {
    comment: Position,
    severity: Severity,
    /// `None` for a diagnostic without a place.
    line: Option<i64>,
    text: String,
    regex: Option<Regex>,
    is_met: bool,
}

/// `expected-SEVERITY[-re] [@PLACE] {{TEXT}}`, at the end of a line.
struct Comment<'a> {
    column: usize,
    severity: Severity,
    is_regex: bool,
    place: &'a str,
    text: &'a str,
}

impl Expectations {
    /// Reads the comments of `text`, which begins at `start`.
    pub fn parse(text: &str, start: &Position) -> Self {
        let comments: Vec<_> = text.split('\n').map(Comment::find).collect();
        let mut this = Self { file: start.file.clone(), expected: vec![], faults: vec![] };
        let (mut above, mut below) = (0, 0);
        for (index, comment) in comments.iter().enumerate() {
            let Some(comment) = comment else {
                above = index;
                continue;
            };
            below = (below.max(index)..comments.len())
                .find(|&later| comments[later].is_none())
                .unwrap_or(comments.len());
            let target = match comment.place {
                "unknown" => None,
                "above" => Some(above as i64),
                "below" => Some(below as i64),
                offset => Some((index as i64).saturating_add(offset.parse().unwrap_or(0))),
            };
            let (line, column) = (start.line + index as u32, comment.column as u32 + 1);
            let position = Position { file: start.file.clone(), line, column };
            this.add(comment, position, target.map(|at| at.saturating_add(start.line.into())));
        }
        this
    }

    fn add(&mut self, comment: &Comment<'_>, position: Position, line: Option<i64>) {
        match comment.is_regex.then(|| regex_of(comment.text)).transpose() {
            Err(reason) => self.faults.push(Diagnostic::error(reason).at(Some(position))),
            Ok(regex) => self.expected.push(Expectation {
                comment: position,
                severity: comment.severity,
                line,
                text: comment.text.to_owned(),
                regex,
                is_met: false,
            }),
        }
    }

    /// Takes note of a diagnostic and of its notes. `is_strict` makes an unexpected one a fault.
    pub fn observe(&mut self, diagnostic: &Diagnostic, is_strict: bool) {
        let (severity, message) = (diagnostic.severity(), diagnostic.message());
        let position = diagnostic.position();
        let line = position.map(|position| i64::from(position.line));
        let is_here = position.is_none_or(|position| position.file == self.file);
        let fits =
            |expected: &Expectation| is_here && expected.line == line && expected.fits(message);

        let mut alike: Vec<_> =
            self.expected.iter_mut().filter(|expected| fits(expected)).collect();
        alike.sort_by_key(|expected| (expected.severity != severity, expected.is_met));
        match alike.first_mut() {
            Some(expected) if expected.severity == severity => expected.is_met = true,
            _ if !is_strict => {}
            Some(expected) => {
                let wanted = expected.severity;
                let fault = format!("'{severity}' diagnostic emitted when expecting a '{wanted}'");
                self.faults.push(Diagnostic::error(fault).at(Some(expected.comment.clone())));
            }
            None => {
                let fault = Diagnostic::error(format!("unexpected {severity}: {message}"));
                self.faults.push(fault.at(position.cloned()));
            }
        }
        diagnostic.notes().iter().for_each(|note| self.observe(note, is_strict));
    }

    /// Everything that was unexpected or is missing.
    pub fn into_faults(mut self) -> Vec<Diagnostic> {
        for Expectation { comment, severity, text, is_met, .. } in self.expected {
            if !is_met {
                let fault = format!("expected {severity} \"{text}\" was not produced");
                self.faults.push(Diagnostic::error(fault).at(Some(comment)));
            }
        }
        self.faults
    }
}

impl Expectation {
    fn fits(&self, message: &str) -> bool {
        self.regex.as_ref().map_or_else(|| message.contains(&self.text), |re| re.is_match(message))
    }
}

impl<'a> Comment<'a> {
    fn find(line: &'a str) -> Option<Self> {
        let line = line.trim_end().strip_suffix("}}")?;
        line.match_indices("expected-").find_map(|(column, word)| {
            let rest = &line[column + word.len()..];
            let (severity, rest) = SEVERITIES.into_iter().find_map(|severity| {
                Some((severity, rest.strip_prefix(severity.to_string().as_str())?))
            })?;
            let (is_regex, rest) = rest.strip_prefix("-re").map_or((false, rest), |r| (true, r));
            let (place, text) = rest.split_once("{{")?;
            let place = match place.trim() {
                "" => "",
                designator => designator.strip_prefix('@').filter(|place| is_place(place))?,
            };
            Some(Self { column, severity, is_regex, place, text })
        })
    }
}

fn is_place(text: &str) -> bool {
    matches!(text, "above" | "below" | "unknown")
        || (text.starts_with(['+', '-']) && text.parse::<i64>().is_ok())
}

/// Plain text with regular expressions in `{{…}}`.
fn regex_of(mut text: &str) -> Result<Regex, String> {
    let mut pattern = String::from("(?s)");
    while let Some((plain, rest)) = text.split_once("{{") {
        let (inner, rest) = rest.split_once("}}").ok_or("found start of regex with no end '}}'")?;
        pattern.extend([&regex_lite::escape(plain), "(?:", &super::posix::translate(inner), ")"]);
        text = rest;
    }
    pattern.push_str(&regex_lite::escape(text));
    Regex::new(&pattern).map_err(|error| format!("invalid regex: {error}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn at(line: u32) -> Position {
        Position { file: "f".into(), line, column: 1 }
    }

    fn faults(text: &str, errors: &[(u32, &str)]) -> Vec<String> {
        let mut expectations = Expectations::parse(text, &at(10));
        for &(line, message) in errors {
            expectations.observe(&Diagnostic::error(message).at(Some(at(line))), true);
        }
        expectations.into_faults().iter().map(Diagnostic::to_string).collect()
    }

    #[test]
    fn above_and_below_pass_over_other_expectations() {
        let text = "a\n// expected-error @below {{x}}\r\n// expected-error@above{{y}}\n\
                    // expected-error-re@+1 {{(z{{[0-9]+}}}}\nb";
        assert_eq!(faults(text, &[(14, "a x"), (10, "y"), (14, "(z12")]), [""; 0]);
    }

    #[test]
    fn one_diagnostic_meets_one_expectation() {
        let text = "// expected-error@+2 {{x}}\n// expected-error@+1 {{x}}\n";
        assert_eq!(faults(text, &[(12, "x"), (12, "x")]), [""; 0]);
        assert_eq!(
            faults(text, &[(12, "x")]),
            ["f:11:4: error: expected error \"x\" was not produced"]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(2000) })]

        #[test]
        fn no_comment_excuses_an_error_on_another_line(
            text in r"(expected-(error|note)(-re)? ?(@(above|below|unknown|[-+]9223372036854775807|\+[01]?))? ?\{\{[é{}(*\\\[]{0,7}\}\}\n?){1,4}"
        ) {
            prop_assert!(faults(&text, &[(99, "é")]).iter().any(|fault| fault.contains("unexpected")));
        }
    }
}
