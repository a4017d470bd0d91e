use std::hash::{BuildHasher, RandomState};

use kerf_runtime::ElementKind::{self, *};
use kerf_runtime::TensorType;
use kerf_runtime::shapes::{self, *};

use crate::support::{fails, ty};

#[test]
fn names_and_codes_parse_back() {
    for &kind in ElementKind::ALL {
        assert_eq!(kind.name().parse::<ElementKind>().unwrap(), kind);
        assert_eq!(ElementKind::from_long_name(kind.long_name()).unwrap(), kind);
    }
    let onnx = [F32, U8, I8, U16, I16, I32, I64, String, Bool, F16, F64, U32, U64];
    for (kind, code) in onnx.into_iter().zip(1..).chain([(BF16, 16)]) {
        assert_eq!(ElementKind::from_onnx_code(code).unwrap(), kind);
        assert_eq!(kind.onnx_code(), Some(code));
    }
    fails(ElementKind::from_onnx_code(14), "found 14");
    let sizes = ["float", "bfloat16", "ui8", "i16", "i32", "index32", "index64", "ui4fusedfp16"]
        .map(|name| ElementKind::from_long_name(name).unwrap().size());
    assert_eq!(sizes, [4, 2, 1, 2, 4, 4, 8, 1]);
}

#[test]
fn strides_follow_from_alignments() {
    let bytes = ty("3x5x10xi8").with_alignments(&[3, 32, 1]).unwrap();
    assert_eq!((bytes.strides(), bytes.size_in_bytes()), (&[162, 32, 1][..], 486));
    let floats = ty("2x3xf32").with_alignments(&[32, 1]).unwrap();
    assert_eq!(floats.strides(), [8, 1]);
    assert_eq!((floats.size_in_bytes(), floats.span_in_bytes()), (64, 44));
    assert_eq!((floats.position(&[1]).unwrap(), floats.position(&[1, 2]).unwrap()), (8, 10));
    fails(ty("3x5x10xf32").with_alignments(&[3, 32, 1]), "a multiple of 4 bytes");
    fails(floats.with_alignments(&[32, 4]), "end in 1");
    fails(floats.with_alignments(&[0, 1]), "found [0, 1]");
    fails(floats.position(&[2, 0]), "inside shape [2, 3], found [2, 0]");
}

#[test]
fn span_and_contiguity() {
    let of = |shape: &[usize], strides: &[isize]| {
        let ty = TensorType::strided(F32, shape, strides).unwrap();
        (ty.span(), ty.is_contiguous())
    };
    assert_eq!(of(&[2, 3], &[0, 1]), (3, false));
    assert_eq!(of(&[2, 1, 3], &[3, 99, 1]), (6, true));
    assert_eq!(of(&[2, 3], &[-3, 1]), (6, false));
    assert_eq!(of(&[2, 0], &[7, 9]), (0, true));
    assert_eq!(of(&[], &[]), (1, true));
    fails(TensorType::strided(F32, &[2, 3], &[1]), "2 strides");
}

#[test]
fn sizes_are_checked_and_rank_is_not() {
    assert_eq!((ty("f64").size_in_bytes(), ty("4x0xf64").size_in_bytes()), (8, 0));
    assert_eq!(TensorType::new(U8, &[2; 20]).unwrap().len(), 1 << 20);
    assert_eq!(TensorType::new(U8, &[1 << 40, 1 << 40, 0]).unwrap().len(), 0);
    fails(TensorType::new(F32, &[1 << 32, 1 << 32]), "fits in an address");
    fails(TensorType::new(F32, &[1 << 61]), "fits in an address");
    fails(TensorType::strided(U8, &[3], &[isize::MIN]), "fits in an address");
}

#[test]
fn kinds_have_their_own_rules() {
    fails(TensorType::new(QI8, &[2]), "a scale and an offset");
    fails(TensorType::quantized(I8, &[2], 1.0, 0), "a quantized kind");
    fails(TensorType::quantized(QI8, &[2], 0.0, 0), "positive");
    fails(TensorType::new(FusedU8, &[2, 8]), "more than 8 columns");
    fails(TensorType::new(FusedU8F16, &[9]), "rank 2");
    fails(TensorType::new(F4E2M1, &[2, 3]), "even last extent");
    assert_eq!((ty("2x3xf4e2m1x2").size_in_bytes(), ty("3xi4").size_in_bytes()), (6, 2));
}

#[test]
fn equality_can_ignore_strides_and_extents() {
    let (dense, padded) = (ty("float<2 x 3>"), ty("float<2:8 x 3>"));
    assert!(dense != padded && dense.eq_ignoring_strides(&padded));
    assert!(
        !dense.eq_ignoring_strides(&ty("4x4xf32")) && dense.eq_ignoring_extents(&ty("4x4xf32"))
    );
    assert!(!dense.eq_ignoring_extents(&ty("6xf32")));
    let quantized = ty("6xqi8(0.5,3)");
    assert!(!quantized.eq_ignoring_extents(&ty("6xqi8(0.5,4)")));
    let reshaped = quantized.with_layout_of(&padded).unwrap();
    assert_eq!(reshaped, ty("i8[S:0.5 O:3]<2:8 x 3>"));
    let hasher = RandomState::new();
    assert_eq!(hasher.hash_one(reshaped.with_shape(&[6]).unwrap()), hasher.hash_one(quantized));
}

#[test]
fn shape_arithmetic() {
    assert_eq!(*shapes::extend(&[5, 2], 6).unwrap(), [5, 2, 1, 1, 1, 1]);
    assert_eq!(*reduce(&[5, 6, 7], &[0, 2], true).unwrap(), [1, 6, 1]);
    assert_eq!(*reduce(&[5, 6, 7], &[0, 2], false).unwrap(), [6]);
    assert_eq!(flatten(&[2, 3, 4], 1).unwrap(), (2, 12));
    assert_eq!(slice_size(&[2, 3, 4], 1).unwrap(), 12);
    assert_eq!(*ty("2x3x4xf32").coordinates(17).unwrap(), [1, 1, 1]);
    assert!(is_contiguous_window(&[4, 5, 6], &[1, 2, 6]).unwrap());
    assert!(!is_contiguous_window(&[4, 5, 6], &[2, 2, 6]).unwrap());
    fails(shapes::extend(&[5, 2], 1), "at most 1 axes");
    fails(reduce(&[5], &[1], true), "below rank 1");
    fails(flatten(&[2, 3], 0), "1 to 2 leading axes");
    fails(is_contiguous_window(&[4], &[5]), "inside [4]");
}

#[test]
fn named_shapes_check_their_length() {
    let values = [1, 2, 2, 4, 5, 6];
    assert_eq!(Nhwc::try_from(&values[..4]).unwrap().channels, 4);
    assert_eq!(Nchw::try_from(&values[..4]).unwrap().width, 4);
    assert_eq!(Nhwtc::try_from(&values[..5]).unwrap().time, 4);
    assert_eq!(PaddingTlnbrf::try_from(&values[..]).unwrap().bottom, 4);
    assert!(Nhw::try_from(&values[..3]).unwrap().is_square());
    assert!(!Hwt::try_from(&values[1..4]).unwrap().is_cube());
    assert!(PaddingTlbr::try_from(&[3; 4][..]).unwrap().is_uniform());
    fails(Hw::try_from(&values[..3]), "expected height, width, found [1, 2, 2]");
}
