//! Pairs that are about dynamic extents, aliasing and loops, where no single input tells.
//!
//! Each program of `pairs.mlir` has `@before`, `@after`, and a comment with the verdict.

use kerf::Context;
use kerf::prove::{ProveOptions, prove};

use super::parse;
use crate::support::project;

#[test]
fn each_pair_gets_its_verdict() {
    let text = std::fs::read_to_string(project().join("tests/proofs/pairs.mlir")).unwrap();
    let mut options = ProveOptions::default();
    options.check.limits.steps = 1_000_000;
    for pair in text.split("// -----\n") {
        let (context, at) = (Context::new(), pair.find("func.func @after").unwrap());
        let before = parse(&context, &pair[..at].replace("@before", "@f"));
        let after = parse(&context, &pair[at..].replace("@after", "@f"));
        let proofs = prove(&before, &after, &options).unwrap();
        let found = match proofs.open.first() {
            _ if proofs.is_proved() => "proved",
            None => "refuted",
            Some((_, why)) => why.message(),
        };
        let expected = pair.lines().find_map(|line| line.strip_prefix("// verdict: ")).unwrap();
        assert!(found == expected || found.contains(&format!(": {expected}")), "{found}\n{pair}");
    }
}
