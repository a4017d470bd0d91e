use kerf_runtime::ElementKind::*;
use kerf_runtime::{Comparison, Generator, Tensor, Tolerance, Trailer};

use crate::support::{bits, counting, fails, padded, tensor, ty};

#[test]
fn typed_access_checks_the_kind_and_skips_padding() {
    let mut matrix = Tensor::new(ty("float<2:8 x 3>")).unwrap();
    matrix.fill(9.0f32).unwrap();
    assert_eq!(matrix.raw_bytes().unwrap()[12..32], [0; 20]);
    matrix.assign_slice(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0]).unwrap();
    matrix.set(&[1, 2], 7.0f32).unwrap();
    matrix.map_in_place(|value: f32| -value).unwrap();
    assert_eq!(matrix, tensor("2x3xf32=-1,-2,-3,-4,-5,-7"));
    assert_eq!(matrix.get::<f32>(&[1]).unwrap(), -4.0);
    fails(matrix.get::<i32>(&[0, 0]), "expected i32 elements, found f32");
    fails(matrix.get::<f32>(&[0, 3]), "inside shape [2, 3], found [0, 3]");
    fails(matrix.as_slice::<f32>(), "contiguous");
    fails(matrix.assign_slice(&[1.0f32]), "6 elements");

    let flags = Tensor::from_bytes(ty("2xbool"), &[0, 2]).unwrap();
    assert_eq!(flags.to_vec::<bool>().unwrap(), [false, true]);
    fails(flags.as_slice::<bool>(), "0 or 1, found 2");
}

#[test]
fn copies_take_types_or_bytes() {
    let source = padded("2x3xf32=1,2,3,4,5,6", "float<2:4 x 3>");
    let mut assigned = Tensor::default();
    assigned.assign(&source).unwrap();
    assert_eq!((assigned.ty(), &assigned), (source.ty(), &source.try_clone().unwrap()));
    let mut raw = tensor("8xf32=0");
    raw.copy_raw_from(&source).unwrap();
    assert_eq!(raw.as_bytes().unwrap(), source.raw_bytes().unwrap());
    fails(tensor("6xf32=0").copy_raw_from(&source), "expected 24 bytes, found 32");
    fails(raw.copy_raw_bytes(&[0; 31]), "expected 32 bytes, found 31");
    fails(tensor("qi8(1,0)=0").copy_from(&tensor("qi8(2,0)=0")), "found scale 2");
}

#[test]
fn outer_slices_of_any_kind_and_layout() {
    let mut cube = counting(ty("int16<2 x 3:8 x 3>"));
    let slice = cube.extract_outer(1).unwrap();
    assert_eq!(slice, tensor("3x3xi16=9,10,11,12,13,14,15,16,17"));
    cube.insert_outer(&slice, 0).unwrap();
    assert!(cube.is_tiled(&[0], 1, false).unwrap());
    fails(cube.insert_outer(&tensor("9xi16=0"), 0), "expected shape [3, 3], found [9]");
    fails(cube.extract_outer(2), "inside extent 2");

    let mut five = tensor("5x1xi64=0");
    five.copy_consecutive_from(&tensor("3x1xi64=0,1,2"), 2).unwrap();
    assert_eq!(bits(&five), [2, 0, 1, 2, 0]);
}

#[test]
fn windows_go_in_and_out() {
    let (mut six, pair) = (tensor("6xi32=0"), tensor("2xi32=7,8"));
    fails(six.insert_repeated(&pair, &[1], 0, 3), "offset 1, size 6");
    assert!(six.is_zero(0.0).unwrap());
    six.insert_repeated(&pair, &[1], 0, 2).unwrap();
    assert_eq!(bits(&six), [0, 7, 8, 7, 8, 0]);
    assert_eq!(six.extract_window(&[2], &[2]).unwrap(), tensor("2xi32=8,7"));
}

#[test]
fn transposition_keeps_a_fitting_layout() {
    assert_eq!(counting(ty("2x3x4xu8")).transpose(&[2, 0, 1]).unwrap().shape(), [4, 2, 3]);
    let source = tensor("2x3xu8=1,2,3,4,5,6");
    let mut target = counting(ty("uint8<3:3 x 2>"));
    target.transpose_from(&source, &[1, 0]).unwrap();
    assert_eq!(target.raw_bytes().unwrap(), [1, 4, 0, 2, 5, 0, 3, 6, 0]);
    target.transpose_from(&source, &[0, 1]).unwrap();
    assert_eq!(target.ty(), source.ty());
    fails(source.transpose(&[0, 0]), "a permutation of 2 axes");
    fails(tensor("9x9xui8fused=0").transpose(&[1, 0]), "found ui8fused");
}

