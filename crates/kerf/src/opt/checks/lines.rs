//! Turns output into CHECK lines, and puts each function's above that function.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// `source` with `header` on top, and with new checks for each prefix in `outputs`.
pub(super) fn rewrite(
    source: &[u8],
    header: &[String],
    outputs: &BTreeMap<String, String>,
) -> Vec<u8> {
    let prefixes: Vec<_> = outputs.keys().map(|prefix| regex_lite::escape(prefix)).collect();
    let directives = r"NEXT|SAME|EMPTY|NOT|DAG|LABEL|COUNT-\d+";
    let pattern = format!(r"^//+\s*({})(-({directives}))?(\{{LITERAL\}})?:", prefixes.join("|"));
    let old_check = Regex::new(&pattern).expect("the prefixes are escaped");
    let body = source.strip_suffix(b"\n").unwrap_or(source).split(|&byte| byte == b'\n');
    let kept: Vec<_> = body.filter_map(|line| without_check(line, &old_check)).collect();
    let texts: Vec<_> =
        kept.iter().map(|line| String::from_utf8_lossy(line).into_owned()).collect();

    let mut inserted = BTreeMap::from([(0, header.to_vec())]);
    for (prefix, output) in outputs {
        for (before, checks) in place(prefix, output, &texts) {
            inserted.entry(before).or_default().extend(checks);
        }
    }
    let ending: &[u8] = if source.windows(2).any(|pair| pair == b"\r\n") { b"\r\n" } else { b"\n" };
    let mut result = Vec::with_capacity(source.len());
    for index in 0..=kept.len() {
        let checks = inserted.get(&index).into_iter().flatten().map(String::as_bytes);
        checks
            .chain(kept.get(index).copied())
            .for_each(|line| result.extend([line, ending].concat()));
    }
    result
}

/// What is left of a line without its check and its carriage return.
fn without_check<'a>(line: &'a [u8], check: &Regex) -> Option<&'a [u8]> {
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    match comment_start(line) {
        Some(at) if check.is_match(&String::from_utf8_lossy(&line[at..])) => {
            Some(line[..at].trim_ascii_end()).filter(|code| !code.is_empty())
        }
        _ => Some(line),
    }
}

fn comment_start(line: &[u8]) -> Option<usize> {
    let (mut in_string, mut at) = (false, 0);
    while in_string || !line.get(at..)?.starts_with(b"//") {
        in_string ^= *line.get(at)? == b'"';
        at += if line[at] == b'\\' { 2 } else { 1 };
    }
    Some(at)
}

/// Groups of checks, each with the index of the source line that it goes before.
fn place(prefix: &str, output: &str, source: &[String]) -> Vec<(usize, Vec<String>)> {
    let mut definitions = BTreeMap::<_, Vec<_>>::new();
    for (index, line) in source.iter().enumerate() {
        defined(line).into_iter().for_each(|key| definitions.entry(key).or_default().push(index));
    }
    let (mut groups, mut pending) = (Vec::<(usize, Vec<String>)>::new(), Vec::new());
    let (mut searched, mut is_next) = (0, false);
    for line in output.lines() {
        if matches!(line, "" | "module {" | "}") || line.starts_with("//") {
            is_next = false;
            continue;
        }
        let places = defined(line)
            .filter(|_| !line.starts_with("   "))
            .and_then(|key| definitions.get(&key));
        let home = places.and_then(|places| places.iter().find(|&&index| index >= searched));
        let directive = if home.is_some() {
            "-LABEL:"
        } else if is_next {
            "-NEXT: "
        } else {
            ":      "
        };
        pending.push(format!(
            "// {prefix}{directive} {}",
            escape(line.strip_prefix("  ").unwrap_or(line))
        ));
        if let Some(&index) = home {
            groups.push((above_expectations(source, index), Vec::new()));
            searched = index + 1;
        }
        // Aliases wait for the function that follows them.
        if let Some((_, group)) = groups.last_mut().filter(|_| !line.starts_with(['#', '!'])) {
            group.append(&mut pending);
        }
        is_next = true;
    }
    if groups.is_empty() && pending.is_empty() {
        pending.extend([format!("// {prefix}: module {{"), format!("// {prefix}-NEXT: }}")]);
    }
    groups.push((source.len(), pending));
    groups
}

/// The op and the symbol, if the line starts to define one.
fn defined(line: &str) -> Option<(&str, &str)> {
    let (op, rest) = line.trim_start().split_once(' ')?;
    let symbol = rest.split_once('@')?.1.split(['(', ' ']).next()?;
    op.starts_with(char::is_alphabetic).then_some((op, symbol))
}

/// Comments such as `expected-remark@+1` must stay next to their line.
fn above_expectations(source: &[String], index: usize) -> usize {
    let is_expectation =
        |line: &&String| line.trim_start().starts_with("//") && line.contains("expected-");
    index - source[..index].iter().rev().take_while(is_expectation).count()
}

/// Spells as a regular expression whatever FileCheck, lit or this tool would act on.
fn escape(line: &str) -> String {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"[\[{]{2,}|[A-Z][A-Z0-9]+(\{LITERAL\})?:|END\.|expected-|// -";
        Regex::new(pattern).expect("the pattern is valid")
    });
    let spell = |found: &Captures<'_>| match found[0].starts_with(['[', '{']) {
        true => format!("{{{{{}}}}}", found[0].replace('[', r"\[").replace('{', r"\{")),
        false => {
            let (start, last) = found[0].split_at(found[0].len() - 1);
            format!("{start}{{{{[{last}]}}}}")
        }
    };
    SPECIAL.replace_all(line, spell).into_owned()
}
