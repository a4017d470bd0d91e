//! Files and literals mean what they say, in every engine.

use kerf::runtime::{ElementKind, TensorType, TensorView, write_npy, write_npz, write_safetensors};
use kerf::{Argument, Function, Options, Tensor};

use crate::engines::{computes, outcomes, parse, tensors};
use crate::support::Scratch;

const ENGINES: [&str; 2] = ["--engine=jit", "--engine=interp"];

fn identity(ty: &str) -> Scratch {
    Scratch::with("f.mlir", format!("func.func @main(%x: {ty}) -> {ty} {{ return %x : {ty} }}"))
}

fn bools(shape: &[usize], bytes: &[u8]) -> Tensor {
    Tensor::from_bytes(TensorType::new(ElementKind::Bool, shape).unwrap(), bytes).unwrap()
}

/// Every command that reads `argument` for `f.mlir` fails with `message`.
#[track_caller]
fn assert_refused(scratch: &Scratch, argument: &str, message: &str) {
    for command in [
        &["run", "f.mlir", ENGINES[0], "--input"][..],
        &["run", "f.mlir", ENGINES[1], "--input"],
        &["run", "f.mlir", "--expect"],
        &["bench", "f.mlir", "--input"],
        &["check", "f.mlir", "f.mlir", "--input"],
    ] {
        scratch.kerf(&[command, &[argument]].concat()).fails(1, message);
    }
}

#[test]
fn any_byte_but_zero_is_true() {
    let module = parse(
        "func.func @main(%a: tensor<?xi1>, %b: i1) -> (tensor<?xi32>, i32, tensor<?xi1>) {
          %wide = arith.extui %a : tensor<?xi1> to tensor<?xi32>
          %one = arith.extui %b : i1 to i32
          return %wide, %one, %a : tensor<?xi32>, i32, tensor<?xi1>
        }",
    );
    let bytes: Vec<u8> = (0..=255).cycle().take(5000).collect();
    let truths: Vec<bool> = bytes.iter().map(|&byte| byte != 0).collect();
    let inputs = [bools(&[5000], &bytes), bools(&[], &[2])];
    let function = Function::compile(module.clone(), &Options::default()).unwrap();
    let backwards = inputs[0].view().reverse(0).unwrap().to_dense().unwrap();
    let strided = function.call(&[&backwards.view().reverse(0).unwrap(), &inputs[1]]);
    for results in outcomes(&module, "main", &inputs).into_iter().chain([strided]) {
        let results = results.unwrap();
        assert!(results[0].iter::<i32>().unwrap().eq(truths.iter().map(|&it| i32::from(it))));
        assert_eq!(results[1].get::<i32>(&[]).unwrap(), 1);
        assert_eq!(results[2].as_slice::<bool>().unwrap(), truths);
    }
    let donated = function.call_with(inputs.map(Argument::Donated)).unwrap();
    assert_eq!(donated[0].get::<i32>(&[2]).unwrap(), 1);
}

#[test]
fn every_format_of_file_has_such_bools() {
    let (scratch, given) = (identity("tensor<4xi1>"), bools(&[4], &[0, 1, 2, 254]));
    write_npy(scratch.path("x.npy"), &given).unwrap();
    write_npz(scratch.path("x.npz"), &[("x", &given)]).unwrap();
    write_safetensors(scratch.path("x.safetensors"), &[("x", &given)]).unwrap();
    scratch.write("x.bin", [0, 1, 2, 254]);
    for file in ["x.npy", "@x.npy", "x.npz", "@x.npz:x", "x.safetensors", "4xi1=@x.bin"] {
        scratch.kerf(&["run", "f.mlir", "--input", file, "--expect=0,1,1,1"]).succeeds();
        scratch.kerf(&["run", "f.mlir", "--input=0,1,1,1", "--expect", file]).succeeds();
    }
}