#[test]
fn transposition_is_right_at_every_edge() {
    for kind in ["u8", "u16", "u32", "u64"] {
        for (rows, columns) in [(16, 16), (33, 47), (70, 3), (2, 129), (67, 150)] {
            let source = counting(ty(&format!("2x{rows}x{columns}x{kind}")));
            for order in [[0, 2, 1], [2, 1, 0], [2, 0, 1]] {
                let view = source.view().permute(&order).unwrap();
                assert_eq!(bits(&source.transpose(&order).unwrap()), bits(&view));
            }
        }
    }
}

#[test]
fn tiling() {
    let tiled =
        |literal, size, fractional| tensor(literal).is_tiled(&[0], size, fractional).unwrap();
    assert!(tiled("3xbf16=4,5,4", 2, true) && !tiled("3xbf16=4,5,4", 2, false));
    assert!(tiled("2xf32=nan", 2, false) && !tiled("2xf32=nan", 1, false));
    assert!(!tiled("3xf32=4,nan,4", 2, true));
    let rows = tensor("2x2xi8=1,2,1,2");
    assert!(rows.is_tiled(&[0], 1, false).unwrap() && !rows.is_tiled(&[0, 1], 1, false).unwrap());
    fails(rows.is_tiled(&[0], 3, true), "from 1 to 2");
}

#[test]
fn zero_is_a_real_value() {
    let mut quantized = tensor("2xqi8(0.5,3)=4");
    assert!(!quantized.is_zero(0.0).unwrap() && quantized.is_zero(0.5).unwrap());
    quantized.zero().unwrap();
    assert_eq!(bits(&quantized), [3, 3]);
    assert!(tensor("f16=0.01").is_zero(0.02).unwrap() && !tensor("f32=nan").is_zero(1.0).unwrap());

    let mut fused = tensor("1x4xf32=-1,0,2.5,6.5").convert(FusedU4F16).unwrap();
    fused.zero().unwrap();
    assert_eq!(bits(&fused), [0x22, 0x22, 0, 0x38, 0, 0xbc]);
    assert!(fused.is_zero(0.0).unwrap());
    fused.set_trailer(0, Trailer { scale: 0.0, offset: 1.0 }).unwrap();
    fails(fused.zero(), "a nonzero scale in row 0");
    fused.zero_resetting_rows().unwrap();
    assert_eq!(bits(&fused), [0, 0, 0, 0x3c, 0, 0]);
}

#[test]
fn fills_store_codes_and_keep_trailers() {
    let mut quantized = tensor("2xqu8(0.5,3)=0");
    quantized.fill_value(7.0).unwrap();
    assert_eq!(bits(&quantized), [7, 7]);
    fails(quantized.fill_value(256), "fits in qu8");

    let mut fused = tensor("1x4xf32=-1,0,2.5,6.5").convert(FusedU4F16).unwrap();
    fused.fill_value(3).unwrap();
    assert_eq!(bits(&fused), [0x33, 0x33, 0, 0x38, 0, 0xbc]);
    fused.randomize(14, 14, &mut Generator::new(1)).unwrap();
    assert_eq!(bits(&fused), [0xee, 0xee, 0, 0x38, 0, 0xbc]);
    fails(fused.fill_value(16), "found 16");
}

