//! Generated programs, through every stage and the JIT.

use std::collections::HashSet;

use kerf_interp::Dialect;

use crate::support::Scratch;

#[track_caller]
fn assert_agree(dialect: &str, count: &str, least: usize) {
    let flags = ["--dialect", dialect, "--count", count, "--max-elements=200", "--trials=4"];
    let summary = Scratch::new().kerf(&[&["fuzz"], &flags[..]].concat()).succeeds();
    assert_enough_agree(&summary, least);
}

#[track_caller]
fn assert_enough_agree(summary: &str, least: usize) {
    let agreed: usize = summary.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(agreed >= least, "too many programs are not checked: {summary}");
}

#[test]
fn three_results_agree_on_generated_programs() {
    assert_agree("tensor", "300", 288);
}

#[test]
fn three_results_agree_on_generated_tosa_programs() {
    assert_agree("tosa", "120", 110);
}

#[test]
fn the_folds_keep_the_results_of_programs_that_are_made_for_them() {
    let flags = ["--dialect=folds", "--passes=kerf-canonicalize", "--count=150", "--trials=4"];
    assert_enough_agree(&Scratch::new().kerf(&[&["fuzz"], &flags[..]].concat()).succeeds(), 144);
}

#[test]
fn three_results_agree_on_generated_layers() {
    let summary = Scratch::new().kerf(&["fuzz", "--dialect=layers", "--count=30", "--trials=2"]);
    assert_enough_agree(&summary.succeeds(), 27);
}

#[test]
fn seeds_cover_the_layers_and_give_valid_programs() {
    let (context, mut names) = (kerf::Context::new(), HashSet::new());
    for seed in 0..1000 {
        let text = Dialect::Layers.generate(seed, 300);
        let module = kerf::Module::parse(&context, &format!("seed{seed}.mlir"), text).unwrap();
        names.extend(module.op().descendants().into_iter().map(|op| op.name().to_owned()));
    }
    let of_linalg = "matmul batch_matmul quantized_matmul quantized_batch_matmul conv_1d_ncw_fcw \
        conv_1d_nwc_wcf conv_2d_nchw_fchw conv_2d_nchw_fchw_q conv_2d_nhwc_hwcf conv_2d_nhwc_fhwc \
        conv_2d_ngchw_gfchw depthwise_conv_1d_ncw_cw depthwise_conv_2d_nchw_chw \
        depthwise_conv_2d_nhwc_hwcm pooling_nchw_max pooling_nhwc_sum broadcast transpose";
    let others = "tensor.insert_slice tensor.concat tensor.pad tensor.dim math.fpowi math.exp \
        arith.extf arith.fptoui arith.shrsi";
    let wanted = of_linalg.split(' ').map(|name| format!("linalg.{name}"));
    let mut wanted = wanted.chain(others.split(' ').map(str::to_owned));
    assert_eq!(wanted.find(|name| !names.contains(name)), None);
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

#[test]
fn seeds_cover_the_ops_of_tosa() {
    let text: String = (0..3000).map(|seed| Dialect::Tosa.generate(seed, 60)).collect();
    let words: HashSet<_> =
        text.split([' ', '"']).filter_map(|it| it.strip_prefix("tosa.")).collect();
    let ops = "abs add add_shape apply_scale argmax arithmetic_right_shift avg_pool2d bitwise_and \
        bitwise_not bitwise_or bitwise_xor cast ceil clamp clz concat concat_shape cond_if const \
        const_shape conv2d conv3d cos depthwise_conv2d dim div_ceil_shape div_floor_shape equal \
        erf exp exp2_shape fft2d floor gather greater greater_equal identity intdiv log \
        log2_ceil_shape log2_floor_shape logical_and logical_left_shift logical_not logical_or \
        logical_right_shift logical_xor matmul max_pool2d max_shape maximum min_shape minimum \
        mod_shape mul mul_shape negate pad pow reciprocal reduce_all reduce_any reduce_max \
        reduce_min reduce_product reduce_sum rescale reshape resize reverse rfft2d rsqrt scatter \
        select sigmoid sin slice slice_shape sub sub_shape table tanh tile transpose \
        transpose_conv2d while_loop";
    assert_eq!(ops.split(' ').find(|name| !words.contains(name)), None);
}

fn assert_shrunk_and_saved(programs: &[&str], passes: &str) {
    let scratch = Scratch::new();
    let report = scratch
        .kerf(&[&["fuzz", passes, "-j1", "-o", "found"], programs].concat())
        .fails(3, "to replay it");
    let saved = report.lines().last().unwrap().rsplit(' ').next().unwrap();
    assert!(scratch.read(saved).lines().count() < 16, "{}", scratch.read(saved));
    scratch.kerf(&["fuzz", passes, saved]).fails(3, "changes @main");
}

/// Upstream lowers `quant.qcast` with another rounding, and without clamping.
#[test]
fn a_failing_program_is_shrunk_and_saved() {
    assert_shrunk_and_saved(&["--max-elements=60"], "--passes=lower-quant-ops");
}

/// Upstream folds a product with zero. On some other seeds its folders run out of memory.
#[test]
fn a_failing_tosa_program_is_shrunk_and_saved() {
    let program = ["--dialect=tosa", "--max-elements=40", "--seed=106", "--count=1"];
    assert_shrunk_and_saved(&program, "--passes=canonicalize");
}
