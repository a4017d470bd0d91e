//! Runs the examples, and writes docs/patterns.md from them.
//!
//! `examples/FAMILY.mlir` has one function per pattern, named after it. A function under
//! `// declines: REASON` shows a guard of that pattern instead.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use kerf_ir::{Module, Op, PrintOptions};
use kerf_prove::{Outcome, Prover, Settings};
use kerf_rewrite::Observer;

use super::{Run, Watch, parse, run};
use crate::canonicalize::{Canonicalizer, FAMILIES, patterns};

/// In docs/patterns.md, what follows this line is generated.
const MARKER: &str = "<!-- The rest is generated from the patterns' comments and examples. -->\n";

struct Example {
    pattern: String,
    guard: Option<String>,
    text: String,
}

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/canonicalize")
}

fn examples(family: &str) -> Vec<Example> {
    let file = fs::read_to_string(folder().join(format!("examples/{family}.mlir"))).unwrap();
    let example = |part: &str| Example {
        pattern: part.split(['@', '(']).nth(1).unwrap().to_owned(),
        guard: part.lines().find_map(|line| line.strip_prefix("// declines: ")).map(str::to_owned),
        text: part.to_owned(),
    };
    file.split("// -----\n").map(example).collect()
}

/// The text of the Rust files at `path`, less the tests.
fn source(path: &Path) -> String {
    match fs::read_dir(path) {
        _ if path.ends_with("tests") || path.ends_with("examples") => String::new(),
        Ok(entries) => entries.map(|entry| source(&entry.unwrap().path())).collect(),
        Err(_) => fs::read_to_string(path).unwrap(),
    }
}

/// The limit on constants is low, so that the examples of it are short.
fn canonicalizer() -> Canonicalizer {
    Canonicalizer::default().fold_constants_if(|_, elements| elements <= 4)
}

#[test]
fn each_guard_blocks_its_pattern() {
    let (mut shown, mut missed) = (BTreeSet::new(), String::new());
    for example in FAMILIES.iter().flat_map(|(family, _)| examples(family)) {
        let Some(reason) = example.guard else { continue };
        let mut watch = Watch::default();
        let after = run(&canonicalizer(), &example.text, &mut watch).after;
        let decline = (example.pattern, reason);
        if !watch.declines.contains(&decline) {
            writeln!(missed, "no {decline:?} in\n{after}").unwrap();
        }
        shown.insert(decline.1);
    }
    assert!(missed.is_empty(), "{missed}");
    // Any sentence in the code is a guard's reason, unless it is for a panic or for `--help`.
    let code = source(&folder()).replace(&source(&folder().join("mod.rs")), "");
    let code: String = code.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let pieces: Vec<&str> = code.split('"').collect();
    let is_reason =
        |pair: &&[&str]| pair[1].matches(' ').count() > 1 && !pair[0].ends_with("expect(");
    let reasons: BTreeSet<_> =
        pieces.chunks_exact(2).filter(is_reason).map(|pair| pair[1].to_owned()).collect();
    assert_eq!(reasons, shown, "each reason needs an example");
}

#[test]
fn each_pattern_does_what_the_catalogue_shows() {
    let (code, mut catalogue) = (source(&folder()), String::new());
    for (family, patterns) in FAMILIES {
        let file =
            [format!("{family}.rs"), format!("{family}/mod.rs")].map(|name| folder().join(name));
        let file = source(file.iter().find(|path| path.exists()).unwrap());
        let heading: Vec<_> =
            file.lines().map_while(|line| line.strip_prefix("//!")).map(str::trim).collect();
        let (title, introduction) = (heading[0].trim_end_matches('.'), heading[1..].join("\n"));
        write!(catalogue, "\n## {title}\n").unwrap();
        if !introduction.is_empty() {
            writeln!(catalogue, "{introduction}").unwrap();
        }
        let examples = examples(family);
        for pattern in patterns.iter() {
            catalogue += &entry(pattern.name(), &code, &examples);
        }
    }
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/patterns.md");
    let old = fs::read_to_string(&path).unwrap();
    let new = format!("{}{MARKER}{catalogue}", old.split_once(MARKER).unwrap().0);
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        return fs::write(path, new).unwrap();
    }
    let difference = old.lines().zip(new.lines()).find(|(old, new)| old != new);
    assert!(
        old == new,
        "docs/patterns.md differs at {difference:?}; INSTA_UPDATE=always renews it"
    );
}