#[test]
fn random_values_fill_their_range() {
    let extremes = |tensor: &Tensor| {
        let values = tensor.convert(F64).unwrap();
        [tensor.arg_min(), tensor.arg_max()].map(|at| values.get::<f64>(&at.unwrap()).unwrap())
    };
    let mut generator = Generator::new(7);
    let (mut integers, mut coarse) = (tensor("500xi8=0"), tensor("2000xbf16=0"));
    integers.randomize(-2, 3, &mut generator).unwrap();
    assert_eq!(extremes(&integers), [-2.0, 3.0]);
    coarse.randomize(1.0, 2.0, &mut generator).unwrap();
    assert_eq!(extremes(&coarse), [1.0, 1.9921875]);

    let [mut weights, mut again] = [(); 2].map(|()| tensor("500xf32=0"));
    again.xavier(12, &mut generator.clone()).unwrap();
    weights.xavier(12, &mut generator).unwrap();
    let [least, greatest] = extremes(&weights);
    assert!((-0.5..-0.48).contains(&least) && (0.48..0.5).contains(&greatest));
    assert_eq!(weights, again);

    fails(weights.xavier(0, &mut generator), "positive fan-in");
    fails(integers.xavier(1, &mut generator), "a float kind");
    fails(integers.randomize(0, 128, &mut generator), "-128..=127");
    fails(coarse.randomize(1.001, 1.002, &mut generator), "holds a value of bf16");
}

#[test]
fn statistics_ignore_padding() {
    let matrix = padded("2x2xf32=1,2,3,4", "float<2:8 x 2>");
    assert_eq!(matrix.mean_variance().unwrap(), (2.5, 5.0 / 3.0));
    assert_eq!(*matrix.arg_max().unwrap(), [1, 1]);
    let ties = tensor("5xf32=nan,1,3,1,3");
    assert_eq!((ties.arg_min().unwrap()[0], ties.arg_max().unwrap()[0]), (1, 2));
    fails(tensor("1xf32=1").mean_variance(), "two or more");
    fails(tensor("0xf32=").arg_min(), "an element");
}

#[test]
fn comparison_widens_and_accepts_equal_values() {
    let matches = |a, b, tolerance| tensor(a).compare(&tensor(b), tolerance).unwrap().is_match();
    let default = Tolerance::default();
    assert!(matches("f32=1", "f32=1.00005", default) && !matches("f32=1", "f32=1.001", default));
    assert!(matches("f32=inf", "f32=inf", default) && !matches("f32=nan", "f32=nan", default));
    assert!(!matches(
        "i64=-9223372036854775808",
        "i64=9223372036854775807",
        Tolerance::absolute(1.0)
    ));
    assert!(!matches(
        "u64=18446744073709551615",
        "u64=18446744073709551614",
        Tolerance::close(0.0, 0.1)
    ));
    assert!(matches("u8=0", "u8=1", Tolerance::absolute(1.0)));
    assert!(
        matches("f16=nan", "f16=-nan", Tolerance::EXACT)
            && !matches("0.0", "-0.0", Tolerance::EXACT)
    );
    assert!(matches("101.0", "100.0", Tolerance::close(0.0, 0.011)));
    assert!(!matches("1.0", "inf", Tolerance::close(0.0, 0.1)));
    assert!(!matches("2xf32=1", "1x2xf32=1", default));
    fails(tensor("f32=1").compare(&tensor("f64=1"), default), "expected f64 elements, found f32");

    let (table, wide) = ("1x5xui8fusedfp16=1,1,1,1,1", Tolerance::absolute(2.0));
    assert!(matches(table, "1x5xui8fusedfp16=2,1,1,1,1", wide));
    assert!(!matches(table, "1x5xui8fusedfp16=1,2,1,1,1", wide));
}

#[test]
fn comparison_reports_the_worst_errors() {
    let (actual, expected) = (tensor("2x2xf32=1,2.5,110,0.3"), tensor("2x2xf32=1,2,100,0.1"));
    let report = actual.compare(&expected, Tolerance::default()).unwrap();
    assert!(matches!(report, Comparison::Values { mismatches: 3, .. }));
    assert_eq!(
        report.to_string(),
        "3 of 4 elements differ, the first at [0, 1]: expected 2.0, found 2.5
  largest absolute error 1.000e1 at [1, 0]: expected 100.0, found 110.0
  largest relative error 5.000e-1 at [1, 1]: expected 0.1, found 0.3"
    );
    let words = padded("2x1xu16=1,513", "uint16<2:4 x 1>");
    assert_eq!(words.differing_bytes(&tensor("2x1xu16=0,256")).unwrap(), 3);
}

#[test]
fn a_range_that_holds_one_value_gives_that() {
    let mut halves = tensor("2xf16=0");
    halves.randomize(65_480.0, 1e6, &mut kerf_runtime::Generator::new(1)).unwrap();
    assert_eq!(halves.to_vec::<kerf_runtime::f16>().unwrap(), [kerf_runtime::f16::MAX; 2]);
}
