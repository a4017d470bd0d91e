//! What compiled `tosa` gives. The right values are worked out from the TOSA 1.0 specification.

use kerf::runtime::{TensorRef, Tolerance};
use kerf::{Function, Options, Result, Tensor};

use crate::engines::{assert_close, parse, tensors};

fn call(source: &str, inputs: &[&str]) -> Result<Vec<Tensor>> {
    let inputs = tensors(inputs);
    let inputs: Vec<&TensorRef> = inputs.iter().map(|input| &**input).collect();
    Function::compile(parse(source), &Options::default())?.call(&inputs)
}

/// The extents, the element type and the numbers of a literal such as `2xu8=1,2`.
fn parts(literal: &str) -> (Vec<&str>, String, &str) {
    let (ty, numbers) = literal.split_once('=').unwrap_or((literal, ""));
    let mut extents: Vec<&str> = ty.split('x').collect();
    let element = extents.pop().unwrap().replace('u', "ui").replace("bool", "i1");
    (extents, element, numbers)
}

/// A literal's type. If `is_dynamic`, it has no extents, unless it is a list of one number.
fn tensor_type(literal: &str, is_dynamic: bool) -> String {
    let (extents, element, _) = parts(literal);
    let extent = |extent: &&str| {
        if is_dynamic && extents != ["1"] { "?x".into() } else { format!("{extent}x") }
    };
    format!("tensor<{}{element}>", extents.iter().map(extent).collect::<String>())
}

/// A function of one op, from `name {attributes}: operand operand -> result result`, with its
/// inputs and results. An operand is a literal, `[1,2]` for a shape, or `#literal` for a constant.
fn program(case: &str, is_dynamic: bool) -> (String, Vec<&str>, Vec<&str>) {
    let (op, signature) = case.rsplit_once(": ").unwrap();
    let (name, attributes) = op.split_once(' ').unwrap_or((op, ""));
    let (operands, results) = signature.split_once(" -> ").unwrap();
    let (mut body, mut parameters, mut inputs) = (String::new(), Vec::new(), Vec::new());
    let (mut names, mut types) = (Vec::new(), Vec::new());
    for (at, operand) in operands.split_whitespace().enumerate() {
        let ty = if operand.starts_with('[') {
            let count = operand.split(',').count();
            let (values, ty) = (
                format!("dense<{operand}> : tensor<{count}xindex>"),
                format!("!tosa.shape<{count}>"),
            );
            body += &format!("%x{at} = tosa.const_shape {{values = {values}}} : () -> {ty} ");
            ty
        } else if let Some(literal) = operand.strip_prefix('#') {
            let (ty, numbers) = (tensor_type(literal, false), parts(literal).2);
            body += &format!(
                "%x{at} = \"tosa.const\"() {{values = dense<{numbers}> : {ty}}} : () -> {ty} "
            );
            ty
        } else {
            parameters.push(format!("%x{at}: {}", tensor_type(operand, is_dynamic)));
            inputs.push(operand);
            tensor_type(operand, is_dynamic)
        };
        names.push(format!("%x{at}"));
        types.push(ty);
    }
    let results: Vec<&str> = results.split_whitespace().collect();
    let result_types: Vec<String> =
        results.iter().map(|result| tensor_type(result, is_dynamic)).collect();
    let returned: Vec<String> = (0..results.len()).map(|at| format!("%r{at}")).collect();
    let [parameters, names, types, result_types, returned] =
        [parameters, names, types, result_types, returned].map(|list| list.join(", "));
    let source = format!(
        "func.func @main({parameters}) -> ({result_types}) {{ {body}
           {returned} = tosa.{name} {names} {attributes} : ({types}) -> ({result_types})
           return {returned} : {result_types}
         }}"
    );
    (source, inputs, results)
}

/// Each case gives exactly its results, with static extents and with dynamic ones.
#[track_caller]
fn gives(cases: &[&str]) {
    for (case, is_dynamic) in cases.iter().flat_map(|case| [(case, false), (case, true)]) {
        let (source, inputs, results) = program(case, is_dynamic);
        let found = call(&source, &inputs).unwrap_or_else(|error| panic!("{error}\n{source}"));
        assert_close(&found, &tensors(&results), Tolerance::EXACT, &parse(&source));
    }
}

