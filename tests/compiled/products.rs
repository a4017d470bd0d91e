//! Products in register tiles, with their packed weights and epilogues, as planned for each target.

use ElementKind::{F32, I8, I32};
use kerf::engine::Target;
use kerf_interp::{Baseline, CheckOptions, Dialect};

use super::*;

fn hex(tensor: &Tensor) -> String {
    let digits: String =
        tensor.as_bytes().unwrap().iter().map(|byte| format!("{byte:02x}")).collect();
    format!("arith.constant dense<\"0x{digits}\">")
}

fn tensor_of(kind: ElementKind, shape: &[usize], mut element: impl FnMut(usize) -> f64) -> Tensor {
    let (mut tensor, mut numbers) = (Tensor::zeros(kind, shape).unwrap(), 0..);
    tensor
        .fill_bits_with(&mut || kind.encode(Number::Float(element(numbers.next().unwrap()))))
        .unwrap();
    tensor
}

/// Asserts that the kernels of every target give the interpreter's bits, but for the sign of a zero.
#[track_caller]
fn assert_exact_everywhere(source: &str, inputs: &[Tensor]) {
    let wanted = interpret(source, inputs).unwrap();
    for target in Target::ALL {
        let function = compile_with(source, |options| options.planned_target = Some(target));
        assert!(function.statistic("contractions") > 0);
        assert_same(&function.call(&views(inputs)).unwrap(), &wanted, Tolerance::EXACT);
    }
}

#[test]
fn generated_layers_agree_whatever_the_target_and_the_threads() {
    for (seed, target) in (1000..1042).zip(Target::ALL.into_iter().cycle()) {
        let (source, mut options) =
            (Dialect::Layers.generate(seed, 20_000), CheckOptions::default());
        options.inputs = Some(1);
        let [one, three] = [1, 3].map(|threads| {
            compile_with(&source, |options| {
                (options.planned_target, options.threads) = (Some(target), Some(threads))
            })
        });
        let report =
            Baseline::record(parse(&source), &options).unwrap().check_engine(|_, inputs| {
                let results = one.call(&views(inputs))?;
                assert_same(&three.call(&views(inputs))?, &results, Tolerance::EXACT);
                Ok(results)
            });
        assert!(report.difference.is_none(), "seed {seed} on {target:?}");
    }
}

/// x86's product of bytes saturates at 16 bits, which the largest bytes would show.
#[test]
fn products_of_the_largest_bytes_are_exact() {
    for (extension, largest) in [("extui", -1.0), ("extsi", -128.0), ("extsi", 127.0)] {
        for [least, most] in [[-64.0, 64.0], [-65.0, 65.0], [-128.0, 127.0]] {
            let weights =
                tensor_of(I8, &[132, 37], |at| if at % 37 % 2 == 0 { least } else { most });
            let source = format!(
                "func.func @main(%a: tensor<7x132xi8>, %point: i32) -> tensor<7x37xi32> {{
                  %w = {} : tensor<132x37xi8>
                  %wide = arith.{extension} %a : tensor<7x132xi8> to tensor<7x132xi32>
                  %shift = tensor.splat %point : tensor<7x132xi32>
                  %left = arith.subi %wide, %shift : tensor<7x132xi32>
                  %right = arith.extsi %w : tensor<132x37xi8> to tensor<132x37xi32>
                  %zeros = arith.constant dense<0> : tensor<7x37xi64>
                  %sums = linalg.matmul ins(%left, %right : tensor<7x132xi32>, tensor<132x37xi32>)
                                        outs(%zeros : tensor<7x37xi64>) -> tensor<7x37xi64>
                  %r = arith.trunci %sums : tensor<7x37xi64> to tensor<7x37xi32>
                  return %r : tensor<7x37xi32>
                }}",
                hex(&weights)
            );
            let point = tensor_of(I32, &[], |_| 2_000_000_011.0);
            assert_exact_everywhere(&source, &[tensor_of(I8, &[7, 132], |_| largest), point]);
        }
    }
}

