//! What `tosa` means, on examples worked out from the specification.
//!
//! An example is one op with literals for its operands and results: `add 2xi8=1,2 1xi8=5 ->
//! 2xi8=6,7`. A shape operand is written `shape=1,2`, and attributes go in braces. Each example
//! runs in both engines, and an error must be at the op's line.

use kerf::ir::{Context, Module};
use kerf::{Function, Options};
use kerf_runtime::{Tensor, TensorRef, Tolerance};

use crate::support::Scratch;

/// The MLIR type of a literal's tensor. Dynamic extents hide a fault from the verifier.
fn type_of(literal: &str, is_dynamic: bool) -> String {
    let mut parts: Vec<_> = literal.split('=').next().unwrap().split('x').collect();
    let element = match parts.pop().unwrap() {
        "bool" => "i1".to_owned(),
        unsigned if unsigned.starts_with('u') => unsigned.replace('u', "ui"),
        other => other.to_owned(),
    };
    let extent = |&it: &&str| format!("{}x", if is_dynamic && it != "1" { "?" } else { it });
    format!("tensor<{}{element}>", parts.iter().map(extent).collect::<String>())
}

/// The module, whose op is on its second line, and its inputs.
fn program(op: &str, results: &str, is_dynamic: bool) -> (Module, Vec<Tensor>) {
    let (op, attributes) = op.split_at(op.find('{').unwrap_or(op.len()));
    let mut words = op.split_whitespace();
    let name = words.next().unwrap();
    let (mut arguments, mut shapes, mut inputs) = (vec![], String::new(), vec![]);
    let (mut names, mut types) = (vec![], vec![]);
    for (number, literal) in words.enumerate() {
        names.push(format!("%v{number}"));
        if let Some(values) = literal.strip_prefix("shape=") {
            let length = values.split(',').count();
            let values = format!("dense<[{values}]> : tensor<{length}xindex>");
            types.push(format!("!tosa.shape<{length}>"));
            shapes += &format!(
                "%v{number} = tosa.const_shape {{values = {values}}} : () -> {} ",
                types[number]
            );
        } else {
            types.push(type_of(literal, is_dynamic));
            arguments.push(format!("%v{number}: {}", types[number]));
            inputs.push(literal.parse().unwrap());
        }
    }
    let results: Vec<_> = results.split_whitespace().map(|it| type_of(it, is_dynamic)).collect();
    let values = ["%a", "%b"][..results.len()].join(", ");
    let [arguments, names, types, results] =
        [arguments, names, types, results].map(|it| it.join(", "));
    let text = format!(
        "func.func @main({arguments}) -> ({results}) {{ {shapes}
        {values} = tosa.{name} {names} {attributes} : ({types}) -> ({results})
        return {values} : {results} }}"
    );
    (Module::parse(&Context::new(), "example.mlir", text).unwrap(), inputs)
}

fn outcomes((module, inputs): (Module, Vec<Tensor>)) -> [kerf::Result<Vec<Tensor>>; 2] {
    let inputs: Vec<&TensorRef> = inputs.iter().map(|input| &**input).collect();
    let interpreted = kerf_interp::run(&module, "main", &inputs, Default::default());
    let compiled = Function::compile(module, &Options::default()).and_then(|it| it.call(&inputs));
    [interpreted.map(|outputs| outputs.tensors), compiled]
}

/// The examples end in semicolons.
fn examples(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_terminator(';').map(|example| example.split_once("->").unwrap())
}

fn assert_results(text: &str, tolerance: Tolerance) {
    for (op, results) in examples(text) {
        for (engine, found) in outcomes(program(op, results, false)).into_iter().enumerate() {
            let found = found.unwrap_or_else(|error| panic!("engine {engine}: {op}\n{error}"));
            for (found, wanted) in found.iter().zip(results.split_whitespace()) {
                let comparison = found.compare(&wanted.parse::<Tensor>().unwrap(), tolerance);
                assert!(comparison.unwrap().is_match(), "engine {engine}: {op} gives {found}");
            }
        }
    }
}