/// Each case, with dynamic extents, fails at the line of its op.
#[track_caller]
fn fails(cases: &[(&str, &str)]) {
    for (case, message) in cases {
        let (source, inputs, _) = program(case, true);
        let error = call(&source, &inputs).expect_err(case);
        assert!(
            error.message().contains(message) && error.position().unwrap().line == 2,
            "{error}"
        );
    }
}

#[test]
fn constants_are_no_special_case() {
    gives(&[
        "mul: 3xf32=nan,inf,-1 #3xf32=0.0 #1xi8=0 -> 3xf32=nan,nan,-0",
        "add: 1xf32=-0 #1xf32=0.0 -> 1xf32=0",
        "mul: #2xi8=100 #2xi8=100 #1xi8=0 -> 2xi32=10000",
        "cast: #2xbool=true -> 2xf32=1",
        "greater: #1xu8=200 #1xu8=100 -> 1xbool=1",
    ]);
}

#[test]
fn integers_round_and_saturate() {
    gives(&[
        "mul: 3xi32=3,-3,2147483647 1xi32=5 1xi8=1 -> 3xi32=8,-7,1073741822",
        "mul: 1xi32=-2147483648 1xi32=-2147483648 #1xi8=32 -> 1xi32=1073741824",
        "arithmetic_right_shift {round = true}: 4xi8=127,-3,5,-128 4xi8=1,1,0,7 -> 4xi8=64,-1,5,-1",
        "logical_right_shift: 1xi8=-128 1xi8=7 -> 1xi8=1",
        "intdiv: 2xi32=-7,7 1xi32=2 -> 2xi32=-3,3",
        "negate: 3xi8=-128,0,127 1xi8=3 1xi8=-5 -> 3xi8=126,-2,-128",
        "clz: 3xi32=0,1,-1 -> 3xi32=32,31,0",
        "cast: 6xf32=0.5,1.5,-2.5,3e9,-inf,nan -> 6xi32=0,2,-2,2147483647,-2147483648,0",
        "cast: 2xf32=2147483520,2147483648 -> 2xi32=2147483520,2147483647",
        "cast: 3xf16=-1,254.5,inf -> 3xu8=0,254,255",
        "cast: 2xf32=1e30,-1e30 -> 2xi64=9223372036854775807,-9223372036854775808",
        "cast: 3xf32=nan,-0,0.25 -> 3xbool=1,0,1",
        "cast: 2xi16=256,0 -> 2xbool=1,0",
        "cast: 1xf16=1.5 -> 1xbf16=1.5",
    ]);
}

#[test]
fn unsigned_integers_are_unsigned() {
    gives(&[
        "maximum: 2xu8=200,1 1xu8=100 -> 2xu8=200,100",
        "clamp {min_val = 10 : ui8, max_val = 200 : ui8}: 3xu8=5,100,250 -> 3xu8=10,100,200",
        "clamp {min_val = false, max_val = true}: 2xbool=0,1 -> 2xbool=0,1",
        "abs: 1xu8=200 -> 1xu8=200",
        "cast: 1xu32=4294967295 -> 1xf64=4294967295",
        "reduce_min {axis = 0 : i32}: 2xu16=40000,7 -> 1xu16=7",
        "argmax {axis = 1 : i32}: 1x3xu8=1,200,200 -> 1xi32=1",
        "matmul: 1x1x2xu8=200,255 1x2x1xu8=1,130 1xu8=128 #1xu8=0 -> 1x1x1xi32=16582",
    ]);
}

