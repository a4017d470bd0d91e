use kerf_runtime::ElementKind::{self, *};
use kerf_runtime::{Quantization, Tensor, TensorType, Tolerance};
use proptest::prelude::*;

use crate::support::{counting, fails, padded, seeded, tensor, ty};

#[test]
fn types_print_as_they_parse() {
    for text in [
        "float<2 x 3>",
        "float<>",
        "float<2:8 x 3>",
        "i8[S:0.5000 O:3][-65.500,62.000]<4>",
        "ui8[S:0.00001234 O:0][0.000,0.003]<>",
        "int8<3@162 x 5:32 x 10>",
        "index64<2@0 x 3@-1>",
    ] {
        assert_eq!(ty(text).to_string(), text);
    }
    assert_eq!(ty("i8[S:0.5 O:3][0,0]<4>").compact(), "4xqi8(0.5,3)");
    fails("float<2 x -3>".parse::<TensorType>(), "expected an extent, found \" -3\"");
    fails("float<2".parse::<TensorType>(), "a final >");
    fails("i8<2>".parse::<TensorType>(), "a scale and an offset");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn every_type_round_trips(
        kind in prop::sample::select(ElementKind::ALL),
        axes in prop::collection::vec((0..12usize, -30..30isize), 0..8),
        scale in prop::num::f32::POSITIVE | prop::num::f32::NORMAL | prop::num::f32::SUBNORMAL,
        offset: i32,
    ) {
        let (shape, strides): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let quantization = kind.is_quantized().then(|| Quantization::new(scale, offset).unwrap());
        if let Ok(strided) = TensorType::from_parts(kind, quantization, &shape, Some(&strides)) {
            prop_assert_eq!(ty(&strided.compact()), strided.dense().unwrap());
            prop_assert_eq!(ty(&strided.to_string()), strided);
        }
    }
}

#[test]
fn literals() {
    let parse = |text, kind| Tensor::from_literal(text, kind).unwrap().to_string();
    assert_eq!(parse("2x3xf32=1,2,3,4,5,6", None), "2x3xf32\n[[1.0, 2.0, 3.0],\n [4.0, 5.0, 6.0]]");
    assert_eq!(parse("7", Some(F16)), "f16 7.0");
    assert_eq!(parse("-7", None), "i64 -7");
    assert_eq!(parse("[7]", Some(QI8)), "1xi8 [7]");
    assert_eq!(parse("3=True", None), "3xbool [true, true, true]");
    assert_eq!(parse(" 2xindex = [1 2] ", Some(F32)), "2xi64 [1, 2]");
    assert_eq!(parse("1e-3, -inf, nan", None), "3xf32 [0.001, -inf, NaN]");
    assert_eq!(parse("2xbf16=0.1,3.14", None), "2xbf16 [0.1, 3.14]");
    assert_eq!(parse("2x0xui8=", None), "2x0xu8 []");
    for (text, message) in [
        ("2x3xf32=1,2", "expected 6 elements for shape [2, 3], found 2"),
        ("3xf32=1,,2", "a value before the comma"),
        ("[[1,2],[3]]", "lists of one length, found lengths 2 and 1"),
        ("[[1,2],3]", "a value beside a list"),
        ("[1,[]]", "a value beside a list"),
        ("[[1,2]", "a `[` too many"),
        ("1,2]", "a `]` too many"),
        ("2x3xf32=[1 2][3 4][5 6]", "brackets for shape [2, 3], found those of shape [3, 2]"),
        ("2x2xf32=[[1]]", "brackets for shape [2, 2]"),
        ("1001xi8 [0, ..., 0]", "every value"),
        ("1,5 2,5", "commas or else spaces"),
        ("ui4=16", "fits in ui4, 0 to 15"),
        ("f8e4m3=inf", "fits in f8e4m3"),
        ("f8e5m2=61440", "fits in f8e5m2"),
        ("f6E2M3FN=nan", "fits in f6e2m3fn"),
        ("f4E2M1FN=7", "fits in f4e2m1fn"),
        ("f8e8m0=0", "fits in f8e8m0"),
        ("f64=1e999", "fits in f64"),
        ("i32=1.5", "an integer of kind i32"),
        ("i8=128", "fits in i8, found 128"),
        ("f16=70000", "fits in f16"),
        ("bool=2", "true, false"),
        ("2xf33=1", "found \"f33\""),
    ] {
        fails(text.parse::<Tensor>(), message);
    }
}