fn assert_exact(text: &str) {
    assert_results(text, Tolerance::EXACT);
}

#[test]
fn integers() {
    assert_exact(
        "add 2x1xi32=10,20 1x2xi32=1,2 -> 2x2xi32=11,12,21,22;
        add 1xi32=2147483647 1xi32=1 -> 1xi32=-2147483648;
        intdiv 3xi32=7,-7,7 3xi32=2,2,-2 -> 3xi32=3,-3,-3;
        mul 2xi8=100,-128 2xi8=100,-128 1xi8=0 -> 2xi32=10000,16384;
        mul 1xu8=200 1xu8=200 1xi8=0 -> 1xi32=40000;
        mul 3xi32=3,-3,1073741824 3xi32=1,1,3 1xi8=1 -> 3xi32=2,-1,1610612736;
        negate 3xi8=-128,5,127 1xi8=0 1xi8=0 -> 3xi8=127,-5,-127;
        negate 2xu8=0,200 1xu8=130 1xu8=10 -> 2xu8=140,0;
        clz 3xi32=0,1,-1 -> 3xi32=32,31,0;
        abs 1xu8=200 -> 1xu8=200;
        logical_left_shift 3xi8=3 3xi8=2,8,-1 -> 3xi8=12,-128,-128;
        logical_right_shift 1xi8=-128 1xi8=7 -> 1xi8=1;
        arithmetic_right_shift 3xi8=-3,5,7 3xi8=1,1,0 {round = true} -> 3xi8=-1,3,7;
        greater 2xu8=200,5 1xu8=100 -> 2xbool=true,false;
        clamp 3xu8=5,100,250 {min_val = 10 : ui8, max_val = 200 : ui8} -> 3xu8=10,100,200;
        clamp 2xbool=false,true {min_val = false, max_val = true} -> 2xbool=false,true;",
    );
}

#[test]
fn casts() {
    assert_exact(
        "cast 2xbool=true,false -> 2xf32=1,0;
        cast 2xi32=256,0 -> 2xbool=true,false;
        cast 3xf32=nan,0.25,-0.0 -> 3xbool=true,true,false;
        cast 1xu8=200 -> 1xi32=200;
        cast 1xi32=384 -> 1xi8=-128;
        cast 6xf32=0.5,1.5,-2.5,300,-inf,nan -> 6xi8=0,2,-2,127,-128,0;
        cast 3xf32=-3,200,3e9 -> 3xu8=0,200,255;
        cast 2xf16=inf,65504 -> 2xi32=2147483647,65504;
        cast 1xi32=16777219 -> 1xf32=16777220;
        cast 2xbf16=1.5,1e6 -> 2xf16=1.5,inf;",
    );
}

#[test]
fn nan_modes() {
    assert_exact(
        "maximum 2xf32=nan,1 2xf32=2,nan -> 2xf32=nan,nan;
        minimum 3xf32=nan,1,nan 3xf32=2,nan,nan {nan_mode = IGNORE} -> 3xf32=2,1,nan;
        clamp 1xf32=nan {min_val = 1.0 : f32, max_val = 2.0 : f32} -> 1xf32=nan;
        clamp 1xf32=nan {min_val = 1.0 : f32, max_val = 2.0 : f32, nan_mode = IGNORE} -> 1xf32=1;
        reduce_max 2x2xf32=nan,nan,nan,-inf {axis = 1 : i32, nan_mode = IGNORE} -> 2x1xf32=nan,-inf;
        reduce_min 2x2xf32=inf,inf,1,nan {axis = 1 : i32} -> 2x1xf32=inf,nan;
        argmax 2x3xf32=9,nan,nan,1,5,5 {axis = 1 : i32} -> 2xi32=1,1;
        argmax 2x2xf32=nan,-inf,nan,nan {axis = 1 : i32, nan_mode = IGNORE} -> 2xi32=1,0;
        max_pool2d 1x1x2x1xf32=nan,-inf {kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>,
          pad = array<i64: 0, 0, 1, 0>, nan_mode = IGNORE} -> 1x1x2x1xf32=nan,-inf;
        mul 3xf32=nan,inf,-1 1xf32=0 1xi8=0 -> 3xf32=nan,nan,-0.0;",
    );
}

