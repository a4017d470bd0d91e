//! POSIX extended regular expressions, as LLVM reads them, in the syntax of `regex_lite`.

/// The two differ in brackets, where POSIX has no escapes, and in what a backslash or a brace means.
pub(super) fn translate(mut rest: &str) -> String {
    let mut pattern = String::new();
    while let Some(next) = take(&mut rest) {
        match next {
            '\\' => pattern += &take(&mut rest).map_or("\\".to_owned(), literal),
            '{' if !rest.starts_with(|digit: char| digit.is_ascii_digit()) => pattern += "\\{",
            '[' => bracket(&mut rest, &mut pattern),
            _ => pattern.push(next),
        }
    }
    pattern
}

fn bracket(rest: &mut &str, pattern: &mut String) {
    *pattern += "[";
    if let Some(after) = rest.strip_prefix('^') {
        (*rest, *pattern) = (after, format!("{pattern}^"));
    }
    let start = pattern.len();
    loop {
        if let Some(end) = rest.strip_prefix("[:").and_then(|class| class.find(":]")) {
            let (class, after) = rest.split_at(end + "[::]".len());
            (*rest, *pattern) = (after, format!("{pattern}{class}"));
            continue;
        }
        let is_first = pattern.len() == start;
        match take(rest) {
            None => return,
            Some(']') if !is_first => return pattern.push(']'),
            Some('-') if !is_first && !rest.starts_with(']') => pattern.push('-'),
            Some(member) => *pattern += &literal(member),
        }
    }
}

fn take(rest: &mut &str) -> Option<char> {
    rest.chars().next().inspect(|first| *rest = &rest[first.len_utf8()..])
}

fn literal(character: char) -> String {
    regex_lite::escape(&character.to_string())
}

#[test]
fn brackets_and_backslashes_mean_what_posix_says() {
    for (pattern, matching, other) in [
        ("[^[]+", "a]", "a["),
        ("[]a]", "]", "b"),
        (r"[\d]", "\\", "1"),
        (r"\d", "d", "1"),
        ("[[:digit:]a-c&&-]{2}", "-7", "7d"),
        ("a{b", "a{b", "ab"),
    ] {
        let regex = regex_lite::Regex::new(&format!("^{}$", translate(pattern))).unwrap();
        assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
    }
}