#[test]
fn nans_propagate_or_are_ignored() {
    gives(&[
        "maximum: 3xf32=nan,1,-0 3xf32=1,nan,0 -> 3xf32=nan,nan,-0",
        "minimum {nan_mode = IGNORE}: 3xf32=nan,1,nan 3xf32=2,nan,nan -> 3xf32=2,1,nan",
        "clamp {min_val = 0.0 : f32, max_val = 6.0 : f32}: 3xf32=nan,-1,7 -> 3xf32=nan,0,6",
        "clamp {min_val = 1.0 : f16, max_val = 6.0 : f16, nan_mode = IGNORE}: 1xf16=nan -> 1xf16=1",
        "reduce_max {axis = 1 : i32, nan_mode = IGNORE}: 2x2xf32=nan,nan,nan,-inf -> 2x1xf32=nan,-inf",
        "reduce_min {axis = 0 : i32}: 2x2xf16=inf,1,inf,nan -> 1x2xf16=inf,nan",
        "argmax {axis = 1 : i32}: 2x3xf32=1,nan,nan,-inf,-inf,-inf -> 2xi32=1,0",
        "argmax {axis = 1 : i32, nan_mode = IGNORE}: 2x2xf32=nan,-inf,nan,nan -> 2xi32=1,0",
        "max_pool2d {kernel = array<i64: 1, 2>, stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 1>,
            nan_mode = IGNORE}: 1x1x2x1xf32=nan,-inf -> 1x1x3x1xf32=nan,-inf,-inf",
    ]);
}

#[test]
fn narrow_floats_are_summed_in_f32() {
    gives(&[
        "reduce_sum {axis = 0 : i32}: 1000xbf16=1 -> 1xbf16=1000",
        "matmul: 1x1x4096xf16=1 1x4096x1xf16=1 #1xf16=0.0 #1xf16=0.0 -> 1x1x1xf16=4096",
        "sigmoid: 1xf16=-12 -> 1xf16=6.14e-6",
    ]);
}

fn rescale(mode: &str, flags: &str, signature: &str) -> String {
    let flag = |name| format!(", {name} = {}", flags.contains(name));
    let flags = ["scale32", "per_channel", "input_unsigned", "output_unsigned"].map(flag).concat();
    format!("rescale {{rounding_mode = {mode}_ROUND{flags}}}: {signature}")
}

#[test]
fn rescaling_rounds_as_it_is_told() {
    let quarter = "3xi32=1,-2,9999 1xi32=1073741824 1xi8=32 #1xi32=0 1xi8=10";
    let cases = [
        rescale("SINGLE", "scale32", &format!("{quarter} -> 3xi8=10,10,127")),
        rescale("INEXACT", "scale32", &format!("{quarter} -> 3xi8=10,10,127")),
        rescale("DOUBLE", "scale32", &format!("{quarter} -> 3xi8=11,9,127")),
        rescale("SINGLE", "per_channel", "2xi8=5,5 2xi16=256,512 2xi8=8,10 1xi8=1 1xi8=0 -> 2xi8=4,2"),
        rescale("SINGLE", "input_unsigned", "2xi8=-1,0 1xi16=256 1xi8=8 1xi8=-128 1xi8=0 -> 2xi8=127,-128"),
        rescale("SINGLE", "output_unsigned", "2xi16=-200,100 1xi16=1024 1xi8=10 1xi16=0 1xu8=128 -> 2xu8=0,228"),
        "apply_scale {rounding_mode = DOUBLE_ROUND}: 2xi32=1,-2 2xi32=1073741824 2xi8=32 -> 2xi32=1,-1".into(),
    ];
    gives(&cases.each_ref().map(String::as_str));
}

#[test]
fn tables_start_at_the_least_input() {
    let list = |count| (0..count).map(|at: i32| (at / 2).to_string()).collect::<Vec<_>>().join(",");
    gives(&[
        &format!("table: 3xi8=-128,0,127 256xi8={} -> 3xi8=0,64,127", list(256)),
        &format!("table: 3xi16=-32768,133,32767 513xi16={} -> 3xi32=0,16389,32767", list(513)),
    ]);
}

const ROW: &str = "stride = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 1>";