/// Runs the example of a pattern, and describes both.
fn entry(name: &str, code: &str, examples: &[Example]) -> String {
    let own = || examples.iter().filter(|example| example.pattern == name);
    let example = own().find(|example| example.guard.is_none());
    let text = &example.unwrap_or_else(|| panic!("`{name}` has no example")).text;
    let Run { after, applied, report } = run(&canonicalizer(), text, &mut Watch::default());
    // A pattern for `tensor.empty` may have no defined element to keep.
    let has_nothing = |why: &kerf_ir::Diagnostic| why.message().contains("is undefined or poison");
    let is_checked = report.passed() || report.unchecked.first().is_some_and(has_nothing);
    assert!(applied.contains_key(name) && is_checked, "{report:?}\n{text}\n{applied:?}");
    let without = canonicalizer().without(&[name]).unwrap().driver().run(parse(text).op()).unwrap();
    assert!(!without.contains_key(name));

    let above = code.split_once(&format!("\nfn {name}<")).unwrap().0.lines().rev();
    let mut comment: Vec<_> = above.map_while(|line| line.strip_prefix("/// ")).collect();
    comment.reverse();
    let mut options = PrintOptions::default();
    options.local_scope = true;
    let [before, after] =
        [&parse(text), &after].map(|module| module.functions()[0].print(&options));
    let (comment, changes) = (comment.join("\n"), difference(&before, &after));
    let mark = if is_proved(name, text) { "Proved" } else { "Tested" };
    let mut entry = format!("\n### `{name}`\n\n{comment} **{mark}.**\n\n```diff\n{changes}```\n");
    let mut guards: Vec<_> = own().filter_map(|example| example.guard.as_deref()).collect();
    guards.dedup();
    if !guards.is_empty() {
        entry += "\nIt declines where:\n\n";
        guards.iter().for_each(|guard| writeln!(entry, "- {guard}").unwrap());
    }
    entry
}

/// Whether each application of a pattern to an example is proved.
fn is_proved(name: &str, text: &str) -> bool {
    struct Proofs<'a> {
        name: &'a str,
        before: Option<Module>,
        outcomes: Vec<Outcome>,
    }

    impl Observer for Proofs<'_> {
        fn before_rewrite(&mut self, pattern: &str, op: Op<'_>) {
            self.before = (pattern == self.name).then(|| op.module().clone());
        }

        fn after_rewrite(&mut self, _: &str, after: &Module) -> kerf_ir::Result<()> {
            let Some(before) = self.before.take() else { return Ok(()) };
            after.verify()?;
            let prover = Prover::new(before.op(), after.op(), Settings::default())?;
            assert_ne!(prover.find_valid_input(self.name, &mut |_| true), Some(false));
            self.outcomes.push(prover.prove(self.name, &mut |_| false));
            Ok(())
        }
    }

    let mut proofs = Proofs { name, before: None, outcomes: Vec::new() };
    canonicalizer().driver().run_observed(parse(text).op(), &mut proofs).unwrap();
    proofs.outcomes.iter().all(|outcome| *outcome == Outcome::Proved)
}

/// Two versions of a function, with the lines that they start and end with shown once.
fn difference(before: &str, after: &str) -> String {
    let (before, after): (Vec<_>, Vec<_>) = (before.lines().collect(), after.lines().collect());
    let start = before.iter().zip(&after).take_while(|(a, b)| a == b).count();
    let ends = before[start..].iter().rev().zip(after[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let parts = [
        (' ', &before[..start]),
        ('-', &before[start..before.len() - end]),
        ('+', &after[start..after.len() - end]),
        (' ', &after[after.len() - end..]),
    ];
    parts
        .iter()
        .flat_map(|(mark, lines)| lines.iter().map(move |line| format!("{mark}{line}\n")))
        .collect()
}

#[test]
fn names_are_unique_and_a_wrong_one_gets_a_suggestion() {
    let names: BTreeSet<_> = patterns().map(|pattern| pattern.name()).collect();
    assert_eq!(names.len(), patterns().count());
    let error = Canonicalizer::default().without(&["cast_of_cats"]).err().unwrap();
    assert!(error.message().contains("`cast_of_cast`"), "{error}");
}
