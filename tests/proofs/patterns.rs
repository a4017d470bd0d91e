//! Proofs of each application of a pattern.

use kerf::check::{CheckError, CheckSemantics};
use kerf::ir::Op;
use kerf::prove::{ProveOptions, Tally};
use kerf::rewrite::{Decline, Driver, Outcome, Pass, Pipeline, Rewriter, pattern};
use kerf::{Context, passes};

use super::parse;

/// Wrong: it takes for granted that a read at another value reads another element.
fn read_past_write<'m>(read: Op<'m>, rewriter: &mut Rewriter<'m>) -> Outcome {
    let write = read.operand(0).defined_by("tensor.insert").ok_or(Decline::Mismatch)?;
    let earlier = rewriter.begin().copy(read);
    earlier.set_operand(0, write.operand(1));
    rewriter.replace(earlier.result(0))
}

const SLOPPY: Pass = Pass::new("sloppy", "Has a wrong pattern", |module, context| {
    Driver::new([pattern!(read_past_write, ["tensor.extract"])]).run_pass(module, context)
});

fn run_sloppy(read_at: &str) -> (Result<(), CheckError>, CheckSemantics) {
    let source = format!(
        "func.func @f(%v: tensor<?xi32>, %x: i32, %i: index) -> i32 {{
          %j = affine.apply affine_map<(i) -> ({read_at})>(%i)
          %w = tensor.insert %x into %v[%i] : tensor<?xi32>
          %r = tensor.extract %w[%j] : tensor<?xi32>
          return %r : i32
        }}"
    );
    let mut hook = CheckSemantics::default().proving(&ProveOptions::default());
    let pipeline = Pipeline::parse(&[SLOPPY], "sloppy").unwrap();
    (pipeline.run_with(&mut parse(&Context::new(), &source), &mut [&mut hook]), hook)
}

#[test]
fn a_users_pattern_is_proved_where_it_is_right() {
    let (outcome, hook) = run_sloppy("i + 1");
    outcome.unwrap();
    assert_eq!(hook.tallies()["read_past_write"].to_string(), "1 proved");
}

#[test]
fn a_users_pattern_is_blamed_for_one_index_in_many() {
    let (outcome, _) = run_sloppy("i * 2 - 7919");
    let Err(CheckError::Differs(fault)) = outcome else { panic!("{outcome:?}") };
    assert_eq!(fault.culprit.unwrap().pattern, "read_past_write");
    assert_eq!(super::bits(&fault.difference.inputs[2]), [7919]);
}

#[test]
fn the_folds_of_generated_programs_are_proved() {
    let (context, mut total) = (Context::new(), Tally::default());
    let pipeline = Pipeline::parse(passes::PASSES, "kerf-canonicalize").unwrap();
    for seed in 0..14 {
        let mut hook = CheckSemantics::default().proving(&ProveOptions::default());
        let mut module = parse(&context, &kerf_interp::generate(seed, 40));
        pipeline.run_with::<CheckError>(&mut module, &mut [&mut hook]).unwrap();
        hook.tallies().values().for_each(|tally| total.add(*tally));
    }
    assert!(total.proved > 100 && total.proved >= 19 * (total.tested + total.unchecked), "{total}");
}