#[test]
fn padding_contributes_nothing() {
    let conv =
        |name, sum| format!("{name} {{{ROW}, dilation = array<i64: 1, 1>, acc_type = {sum}}}");
    let pool = |sum| format!("avg_pool2d {{{ROW}, kernel = array<i64: 1, 2>, acc_type = {sum}}}");
    let zeros = "#1xf32=0.0 #1xf32=0.0";
    let cases = [
        conv("conv2d", "i32")
            + ": 1x1x2x1xi8=10,20 1x1x2x1xi8=2,3 1xi32=100 1xi8=3 1xi8=1 -> 1x1x3x1xi32=114,141,117",
        conv("conv2d", "f32")
            + &format!(": 1x1x1x1xf32=2 1x1x2x1xf32=inf,3 1xf32=1 {zeros} -> 1x1x2x1xf32=7,inf"),
        conv("conv2d", "f32")
            + &format!(
                ": 1x1x1x1xf32=2 #1x1x2x1xf32=[[[[0x7FC00000],[3.0]]]] 1xf32=1 {zeros} -> 1x1x2x1xf32=7,nan"
            ),
        conv("depthwise_conv2d", "f32")
            + &format!(
                ": 1x1x1x2xf32=1,2 1x3x2x2xf32=9,9,9,9,1,2,3,4,9,9,9,9 4xf32=0,0,0,1 {zeros} -> 1x1x1x4xf32=1,2,6,9"
            ),
        pool("f32") + &format!(": 1x1x2x1xf32=1,2 {zeros} -> 1x1x3x1xf32=1,1.5,2"),
        pool("i32") + ": 1x1x3x1xi8=-2,-1,127 1xi8=1 1xi8=10 -> 1x1x4x1xi8=7,7,72,127",
    ];
    gives(&cases.each_ref().map(String::as_str));
}

#[test]
fn convolutions_stride_and_dilate() {
    gives(&[
        "conv3d {stride = array<i64: 2, 1, 1>, dilation = array<i64: 2, 1, 1>, acc_type = i32,
            pad = array<i64: 0, 0, 0, 0, 0, 0>}: 1x5x1x1x1xi8=1,2,3,4,5 2x2x1x1x1xi8=1,10,0,-1 1xi32=1
            #1xi8=0 #1xi8=0 -> 1x2x1x1x2xi32=32,-2,54,-4",
        "transpose_conv2d {stride = array<i64: 1, 2>, out_pad = array<i64: 0, 0, -1, 1>, acc_type = f32}: \
            1x1x2x1xf32=1,2 1x1x3x1xf32=1,inf,100 1xf32=0.5 #1xf32=0.0 #1xf32=0.0
            -> 1x1x5x1xf32=inf,102.5,inf,200.5,0.5",
    ]);
}

#[test]
fn resizing_rounds_positions_down() {
    gives(&[
        "resize {mode = BILINEAR}: 1x1x2x1xi8=0,100 [1,1,4,2] [0,-1] [0,1] -> 1x1x4x1xi32=0,100,300,400",
        "resize {mode = BILINEAR}: 1x2x1x1xf32=0,100 [4,2,1,1] [-1,0] [1,0] -> 1x4x1x1xf32=0,25,75,100",
        "resize {mode = NEAREST_NEIGHBOR}: 1x1x2x1xu8=1,200 [1,1,2,1] [0,0] [0,1] -> 1x1x4x1xu8=1,200,200,200",
    ]);
}

#[test]
fn fourier_transforms() {
    gives(&[
        "rfft2d: 1x2x4xf32=1,2,3,4,0,0,0,1 -> 1x2x3xf32=11,-2,-3,9,-2,-1 1x2x3xf32=0,3,0,0,1,0",
        "fft2d {inverse = true}: 1x4x1xf32=1,1,0,0 1x4x1xf32=2,0,0,0 -> 1x4x1xf32=2,1,0,1 1x4x1xf32=2,3,2,1",
    ]);
}