#[test]
fn fixed_point() {
    let plain = "per_channel = false, input_unsigned = false, output_unsigned = false";
    let ramp: Vec<_> = (0..513).map(|step| (3 * step).to_string()).collect();
    let bytes: Vec<_> = (-128..128).rev().map(|byte: i32| byte.to_string()).collect();
    // 5 × 2^30 / 2^33 is 0.625, and 3 × 2^30 / 2^33 is 0.375, which rounding twice makes 1.
    assert_exact(&format!(
        "rescale 4xi32=3,5,-4,9000 1xi32=1073741824 1xi8=33 1xi32=0 1xi8=10
          {{scale32 = true, rounding_mode = SINGLE_ROUND, {plain}}} -> 4xi8=10,11,10,127;
        rescale 3xi32=3,5,-4 1xi32=1073741824 1xi8=33 1xi32=0 1xi8=0
          {{scale32 = true, rounding_mode = DOUBLE_ROUND, {plain}}} -> 3xi8=1,1,-1;
        rescale 2xi8=-1,0 2xi16=16384,8192 2xi8=14,14 1xi8=-128 1xi16=0
          {{scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = true,
          input_unsigned = true, output_unsigned = false}} -> 2xi16=127,-64;
        rescale 2xi16=-5,300 1xi16=16384 1xi8=14 1xi16=0 1xu8=0
          {{scale32 = false, rounding_mode = INEXACT_ROUND, per_channel = false,
          input_unsigned = false, output_unsigned = true}} -> 2xu8=0,255;
        apply_scale 1xi32=-7 1xi32=3 1xi8=4 {{rounding_mode = SINGLE_ROUND}} -> 1xi32=-1;
        table 2xi8=-128,5 256xi8={} -> 2xi8=127,-6;
        table 3xi16=-32768,1,32767 513xi16={} -> 3xi32=0,98307,196605;",
        bytes.join(","),
        ramp.join(",")
    ));
}

#[test]
fn sums() {
    let unit = "stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>";
    assert_exact(&format!(
        "conv2d 1x1x2x1xi8=10,20 1x1x2x1xi8=2,4 1xi32=100 1xi8=3 1xi8=1
          {{pad = array<i64: 0, 0, 1, 0>, {unit}, acc_type = i32}} -> 1x1x2x1xi32=121,158;
        conv2d 1x1x1x1xf32=2 1x1x2x1xf32=inf,3 1xf32=0 1xf32=0 1xf32=0
          {{pad = array<i64: 0, 0, 1, 0>, {unit}, acc_type = f32}} -> 1x1x1x1xf32=6;
        depthwise_conv2d 1x1x1x2xf32=1,10 1x1x2x2xf32=1,2,3,4 1xf32=0.5 1xf32=0 1xf32=0
          {{pad = array<i64: 0, 0, 0, 0>, {unit}, acc_type = f32}} -> 1x1x1x4xf32=1.5,2.5,30.5,40.5;
        conv3d 1x5x1x1x1xf32=1,2,3,4,5 1x2x1x1x1xf32=1,10 1xf32=0 1xf32=0 1xf32=0
          {{pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 2, 1, 1>,
          dilation = array<i64: 2, 1, 1>, acc_type = f32}} -> 1x2x1x1x1xf32=31,53;
        transpose_conv2d 1x1x2x1xf32=1,10 1x1x3x1xf32=1,2,3 1xf32=0.5 1xf32=0 1xf32=0
          {{out_pad = array<i64: 0, 0, -1, 1>, stride = array<i64: 1, 2>, acc_type = f32}}
          -> 1x1x5x1xf32=2.5,13.5,20.5,30.5,0.5;
        matmul 1x1x2xu8=200,100 1x2x1xu8=255,0 1xu8=128 1xu8=1 -> 1x1x1xi32=18316;
        avg_pool2d 1x1x3x1xi8=1,2,-5 1xi8=0 1xi8=10 {{kernel = array<i64: 1, 2>,
          stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 0>, acc_type = i32}}
          -> 1x1x3x1xi8=11,12,8;
        reduce_sum 1000xbf16=1 {{axis = 0 : i32}} -> 1xbf16=1000;
        reduce_product 3xf32=2,3,-4 {{axis = 0 : i32}} -> 1xf32=-24;
        reduce_all 2x2xbool=true,true,true,false {{axis = 1 : i32}} -> 2x1xbool=true,false;
        resize 1x1x2x1xi8=0,100 shape=1,1,4,2 shape=0,-1 shape=0,1 {{mode = BILINEAR}}
          -> 1x1x4x1xi32=0,100,300,400;
        resize 1x1x1x1xf32=7 shape=2,1,2,1 shape=0,0 shape=0,0 {{mode = BILINEAR}} -> 1x3x2x1xf32=7;
        resize 1x1x2x1xf32=1,2 shape=1,1,2,1 shape=0,-1 shape=0,1 {{mode = NEAREST_NEIGHBOR}}
          -> 1x1x5x1xf32=1,1,2,2,2;"
    ));
}