#[test]
fn small_floats_take_and_print_numbers() {
    for (format, values) in [
        ("f8E5M2", "[57344.0, -inf, 1.5]"),
        ("f8E4M3", "[240.0, inf, -0.001953125]"),
        ("f8E3M4", "[15.5, -inf, 0.015625]"),
        ("f8E4M3FN", "[448.0, NaN, -0.0]"),
        ("f8E5M2FNUZ", "[57344.0, NaN, -1.5]"),
        ("f8E4M3FNUZ", "[240.0, NaN, 0.0009765625]"),
        ("f8E4M3B11FNUZ", "[-30.0, NaN, 1.125]"),
        ("f8E8M0FNU", "[1024.0, NaN, 0.25]"),
        ("f6E2M3FN", "[7.5, -0.125, 0.0]"),
        ("f6E3M2FN", "[28.0, -0.0625, 1.25]"),
        ("f4E2M1FN", "[6.0, -0.5, 1.5]"),
    ] {
        let ty = format!("tensor<3x{format}>");
        let source = format!(
            "func.func @main(%x: {ty}) -> (tensor<3xf64>, {ty}) {{
              %wide = arith.extf %x : {ty} to tensor<3xf64>
              return %wide, %x : tensor<3xf64>, {ty}
            }}"
        );
        let expected = tensors(&[&format!("3xf64={values}"), &format!("3x{format}={values}")]);
        assert!(expected[1].to_string().ends_with(values), "{}", expected[1]);
        computes(&parse(&source), "main", &expected[1..], &expected);
    }
}

#[test]
fn what_is_printed_or_saved_can_be_read_back() {
    for (ty, literal, printed) in [
        (
            "tensor<2x1x2xf16>",
            "[[0.1 -inf]][[3 4]]",
            "2x1x2xf16\n[[[ 0.1, -inf]],\n\n [[ 3.0,  4.0]]]",
        ),
        ("tensor<?xi4>", "2xi4=-8,7", "2xi8 [-8, 7]"),
        ("tensor<?xi5>", "2xui5=31,16", "2xi8 [-1, -16]"),
        ("tensor<?xui3>", "2xui3=7,0", "2xu8 [7, 0]"),
        ("tensor<?xi48>", "[-140737488355328]", "1xi64 [-140737488355328]"),
        ("tensor<?x?xi1>", "2x0=", "2x0xbool []"),
        ("f8E4M3FNUZ", "1.3", "f8e4m3fnuz 1.25"),
        ("tensor<3xf4E2M1FN>", "1,2,-3", "3xf4e2m1fn [1.0, 2.0, -3.0]"),
        ("tensor<2x!quant.uniform<u4:f32, 0.5:3>>", "15,8", "2xqu8(0.5,3) [15, 8]"),
        ("tensor<2x!quant.uniform<i4:f32:0, {0.5, 2.0}>>", "-8,7", "2xi8 [-8, 7]"),
    ] {
        let scratch = identity(ty);
        for engine in ENGINES {
            let run = |rest: &[&str]| scratch.kerf(&[&["run", "f.mlir", engine], rest].concat());
            let text = run(&["--input", literal]).succeeds();
            assert_eq!(text.trim_end(), printed, "{ty} {engine}");
            scratch.write("printed.txt", &text);
            run(&["--input", &text, "--output=y.npy", "--expect", literal]).succeeds();
            run(&["--input=y.npy", "--expect=@printed.txt"]).succeeds();
        }
    }
}

#[test]
fn a_literal_outside_its_type_is_refused() {
    for (element, literal, message) in [
        ("i4", "17,1", "a value that fits in i4, -8 to 7, found 17"),
        ("i4", "[8]", "-8 to 7, found 8"),
        ("si4", "[8]", "fits in si4, -8 to 7, found 8"),
        ("ui48", "[281474976710656]", "fits in ui48"),
        ("i8", "1xi5=1", "expected i8 elements, found i5"),
        ("f8E4M3FN", "[465]", "fits in f8e4m3, found 465"),
        ("f8E4M3", "1xf8E4M3FN=1", "expected f8e4m3ieee elements, found 1xf8e4m3"),
        ("!quant.uniform<i8<-127:127>:f32, 0.5>", "[-128]", "-127 to 127, found -128"),
    ] {
        assert_refused(&identity(&format!("tensor<?x{element}>")), literal, message);
    }
}

