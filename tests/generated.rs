//! Generated programs, through every stage and the JIT.

use crate::support::Scratch;

#[test]
fn three_results_agree_on_generated_programs() {
    let summary = Scratch::new()
        .kerf(&["fuzz", "--count=300", "--max-elements=200", "--trials=4"])
        .succeeds();
    let agreed: usize = summary.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(agreed >= 288, "too many programs are not checked: {summary}");
}

#[test]
fn a_seed_fixes_a_program_and_seeds_cover_the_ops() {
    let programs: Vec<_> = (0..400).map(|seed| kerf_interp::generate(seed, 200)).collect();
    assert_eq!(programs[17], kerf_interp::generate(17, 200));
    let tensor_ops = "bitcast cast collapse_shape concat dim empty expand_shape extract \
        extract_slice from_elements gather generate insert insert_slice pad parallel_insert_slice \
        rank reshape scatter splat";
    let others = "scf.for scf.if scf.while scf.forall scf.index_switch func.call linalg.matmul \
        linalg.conv_2d_nhwc_hwcf linalg.softmax linalg.pack linalg.unpack quant.qcast";
    let names = tensor_ops.split(' ').map(|name| format!("tensor.{name}"));
    for name in names.chain(others.split(' ').map(str::to_owned)) {
        assert!(
            programs.iter().any(|text| text.split([' ', '(']).any(|word| word == name)),
            "{name}"
        );
    }
}

/// Upstream lowers `quant.qcast` with another rounding, and without clamping.
#[test]
fn a_failing_program_is_shrunk_and_saved() {
    let scratch = Scratch::new();
    let passes = "--passes=lower-quant-ops";
    let report = scratch
        .kerf(&["fuzz", passes, "--max-elements=60", "-j1", "-o", "found"])
        .fails(3, "to replay it");
    let saved = report.lines().last().unwrap().rsplit(' ').next().unwrap();
    assert!(scratch.read(saved).lines().count() < 16, "{}", scratch.read(saved));
    scratch.kerf(&["fuzz", passes, saved]).fails(3, "changes @main");
}