#[test]
fn elements_move() {
    gives(&[
        "sub: 2x1xi32=10,20 1x3xi32=1,2,3 -> 2x3xi32=9,8,7,19,18,17",
        "select: 2x1xbool=1,0 1x1xu8=200 2x2xu8=1,2,3,4 -> 2x2xu8=200,200,3,4",
        "reshape: 2x3xi8=1,2,3,4,5,6 [3,-1,1] -> 3x2x1xi8=1,2,3,4,5,6",
        "slice: 2x3xi8=1,2,3,4,5,6 [1,1] [1,-1] -> 1x2xi8=5,6",
        "pad: 1x2xu8=1,2 [0,1,1,0] 1xu8=200 -> 2x3xu8=200,1,2,200,200,200",
        "tile: 1x2xi8=1,2 [2,2] -> 2x4xi8=1,2,1,2,1,2,1,2",
        "reverse {axis = 1 : i32}: 1x3xi8=1,2,3 -> 1x3xi8=3,2,1",
        "transpose {perms = array<i32: 2, 0, 1>}: 2x1x3xi8=1,2,3,4,5,6 -> 3x2x1xi8=1,4,2,5,3,6",
        "concat {axis = 1 : i32}: 2x1xi8=1,2 2x2xi8=3,4,5,6 -> 2x3xi8=1,3,4,2,5,6",
        "gather: 2x2x1xi8=1,2,3,4 2x2xi32=1,1,0,1 -> 2x2x1xi8=2,2,3,4",
        "scatter: 1x3x2xi8=0 1x2xi32=2,0 1x2x2xi8=1,2,3,4 -> 1x3x2xi8=3,4,0,0,1,2",
    ]);
}

#[test]
fn what_the_specification_forbids_is_an_error() {
    let pool = "max_pool2d {kernel = array<i64: 1, 2>, stride = array<i64: 1, 2>, pad = array<i64: 0, 0, 0, 0>}";
    let both = rescale(
        "SINGLE",
        "input_unsigned output_unsigned",
        "1xi8=0 1xi16=1 1xi8=2 1xi8=0 1xi8=0 -> 1xi8",
    );
    fails(&[
        ("add: 2xi32=0 3xi32=0 -> 3xi32", "an extent of 3 can't broadcast to 2"),
        ("intdiv: 2xi32=1 2xi32=1,0 -> 2xi32", "division by zero"),
        ("gather: 1x2x1xi8=0 1x1xi32=-1 -> 1x1x1xi8", "out of bounds"),
        ("scatter: 1x2x1xi8=0 1x1xi32=2 1x1x1xi8=0 -> 1x2x1xi8", "out of bounds"),
        ("scatter: 1x2x1xi8=0 1x2xi32=1 1x2x1xi8=0 -> 1x2x1xi8", "not unique"),
        ("negate: 2xi16=0 1xi16=1 1xi16=0 -> 2xi16", "zero point"),
        ("reshape: 5xi8=0 [2,-1] -> 2x2xi8", "must divide 5"),
        ("slice: 3xi8=0 [2] [2] -> 2xi8", "out of bounds"),
        ("rfft2d: 1x3x2xf32=0 -> 1x3x2xf32 1x3x2xf32", "3 is no power of two"),
        (&format!("{pool}: 1x1x3x1xi8=0 -> 1x1x1x1xi8"), "the stride must divide 1"),
        (&both, "can't both be true"),
        (
            "custom {operator_name = \"a\", domain_name = \"b\", implementation_attrs = \"\"}: 2xi8=0 -> 2xi8",
            "`tosa.custom` can't be compiled",
        ),
    ]);
}

#[track_caller]
fn runs(source: &str, inputs: &[&str], results: &[&str]) {
    assert_close(
        &call(source, inputs).unwrap(),
        &tensors(results),
        Tolerance::EXACT,
        &parse(source),
    );
}

#[test]
fn quantized_tensors_are_their_codes() {
    let source = r#"!x = tensor<1x1x2x!quant.uniform<u8:f32, 0.5:128>>
        !w = tensor<1x2x1x!quant.uniform<i8:f32, 0.25>>
        func.func @main(%x: !x) -> (tensor<1x1x1xi32>, !x) {
          %w = "tosa.const"() {values = dense<[[[1], [-2]]]> : tensor<1x2x1xi8>} : () -> !w
          %middle = "tosa.const"() {values = dense<128> : tensor<1xui8>} : () -> tensor<1xui8>
          %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
          %sum = tosa.matmul %x, %w, %middle, %zero : (!x, !w, tensor<1xui8>, tensor<1xi8>) -> tensor<1x1x1xi32>
          %clamped = tosa.clamp %x {min_val = 128 : ui8, max_val = 200 : ui8} : (!x) -> !x
          return %sum, %clamped : tensor<1x1x1xi32>, !x
        }"#;
    runs(source, &["1x1x2xu8=255,100"], &["1x1x1xi32=183", "1x1x2xqu8(0.5,128)=200,128"]);
}

