//! A fold with one small mistake in it is never proved, and is mostly refuted without any testing.

use kerf::Context;
use kerf::prove::{ProveOptions, prove};
use kerf_interp::{Baseline, CheckOptions, Dialect, Memory};

use super::{Dice, parse};

const SWAPS: [(&str, &str); 16] = [
    ("addi", "subi"),
    ("addf", "subf"),
    ("mulf", "addf"),
    ("muli", "addi"),
    ("maxsi", "maxui"),
    ("slt", "sle"),
    ("extsi", "extui"),
    ("affine.min", "affine.max"),
    ("[0", "[1"),
    ("[1", "[0"),
    (", 0]", ", 1]"),
    (", 1]", ", 0]"),
    (" 1 : index", " 0 : index"),
    (" 2 : index", " 1 : index"),
    ("%arg0", "%arg1"),
    ("%arg1", "%arg0"),
];

#[test]
fn mutated_rewrites_are_refuted() {
    let (context, mut dice) = (Context::new(), Dice(0));
    let (mut options, mut wrong, mut refuted) = (ProveOptions::default(), 0, 0);
    options.solver_steps = 300_000;
    for seed in 0..50 {
        let dialect = [Dialect::Tensor, Dialect::Folds][seed as usize % 2];
        let before = parse(&context, &dialect.generate(seed, 20));
        let mut folded = before.clone();
        kerf::passes::canonicalize::Canonicalizer::default().run(&mut folded).unwrap();
        let text = folded.to_string();
        let places = |(old, new)| text.match_indices(old).map(move |(at, _)| (at, old, new));
        let places: Vec<_> = SWAPS.into_iter().flat_map(places).collect();
        let mutant = |_| {
            let (at, old, new): (usize, &str, &str) = dice.pick(&places);
            let text = format!("{}{new}{}", &text[..at], &text[at + old.len()..]);
            kerf::Module::parse(&context, "mutant.mlir", text).ok()
        };
        let Some(after) = (0..places.len().min(8)).find_map(mutant) else { continue };
        let mut trials = CheckOptions::default();
        trials.inputs = Some(8);
        let baseline = Baseline::record(before.clone(), &trials).unwrap();
        if baseline.check(&after, Memory::Lenient).difference.is_some() {
            let proofs = prove(&before, &after, &options).unwrap();
            assert!(!proofs.is_proved(), "a false proof of\n{before}\n{after}");
            wrong += 1;
            refuted += usize::from(proofs.counterexample.is_some());
        }
    }
    assert!(wrong >= 15 && refuted * 2 > wrong, "{refuted} of {wrong} are refuted");
}
