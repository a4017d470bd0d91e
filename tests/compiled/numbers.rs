//! Polynomials against the C library's `f64`, and conversions against the interpreter.

use super::*;

fn unary(op: &str, from: &str, to: &str) -> String {
    let types = if from == to { String::new() } else { format!(" to tensor<?x{to}>") };
    format!(
        "func.func @main(%x: tensor<?x{from}>) -> tensor<?x{to}> {{
               %r = {op} %x : tensor<?x{from}>{types}
               return %r : tensor<?x{to}>
             }}"
    )
}

/// Every `step`-th bit pattern, and the values where a function changes its behaviour.
fn samples(step: usize) -> Vec<f32> {
    let edges = [
        0.0,
        1.0,
        3.92,
        9.0,
        87.3,
        88.722_83,
        88.722_84,
        103.9,
        104.0,
        f32::MIN_POSITIVE,
        f32::MAX,
        f32::INFINITY,
    ];
    let edges =
        edges.into_iter().flat_map(|x: f32| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x]);
    (0..=u32::MAX).step_by(step).map(f32::from_bits).chain(edges).collect()
}

fn vector<T: kerf::runtime::Element>(values: &[T]) -> Tensor {
    Tensor::from_slice(&[values.len()], values).unwrap()
}

#[test]
fn transcendentals_stay_within_their_documented_bounds() {
    let xs = samples(1021);
    let wide = vector(&xs.iter().map(|&x| f64::from(x)).collect::<Vec<_>>());
    for (op, bound) in [("math.exp", 2.0), ("math.log", 2.0), ("math.tanh", 6.0), ("math.erf", 7.0)]
    {
        let found = compile(&unary(op, "f32", "f32")).call(&[&vector(&xs)]).unwrap().remove(0);
        let exact = compile(&unary(op, "f64", "f64")).call(&[&wide]).unwrap().remove(0);
        for ((x, &found), &exact) in
            xs.iter().zip(found.as_slice::<f32>().unwrap()).zip(exact.as_slice::<f64>().unwrap())
        {
            let rounded = exact as f32;
            let ulp = f64::from(rounded.abs()) - f64::from(rounded.abs().next_down());
            let is_right = match rounded {
                _ if rounded.is_nan() => found.is_nan(),
                _ if rounded.is_infinite() || exact == 0.0 || x.is_infinite() => {
                    found.to_bits() == rounded.to_bits()
                }
                _ => {
                    (f64::from(found) - exact).abs()
                        <= bound
                            * ulp.max(f64::from(
                                rounded.abs().min(1e38).next_up() - rounded.abs().min(1e38),
                            ))
                }
            };
            assert!(is_right, "{op}({x:e}) is {found:e}, not {exact:e}");
        }
    }
}

#[test]
fn narrow_floats_round_as_the_interpreter_does() {
    let formats = [
        "f16",
        "bf16",
        "f8E5M2",
        "f8E4M3",
        "f8E3M4",
        "f8E4M3FN",
        "f8E5M2FNUZ",
        "f8E4M3FNUZ",
        "f8E4M3B11FNUZ",
        "f8E8M0FNU",
        "f6E2M3FN",
        "f6E3M2FN",
        "f4E2M1FN",
    ];
    // Multiples of 2¹⁹ are the values and the ties of every format up to three digits.
    let mut xs = samples(1 << 19);
    xs.extend(samples(3_000_017));
    for format in formats {
        // The formats without a NaN leave its conversion undefined.
        let xs: Vec<f32> = xs
            .iter()
            .copied()
            .filter(|x| !x.is_nan() || !format.starts_with("f6") && !format.starts_with("f4"))
            .collect();
        let nudged: Vec<f64> = xs.iter().map(|&x| f64::from(x) * (1.0 + f64::EPSILON)).collect();
        for (wide, input) in [("f32", vector(&xs)), ("f64", vector(&nudged))] {
            let source = format!(
                "func.func @main(%x: tensor<?x{wide}>) -> tensor<?x{wide}> {{
                   %narrow = arith.truncf %x : tensor<?x{wide}> to tensor<?x{format}>
                   %r = arith.extf %narrow : tensor<?x{format}> to tensor<?x{wide}>
                   return %r : tensor<?x{wide}>
                 }}"
            );
            let inputs = [input];
            let comparison = compile(&source).call(&views(&inputs)).unwrap()[0]
                .compare(&interpret(&source, &inputs).unwrap()[0], Tolerance::EXACT)
                .unwrap();
            assert!(comparison.is_match(), "{wide} to {format}: {comparison}");
        }
    }
}