#[test]
fn brackets_and_commas_are_optional() {
    for text in [
        "2x1x2xi64=[[[1, 2]], [[3, 4]]]",
        "2x1x2xi64=[[1 2]][[3 4]]",
        "2x1x2xi64=[1,2,3,4]",
        "2x1x2=1,2 3,0x4,",
        "[[[1,2,],],\r\n [[3,4]]]",
    ] {
        assert_eq!(tensor(text), tensor("2x1x2xi64=1,2,3,4"), "{text}");
    }
    assert_eq!(tensor("1x1x2xf32=[[1 2]]"), tensor("1x1x2xf32=1,2"));
    assert_eq!(tensor("[[],[]]").shape(), [2, 0]);
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn every_tensor_reads_back_as_it_prints(
        kind in prop::sample::select(ElementKind::ALL),
        shape in prop::collection::vec(0..5usize, 0..4),
        bits in prop::collection::vec(any::<u64>(), 64),
    ) {
        let quantization = kind.is_quantized().then(|| Quantization::new(0.1, -3).unwrap());
        if let Ok(ty) = TensorType::from_parts(kind, quantization, &shape, None) && kind != String {
            let (mut given, mut bits) = (Tensor::new(ty).unwrap(), bits.into_iter());
            given.fill_bits_with(&mut || Ok(bits.next().unwrap())).unwrap();
            let read = tensor(&given.to_string());
            prop_assert!(read.compare(&given, Tolerance::EXACT).unwrap().is_match(), "{}", given);
        }
    }
}

#[test]
fn printing_nests_aligns_and_elides() {
    let cube = counting(ty("uint8<2 x 2:8 x 3>")).to_string();
    assert_eq!(
        cube,
        "2x2x3xu8\n[[[ 0,  1,  2],\n  [ 3,  4,  5]],\n\n [[ 6,  7,  8],\n  [ 9, 10, 11]]]"
    );
    let long = counting(ty("1001xi32"));
    assert_eq!(long.to_string(), "1001xi32 [0, 1, 2, ..., 998, 999, 1000]");
    assert_eq!(format!("{long:#}").matches(',').count(), 1000);
    let tall = tensor("1001x1xi8=1").to_string();
    assert_eq!(tall, "1001x1xi8\n[[1],\n [1],\n [1],\n ...,\n [1],\n [1],\n [1]]");
}

#[test]
fn dumps() {
    let matrix = padded("2x2xf32=1,2,3,4", "float<2:8 x 2>");
    assert_eq!(
        matrix.dump().unwrap(),
        "shape: ( 2 2 )\nmax: 4.000  min: 1.000\n[[1.000, 2.000], \n[3.000, 4.000], \n]\n"
    );
    assert!(tensor("1,2,3").dump_at_most(2).unwrap().ends_with("\n[1.000, 2.000, ...]\n"));
    assert_eq!(tensor("101xi8=1").dump().unwrap().matches("1.000, ").count(), 100);
    assert_eq!(tensor("0xf32=").dump().unwrap(), "shape: ( 0 )\n[ tensor has no elements ]\n");
    assert_eq!(tensor("2xf32=0").dump().unwrap(), "shape: ( 2 )\n[ Zero tensor ]\n");
    assert_eq!(tensor("1.0").dump().unwrap(), "[ Scalar containing: 1.000 ]\n");
}

#[test]
fn pictures() {
    let shades = tensor("2x7xf32=0.2,0.3,0.5,0.7,1,1.5,2, 2.1,0,-0.1,-0.2,-0.4,-1,-2");
    assert_eq!(shades.picture().unwrap(), " .,:oO0\n@  -~=#\n");
    assert_eq!(tensor("1x2x2xi8=3,-3,0,1").picture().unwrap(), "\n@ \n\n#o\n");
    assert_eq!(tensor("1x1x1xi8=3").picture().unwrap(), "@\n");
    fails(tensor("3").picture(), "rank 2 or 3");
}