#[test]
fn a_transposed_convolution_still_multiplies_infinite_weights_by_zero() {
    let source = "func.func @main(%x: tensor<1x8x20xf32>, %w: tensor<15x8x5xf32>) -> tensor<1x15x60xf32> {
      %blank = arith.constant dense<0.0> : tensor<1x8x64xf32>
      %spread = tensor.insert_slice %x into %blank[0, 0, 4] [1, 8, 20] [1, 1, 3] : tensor<1x8x20xf32> into tensor<1x8x64xf32>
      %zeros = arith.constant dense<0.0> : tensor<1x15x60xf32>
      %r = linalg.conv_1d_ncw_fcw ins(%spread, %w : tensor<1x8x64xf32>, tensor<15x8x5xf32>)
                                  outs(%zeros : tensor<1x15x60xf32>) -> tensor<1x15x60xf32>
      return %r : tensor<1x15x60xf32>
    }";
    let with_infinity =
        |place| move |at: usize| if at == place { f64::INFINITY } else { (1 + at % 5) as f64 };
    let inputs = [
        tensor_of(F32, &[1, 8, 20], with_infinity(7)),
        tensor_of(F32, &[15, 8, 5], with_infinity(83)),
    ];
    assert_exact_everywhere(source, &inputs);

    let function = compile_with(source, |options| options.profile = true);
    function.call(&views(&inputs)).unwrap();
    let operations: u64 = function.take_profile().iter().map(|kernel| kernel.operations).sum();
    assert!(operations < 15 * 8 * 5 * 60, "{operations} is more than half of all products");
}

fn dense_layer(weights: &Tensor, rows: &str) -> String {
    let [depth, columns] = [0, 1].map(|axis| weights.shape()[axis]);
    let (x, w, y) = (
        format!("tensor<{rows}x{depth}xf32>"),
        format!("tensor<{depth}x{columns}xf32>"),
        format!("tensor<{rows}x{columns}xf32>"),
    );
    format!(
        "func.func @main(%x: {x}, %start: {y}) -> ({y}, {y}) {{
          %w = {} : {w}
          %sum = linalg.matmul ins(%x, %w : {x}, {w}) outs(%start : {y}) -> {y}
          %size = math.absf %sum : {y}
          return %sum, %size : {y}, {y}
        }}",
        hex(weights)
    )
}

#[test]
fn any_number_of_rows_adds_to_its_start_once() {
    let source = dense_layer(&floats(&[1100, 21]), "?");
    let function = compile(&source);
    for rows in [0, 1, 2, 5, 7, 133] {
        let inputs = [floats(&[rows, 1100]), floats(&[rows, 21])];
        assert_same(
            &function.call(&views(&inputs)).unwrap(),
            &interpret(&source, &inputs).unwrap(),
            Tolerance::EXACT,
        );
    }
    assert_eq!(function.statistic("contractions"), 1);
}

#[test]
fn weights_are_narrowed_only_where_that_loses_nothing() {
    let loaded_bytes = |odd_one: f64| {
        let weights =
            tensor_of(F32, &[256, 128], |at| if at == 32_767 { odd_one } else { (at % 13) as f64 });
        let (source, inputs) = (dense_layer(&weights, "1"), [floats(&[1, 256]), floats(&[1, 128])]);
        assert_exact_everywhere(&source, &inputs);
        let function = compile_with(&source, |options| options.profile = true);
        function.call(&views(&inputs)).unwrap();
        function.take_profile().iter().map(|kernel| kernel.bytes).sum::<u64>() as usize
            / (256 * 128)
    };
    // These fit `bf16`, `f16`, and neither.
    assert_eq!([131_072.0, 2047.0, 2049.0].map(loaded_bytes), [2, 2, 4]);
}