#[test]
fn a_file_outside_its_type_is_refused() {
    for (element, contents, message) in [
        ("i4", "2xi8=1,-9", "x.npy: expected a value that fits in i4, -8 to 7, found -9"),
        ("f32", "2xf64=1", "x.npy: expected f32 elements, found 2xf64"),
        ("f8E5M2FNUZ", "2xu8=1", "expected f8e5m2fnuz elements, found 2xu8"),
        ("f8E5M2", "2xf8E4M3FN=1", "expected f8e5m2 elements, found 2xf8e4m3"),
    ] {
        let scratch = identity(&format!("tensor<?x{element}>"));
        write_npy(scratch.path("x.npy"), &tensors(&[contents])[0]).unwrap();
        assert_refused(&scratch, "x.npy", message);
    }
}

#[test]
fn untyped_items_pass_only_for_what_numpy_lacks() {
    let with_items = |element: &str| {
        let scratch = identity(&format!("tensor<2x{element}>"));
        let header = b"{'descr': '<V1', 'fortran_order': False, 'shape': (2,)}";
        let start = [0x93, b'N', b'U', b'M', b'P', b'Y', 1, 0, header.len() as u8, 0];
        scratch.write("x.npy", [&start[..], header, &[2, 15]].concat());
        scratch
    };
    for (element, values) in [("f4E2M1FN", "1,-6"), ("si4", "2,-1"), ("ui4", "2,15")] {
        with_items(element)
            .kerf(&["run", "f.mlir", "--input=x.npy", "--expect", values])
            .succeeds();
    }
    assert_refused(&with_items("i8"), "x.npy", "expected i8 elements, found untyped items");
    assert_refused(&with_items("si2"), "x.npy", "-2 to 3, found 15");
}

#[test]
fn a_call_checks_and_extends_narrow_integers() {
    let module =
        parse("func.func @main(%x: tensor<?xi4>) -> tensor<?xi4> { return %x : tensor<?xi4> }");
    for input in ["2xi8=-1,7", "2xu8=15,7", "2xi4=-1,7"] {
        computes(&module, "main", &tensors(&[input]), &tensors(&["2xi8=-1,7"]));
    }
    for outcome in outcomes(&module, "main", &tensors(&["2xi8=1,8"])) {
        assert!(outcome.unwrap_err().message().contains("argument 0: expected a value that fits"));
    }
    // What lies between the elements of a view is no part of it.
    let every_other = TensorView::from_slice(&[3], &[1i8, 99, 2]).unwrap().slice(&[0], &[2], &[2]);
    let function = Function::compile(module, &Options::default()).unwrap();
    assert_eq!(function.call(&[&every_other.unwrap()]).unwrap(), tensors(&["2xi8=1,2"]));
}

#[test]
fn the_checker_makes_no_code_that_its_replay_would_refuse() {
    let ty = "tensor<64x!quant.uniform<i8<-127:127>:f32, 0.5>>";
    let at_least = |least: i32| {
        format!(
            "func.func @main(%x: {ty}) -> tensor<64xi8> {{
              %codes = quant.scast %x : {ty} to tensor<64xi8>
              %least = arith.constant dense<{least}> : tensor<64xi8>
              %r = arith.maxsi %codes, %least : tensor<64xi8>
              return %r : tensor<64xi8>
            }}"
        )
    };
    let scratch = Scratch::with("before.mlir", at_least(-128));
    for (least, status) in [(-127, 0), (-126, 3)] {
        scratch.write("after.mlir", at_least(least));
        assert_eq!(scratch.kerf(&["check", "before.mlir", "after.mlir"]).status, Some(status));
    }
}