#[test]
fn ranks_are_inferred_through_loops_and_branches() {
    let source = r#"!any = tensor<*xi32>
        func.func @main(%x: tensor<?xi32>, %limit: tensor<1xi32>) -> tensor<?xi32> {
          %r = tosa.while_loop (%a = %x) : (tensor<?xi32>) -> !any {
            %sum = tosa.reduce_sum %a {axis = 0 : i32} : (tensor<?xi32>) -> !any
            %more = tosa.greater %limit, %sum : (tensor<1xi32>, !any) -> tensor<1xi1>
            tosa.yield %more : tensor<1xi1>
          } do {
          ^bb0(%a: !any):
            %top = tosa.reduce_max %a {axis = 0 : i32} : (!any) -> !any
            %small = tosa.greater %limit, %top : (tensor<1xi32>, !any) -> tensor<1xi1>
            %next = tosa.cond_if %small : tensor<1xi1> -> !any {
              %twice = tosa.add %a, %a : (!any, !any) -> !any
              tosa.yield %twice : !any
            } else {
              tosa.yield %a : !any
            }
            %turned = tosa.reverse %next {axis = 0 : i32} : (!any) -> !any
            tosa.yield %turned : !any
          }
          %same = tosa.identity %r : (!any) -> tensor<?xi32>
          return %same : tensor<?xi32>
        }"#;
    runs(source, &["2xi32=1,2", "1xi32=20"], &["2xi32=16,8"]);
}

#[test]
fn ranks_come_from_callers() {
    let source = "!any = tensor<*xi8>
        func.func private @square(%x: !any) -> !any {
          %shift = \"tosa.const\"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
          %r = tosa.mul %x, %x, %shift : (!any, !any, tensor<1xi8>) -> !any
          return %r : !any
        }
        func.func @main(%x: !any) -> !any {
          %square = call @square(%x) : (!any) -> !any
          %r = tosa.sub %square, %x : (!any, !any) -> !any
          return %r : !any
        }";
    runs(source, &["2x1xi8=3,4"], &["2x1xi8=6,12"]);
}

#[test]
fn one_pixel_is_resized_to_the_declared_shape() {
    let case = "resize {mode = BILINEAR}: 1x1x1x1xi8=5 [2,1,3,1] [0,0] [0,0] -> 1x1x7x1xi32=30";
    let (source, inputs, results) = program(case, false);
    runs(&source, &inputs, &results);
}

#[test]
fn shapes_are_computed_at_run_time() {
    let source = "!one = !tosa.shape<1>
        func.func @main(%x: tensor<?xi8>) -> tensor<?x?xi8> {
          %two = tosa.const_shape {values = dense<2> : tensor<1xindex>} : () -> !one
          %length = tosa.dim %x {axis = 0 : i32} : (tensor<?xi8>) -> !one
          %rows = tosa.log2_floor_shape %length : (!one) -> !one
          %columns = tosa.div_ceil_shape %length, %two : (!one, !one) -> !one
          %shape = tosa.concat_shape %rows, %columns : (!one, !one) -> !tosa.shape<2>
          %r = tosa.reshape %x, %shape : (tensor<?xi8>, !tosa.shape<2>) -> tensor<?x?xi8>
          return %r : tensor<?x?xi8>
        }";
    runs(source, &["6xi8=1,2,3,4,5,6"], &["2x3xi8=1,2,3,4,5,6"]);
    assert!(
        call(source, &["5xi8=0"])
            .unwrap_err()
            .message()
            .contains("5 elements can't be reshaped to 6")
    );
}