#[test]
fn transcendentals_and_transforms() {
    assert_results(
        "sigmoid 3xf32=0,-inf,2 -> 3xf32=0.5,0,0.880797;
        rsqrt 3xf32=4,0,-1 -> 3xf32=0.5,inf,nan;
        rfft2d 1x1x4xf32=1,2,3,4 -> 1x1x3xf32=10,-2,-2 1x1x3xf32=0,2,0;
        fft2d 1x4x1xf32=0,1,0,0 1x4x1xf32=0,0,0,2 {inverse = true}
          -> 1x4x1xf32=1,2,-1,-2 1x4x1xf32=2,1,-2,-1;",
        Tolerance::close(1e-5, 1e-5),
    );
}

#[test]
fn layout() {
    assert_exact(
        "concat 1x1xi8=1 1x2xi8=2,3 {axis = 1 : i32} -> 1x3xi8=1,2,3;
        pad 1x2xi8=1,2 shape=0,1,1,0 1xi8=9 -> 2x3xi8=9,1,2,9,9,9;
        reshape 4xi8=1,2,3,4 shape=-1,2 -> 2x2xi8=1,2,3,4;
        reverse 2x2xi8=1,2,3,4 {axis = 0 : i32} -> 2x2xi8=3,4,1,2;
        slice 2x3xi8=1,2,3,4,5,6 shape=1,1 shape=1,-1 -> 1x2xi8=5,6;
        tile 1xi8=7 shape=-1 -> 3xi8=7;
        tile 1x2xi8=1,2 shape=1,2 -> 1x4xi8=1,2,1,2;
        transpose 1x2x3xi8=1,2,3,4,5,6 {perms = array<i32: 2, 0, 1>} -> 3x1x2xi8=1,4,2,5,3,6;
        gather 2x2x1xi8=1,2,3,4 2x1xi32=1,0 -> 2x1x1xi8=2,3;
        scatter 1x3x1xi8=1,2,3 1x2xi32=2,0 1x2x1xi8=8,9 -> 1x3x1xi8=9,2,8;",
    );
}