#[test]
fn large_integers_round_to_bf16_once() {
    let just_above_a_tie = (1i64 << 60) + (1 << 52) + 1;
    assert_agrees(
        &unary("arith.sitofp", "i64", "bf16"),
        &[vector(&[just_above_a_tie, -just_above_a_tie, 257, i64::MIN])],
    );
}

#[test]
fn odd_widths_wrap_and_come_back_extended() {
    assert_agrees(&unary("arith.trunci", "i32", "i5"), &[vector(&(-40..40).collect::<Vec<i32>>())]);
}

#[test]
fn maximum_and_minimum_order_zeros_and_treat_nan_as_defined() {
    let values = [f32::NAN, -f32::NAN, -0.0, 0.0, 1.0, -1.5, f32::INFINITY, f32::NEG_INFINITY];
    let (a, b): (Vec<f32>, Vec<f32>) = values.iter().flat_map(|&a| values.map(|b| (a, b))).unzip();
    for op in ["maximumf", "minimumf"] {
        let source = format!(
            "func.func @main(%a: tensor<64xf32>, %b: tensor<64xf32>) -> tensor<64xf32> {{
               %r = arith.{op} %a, %b : tensor<64xf32>
               return %r : tensor<64xf32>
             }}"
        );
        assert_agrees(&source, &[vector(&a), vector(&b)]);
    }
}

#[test]
fn a_second_bound_drops_the_nan_that_the_first_kept() {
    let values: Vec<f32> = [f32::NAN, -1.0, 2.0].into_iter().cycle().take(999).collect();
    let second_bounds = [
        "%r = arith.maxnumf %bound, %kept : T",
        "%above = arith.cmpf ogt, %kept, %bound : T
         %r = arith.select %above, %kept, %bound : tensor<999xi1>, T",
    ];
    for second in second_bounds {
        let source = format!(
            "func.func @main(%x: T) -> T {{
               %bound = arith.constant dense<0.125> : T
               %kept = arith.maximumf %x, %bound : T
               {second}
               return %r : T
             }}"
        );
        assert_agrees(&source.replace('T', "tensor<999xf32>"), &[vector(&values)]);
    }
}