#[test]
fn an_error_in_a_constant_waits_until_the_program_gets_there() {
    let source = format!(
        "func.func @main(%x: tensor<5000xi32>, %divides: i1) -> tensor<5000xi32> {{
          %w = {} : tensor<5000xi32>
          %r = scf.if %divides -> tensor<5000xi32> {{
            %ones = arith.divsi %w, %w : tensor<5000xi32>
            %sum = tensor.concat dim(0) %ones, %x : (tensor<5000xi32>, tensor<5000xi32>) -> tensor<10000xi32>
            %part = tensor.extract_slice %sum[2500] [5000] [1] : tensor<10000xi32> to tensor<5000xi32>
            scf.yield %part : tensor<5000xi32>
          }} else {{
            scf.yield %w : tensor<5000xi32>
          }}
          return %r : tensor<5000xi32>
        }}",
        hex(&tensor_of(I32, &[5000], |at| at as f64 - 4000.0))
    );
    let inputs = |divides: bool| [varied(I32, &[5000]), Tensor::scalar(divides).unwrap()];
    let error = assert_agrees(&source, &inputs(false)).call(&views(&inputs(true))).unwrap_err();
    assert_eq!((error.message(), error.position().unwrap().line), ("division by zero", 4));
}

#[test]
fn the_scores_of_attention_are_never_stored_whole() {
    let source = "!x = tensor<2x3x257x8xf32>
    !flat = tensor<6x257x8xf32>
    !scores = tensor<6x257x257xf32>
    func.func @main(%q: !x, %k: tensor<6x8x257xf32>, %v: !flat) -> !x {
      %heads = tensor.collapse_shape %q [[0, 1], [2], [3]] : !x into !flat
      %zeros = arith.constant dense<0.0> : !scores
      %s = linalg.batch_matmul ins(%heads, %k : !flat, tensor<6x8x257xf32>) outs(%zeros : !scores) -> !scores
      %apart = tensor.expand_shape %s [[0, 1], [2], [3]] output_shape [2, 3, 257, 257] : !scores into tensor<2x3x257x257xf32>
      %p = linalg.softmax dimension(3) ins(%apart : tensor<2x3x257x257xf32>) outs(%apart : tensor<2x3x257x257xf32>) -> tensor<2x3x257x257xf32>
      %joined = tensor.collapse_shape %p [[0, 1], [2], [3]] : tensor<2x3x257x257xf32> into !scores
      %none = arith.constant dense<0.0> : !flat
      %r = linalg.batch_matmul ins(%joined, %v : !scores, !flat) outs(%none : !flat) -> !flat
      %back = tensor.expand_shape %r [[0, 1], [2], [3]] output_shape [2, 3, 257, 8] : !flat into !x
      return %back : !x
    }";
    let inputs = [floats(&[2, 3, 257, 8]), floats(&[6, 8, 257]), floats(&[6, 257, 8])];
    let function = compile_with(source, |options| options.threads = Some(1));
    let tolerance = Tolerance { absolute: 1e-4, ..Tolerance::EXACT };
    assert_same(
        &function.call(&views(&inputs)).unwrap(),
        &interpret(source, &inputs).unwrap(),
        tolerance,
    );
    assert!(function.memory().bytes < 6 * 257 * 257 * 4, "{:?}", function.memory());
    assert_eq!(function.statistic("contractions"), 2);
}

#[test]
fn an_error_in_a_constant_counts_even_if_its_only_reader_never_runs() {
    let source = format!(
        "!t = tensor<20x20xi32>
        func.func @main(%x: !t, %multiplies: i1) -> !t {{
          %w = {} : !t
          %ones = arith.divsi %w, %w : !t
          %r = scf.if %multiplies -> !t {{
            %p = linalg.matmul ins(%x, %ones : !t, !t) outs(%x : !t) -> !t
            scf.yield %p : !t
          }} else {{
            scf.yield %x : !t
          }}
          return %r : !t
        }}",
        hex(&tensor_of(I32, &[20, 20], |at| (at % 9) as f64))
    );
    let inputs = [varied(I32, &[20, 20]), Tensor::scalar(false).unwrap()];
    let error = compile(&source).call(&views(&inputs)).unwrap_err();
    assert_eq!((error.message(), error.position().unwrap().line), ("division by zero", 4));
}