#[test]
fn what_the_specification_forbids_is_an_error_at_its_line() {
    let text = "add 2xi8=0 3xi8=0 -> 3xi8;
        intdiv 1xi32=1 1xi32=0 -> 1xi32;
        intdiv 1xi32=-2147483648 1xi32=-1 -> 1xi32;
        gather 1x2x1xi8=0 1x1xi32=2 -> 1x1x1xi8;
        scatter 1x2x1xi8=0 1x1xi32=-1 1x1x1xi8=0 -> 1x2x1xi8;
        scatter 1x2x1xi8=0 1x2xi32=1 1x2x1xi8=0 -> 1x2x1xi8;
        negate 1xi16=0 1xi16=1 1xi16=0 -> 1xi16;
        slice 3xi8=0 shape=2 shape=2 -> 2xi8;
        reshape 5xi8=0 shape=-1,2 -> 2x2xi8;
        concat 2x1xi8=0 3x1xi8=0 {axis = 1 : i32} -> 2x2xi8;
        matmul 1x1x2xf32=0 1x3x1xf32=0 1xf32=0 1xf32=0 -> 1x1x1xf32;
        rfft2d 1x1x3xf32=0 -> 1x1x2xf32 1x1x2xf32;
        max_pool2d 1x1x5x1xi8=0 {kernel = array<i64: 1, 2>, stride = array<i64: 1, 2>,
          pad = array<i64: 0, 0, 0, 0>} -> 1x1x2x1xi8;";
    for (op, results) in examples(text) {
        for (engine, outcome) in outcomes(program(op, results, true)).into_iter().enumerate() {
            let line = outcome.err().and_then(|error| Some(error.position()?.line));
            assert_eq!(line, Some(2), "engine {engine}: {op}");
        }
    }
}

#[test]
fn block_scaled_tensors_come_back_and_multiply() {
    let text = "!data = tensor<1x1x32xf8E4M3FN>
    !scale = tensor<1x1x1xf8E8M0FNU>
    !wide = tensor<1x1x32xf32>
    func.func @main(%x: !wide) -> (!wide, tensor<1x1x1xf32>) {
      %d, %s = tosa.cast_to_block_scaled %x {block_size = BLOCK_SIZE_32} : (!wide) -> (!data, !scale)
      %y = tosa.cast_from_block_scaled %d, %s {block_size = BLOCK_SIZE_32} : (!data, !scale) -> !wide
      %p = tosa.matmul_t_block_scaled %d, %s, %d, %s {block_size = BLOCK_SIZE_32}
        : (!data, !scale, !data, !scale) -> tensor<1x1x1xf32>
      return %y, %p : !wide, tensor<1x1x1xf32>
    }";
    // The scale is 4, and 250 rounds to 256.
    let flags = "--engine=interp --input=1x1x32xf32=1000 --expect=1x1x32xf32=1024 \
        --expect=1x1x1xf32=33554432";
    let flags: Vec<_> = ["run", "blocks.mlir"].into_iter().chain(flags.split(' ')).collect();
    Scratch::with("blocks.mlir", text).kerf(&flags).succeeds();
}

/// The exit status of a check that `after` gives what `before` does.
fn check(before: &str, after: &str, ty: &str) -> Option<i32> {
    let scratch = Scratch::new();
    for (name, body) in [("before.mlir", before), ("after.mlir", after)] {
        let function = format!("func.func @main(%x: !t) -> !t {{\n{body}\nreturn %r : !t }}");
        scratch.write(name, format!("!t = tensor<{ty}>\n{function}"));
    }
    scratch.kerf(&["check", "before.mlir", "after.mlir"]).status
}

#[test]
fn the_checker_allows_what_the_specification_leaves_open_and_no_more() {
    let double = "%r = tosa.add %x, %x : (!t, !t) -> !t";
    let without_overflow = "%r = arith.addi %x, %x overflow<nsw> : !t";
    assert_eq!(check(double, without_overflow, "9xi32"), Some(0));
    assert_eq!(check(double, "%r = tosa.abs %x : (!t) -> !t", "9xi32"), Some(3));

    let centered = |first: &str| {
        format!(
            "%y = {first} : (!t) -> !t
            %sum = tosa.reduce_sum %y {{axis = 0 : i32}} : (!t) -> tensor<1xf32>
            %r = tosa.sub %x, %sum : (!t, tensor<1xf32>) -> !t"
        )
    };
    let plain = centered("tosa.identity %x");
    assert_eq!(check(&plain, &centered("tosa.reverse %x {axis = 0 : i32}"), "50xf32"), Some(0));
    let nudged = "tosa.clamp %x {min_val = -3.9 : f32, max_val = 0x7F800000 : f32}";
    assert_eq!(check(&plain, &centered(nudged), "50xf32"), Some(3));
}