#[test]
fn sums_over_bytes_count_every_lane() {
    let terms = [
        "%b = arith.extui %y : i8 to i32\n%d = arith.subi %a, %b : i32\n%t = math.absi %d : i32",
        "%b = arith.extsi %y : i8 to i32\n%t = arith.muli %a, %b : i32",
    ];
    for (term, count) in terms.into_iter().flat_map(|term| [8, 16, 32, 100].map(|it| (term, it))) {
        let source = format!(
            "#all = affine_map<(i) -> (i)>
             func.func @main(%p: tensor<{count}xi8>, %q: tensor<{count}xi8>) -> tensor<i32> {{
               %zero = arith.constant dense<0> : tensor<i32>
               %r = linalg.generic {{indexing_maps = [#all, #all, affine_map<(i) -> ()>], iterator_types = [\"reduction\"]}}
                   ins(%p, %q : tensor<{count}xi8>, tensor<{count}xi8>) outs(%zero : tensor<i32>) {{
               ^bb0(%x: i8, %y: i8, %total: i32):
                 %a = arith.extui %x : i8 to i32
                 {term}
                 %sum = arith.addi %total, %t : i32
                 linalg.yield %sum : i32
               }} -> tensor<i32>
               return %r : tensor<i32>
             }}"
        );
        let bytes = |step: i32| vector(&Vec::from_iter((1..=count).map(|it| (it * step) as i8)));
        assert_agrees(&source, &[bytes(37), bytes(11)]);
    }
}

#[test]
fn a_scatter_of_empty_slices_reads_no_coordinate() {
    let source = "func.func @main(%x: tensor<?xf32>) -> tensor<?x2xf32> {
      %axis = arith.constant 0 : index
      %rows = tensor.dim %x, %axis : tensor<?xf32>
      %into = tensor.empty(%rows) : tensor<?x2xf32>
      %slices = tensor.empty(%rows) : tensor<2x?xf32>
      %at = arith.constant dense<7> : tensor<2x1xindex>
      %r = tensor.scatter %slices into %into[%at] scatter_dims([1]) unique
        : (tensor<2x?xf32>, tensor<?x2xf32>, tensor<2x1xindex>) -> tensor<?x2xf32>
      return %r : tensor<?x2xf32>
    }";
    let function = assert_agrees(source, &[vector::<f32>(&[])]);
    let error = function.call(&views(&[vector(&[1f32])])).unwrap_err().to_string();
    assert!(error.contains("coordinate 7 is out of bounds"), "{error}");
}

#[test]
fn sums_of_half_floats_accumulate_in_f32() {
    let bodies = [
        "%s = arith.addf %x, %total : T",
        "%p = arith.mulf %x, %x : T\n%s = arith.addf %total, %p : T",
        "%s = math.fma %x, %x, %total : T",
        "%n = arith.negf %x : T\n%a = arith.addf %total, %n : T\n%b = arith.subf %a, %n : T\n%s = arith.addf %b, %x : T",
        "%c = arith.cmpf oeq, %x, %x : T\n%a = arith.addf %total, %x : T\n%s = arith.select %c, %a, %total : T",
        "%c = arith.cmpf oeq, %x, %x : T
         %s = scf.if %c -> T { %a = arith.addf %x, %total : T\nscf.yield %a : T } else { scf.yield %total : T }",
    ];
    for (name, kind) in [("bf16", ElementKind::BF16), ("f16", ElementKind::F16)] {
        for (body, shape) in bodies.iter().zip(["?x?", "49152x1", "?x1", "49152x?"].repeat(2)) {
            let source = format!(
                "func.func @main(%ones: tensor<{shape}xT>) -> tensor<1xf32> {{
                   %zero = arith.constant dense<0.0> : tensor<1xT>
                   %sum = linalg.generic {{
                     indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (j)>],
                     iterator_types = [\"reduction\", \"parallel\"]
                   }} ins(%ones : tensor<{shape}xT>) outs(%zero : tensor<1xT>) {{
                   ^bb0(%x: T, %total: T):
                     {body}
                     linalg.yield %s : T
                   }} -> tensor<1xT>
                   %r = arith.extf %sum : tensor<1xT> to tensor<1xf32>
                   return %r : tensor<1xf32>
                 }}"
            );
            let mut ones = Tensor::zeros(kind, &[49152, 1]).unwrap();
            ones.fill_bits_with(&mut || kind.encode(Number::Float(1.0))).unwrap();
            let inputs = [ones];
            let sum = assert_agrees(&source.replace('T', name), &inputs).call(&views(&inputs));
            assert_eq!(sum.unwrap()[0].to_vec::<f32>().unwrap(), [49152.0], "{name}: {body}");
        }
    }
}

#[test]
fn a_softmax_of_half_floats_may_have_a_sum_past_their_range() {
    let source = "
      func.func @main(%x: tensor<?xf16>) -> tensor<?xf32> {
        %y = linalg.softmax dimension(0) ins(%x : tensor<?xf16>) outs(%x : tensor<?xf16>) -> tensor<?xf16>
        %r = arith.extf %y : tensor<?xf16> to tensor<?xf32>
        return %r : tensor<?xf32>
      }";
    let inputs = [Tensor::zeros(ElementKind::F16, &[1 << 17]).unwrap()];
    let found = assert_agrees(source, &inputs).call(&views(&inputs)).unwrap();
    assert_eq!(found[0].to_vec::<f32>().unwrap(), vec![0.5f32.powi(17); 1 << 17]);
}

#[test]
fn a_new_sparse_tensor_is_all_zeros() {
    let source = "
      #list = #sparse_tensor.encoding<{map = (i) -> (i : compressed)}>
      func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
        %zeros = tensor.empty() : tensor<2xf32, #list>
        %r = tensor.insert_slice %zeros into %x[1] [2] [1] : tensor<2xf32, #list> into tensor<4xf32>
        return %r : tensor<4xf32>
      }";
    let inputs = ["4xf32=1,2,3,4".parse().unwrap()];
    let found = assert_agrees(source, &inputs).call(&views(&inputs)).unwrap();
    assert_eq!(found[0].to_vec::<f32>().unwrap(), [1.0, 0.0, 0.0, 4.0]);
}