#[test]
fn two_products_take_epilogues_that_stand_after_other_readers() {
    let source = "!t = tensor<20x20xf32>
    !half = tensor<20x20xf16>
    !row = tensor<20xf32>
    func.func @main(%x: !t, %w: !t, %u: !t, %least: !row) -> (!row, !row, !half, !half) {
      %zeros = arith.constant dense<0.0> : !t
      %p = linalg.matmul ins(%x, %w : !t, !t) outs(%zeros : !t) -> !t
      %q = linalg.matmul ins(%x, %u : !t, !t) outs(%zeros : !t) -> !t
      %size = math.absf %p : !t
      %m = linalg.reduce { arith.maximumf } ins(%size : !t) outs(%least : !row) dimensions = [1]
      %n = linalg.reduce { arith.maximumf } ins(%q : !t) outs(%least : !row) dimensions = [1]
      %g = arith.truncf %size : !t to !half
      %h = arith.truncf %q : !t to !half
      return %m, %n, %g, %h : !row, !row, !half, !half
    }";
    let square = || floats(&[20, 20]);
    assert_exact_everywhere(source, &[square(), square(), square(), floats(&[20])]);
}

/// Two products with one weight, the second in a loop.
fn tied_weights() -> String {
    format!(
        "!x = tensor<3x70xf32>
        !w = tensor<70x70xf32>
        func.func @main(%x: !x, %count: index) -> !x {{
          %w = {} : !w
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %first = linalg.matmul ins(%x, %w : !x, !w) outs(%x : !x) -> !x
          %r = scf.for %i = %c0 to %count step %c1 iter_args(%last = %first) -> !x {{
            %next = linalg.matmul ins(%x, %w : !x, !w) outs(%last : !x) -> !x
            scf.yield %next : !x
          }}
          return %r : !x
        }}",
        hex(&floats(&[70, 70]))
    )
}

fn after(pipeline: &str, source: &str) -> String {
    kerf::snapshot(&[], pipeline, source).unwrap()
}

/// A product that misses its kernel is still right, and only many times slower.
#[test]
fn every_tiled_product_gets_the_kernel_that_it_was_packed_for() {
    let with_dots =
        |text: &str| text.matches("{group = 2 ").count() + text.matches("{group = 4 ").count();
    for seed in 0..60 {
        let source = Dialect::Layers.generate(seed, 20_000);
        let fused = after("kerf-insert-checks,kerf-canonicalize,kerf-fuse{target=avx2}", &source);
        let kernels = after("kerf-bufferize,kerf-emit-kernels{target=avx2}", &fused);
        let [tiled, written] = [&fused, &kernels].map(|text| text.matches("kerf.tile").count());
        assert_eq!(tiled, written, "seed {seed}");
        assert!(kernels.matches("kerf.dot").count() >= with_dots(&fused), "seed {seed}");
    }
}

#[test]
fn a_weight_is_packed_once_for_all_its_products() {
    let once = after("kerf-fuse{target=avx2}", &tied_weights());
    // One op copies the whole panels, and one the last.
    assert_eq!(once.matches("ins(%w :").count(), 2, "{once}");
}

#[test]
fn a_second_fusion_keeps_the_tiles() {
    let twice = after("kerf-fuse{target=avx2},kerf-fuse{target=avx2}", &tied_weights());
    assert_eq!(twice.matches("kerf.tile").count(), 2, "{twice}");
}

#[test]
fn reshapes_keep_their_encodings() {
    let source = r#"!in = tensor<1x8x6x6xf32>
    !filter = tensor<8x8x3x3xf32>
    !out = tensor<1x8x4x4xf32>
    !marked = tensor<1x8x16xf32, "mark">
    func.func @main(%x: !in, %w: !filter, %y: tensor<4x6xf32, "mark">) -> (!marked, tensor<4x6xf32>) {
      %zeros = arith.constant dense<0.0> : !out
      %p = linalg.conv_2d_nchw_fchw ins(%x, %w : !in, !filter) outs(%zeros : !out) -> !out
      %r = tensor.collapse_shape %p [[0], [1], [2, 3]] : !out into !marked
      %flat = tensor.collapse_shape %y [[0, 1]] : tensor<4x6xf32, "mark"> into tensor<24xf32>
      %plain = tensor.expand_shape %flat [[0, 1]] output_shape [4, 6] : tensor<24xf32> into tensor<4x6xf32>
      return %r, %plain : !marked, tensor<4x6xf32>
    }"#;
    // Parsing verifies that what is returned has the function's types.
    let fused = parse(&after("kerf-fuse", source)).to_string();
    assert!(fused.contains("kerf.tile"), "{fused}");
}
