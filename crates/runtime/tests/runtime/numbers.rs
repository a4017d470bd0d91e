//! Rounding, conversion and quantization.

use kerf_runtime::ElementKind::{self, *};
use kerf_runtime::{ElementType, Number, NzLayout, Tensor, Tolerance, Trailer, f16};

use crate::support::{bits, counting, fails, padded, tensor, ty};

fn encode(kind: ElementKind, value: f64) -> u64 {
    kind.encode(Number::Float(value)).unwrap()
}

fn hex(tensor: &Tensor) -> std::string::String {
    tensor.as_bytes().unwrap().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn small_floats_round_once_to_nearest_even() {
    for kind in ElementKind::ALL
        .iter()
        .copied()
        .filter(|it| it.is_float() && it.bits() <= 16 && *it != F8E8M0)
    {
        let sign = 1 << (ElementType::from(kind).bits() - 1);
        for code in 0..sign - 1 {
            let [low, high] = [code, code + 1].map(|code| kind.decode(code).to_f64());
            if !high.is_finite() {
                break;
            }
            let middle = low.midpoint(high);
            let found = [low, -high, middle.next_down(), middle, middle.next_up()];
            let expected = [code, sign + code + 1, code, code + code % 2, code + 1];
            assert_eq!(found.map(|value| encode(kind, value)), expected, "{kind} near {low}");
        }
    }
    assert_eq!(BF16.encode(Number::Int((1 << 60) + (1 << 52) + 1)).unwrap(), 0x5d81);
}

#[test]
fn fp8_and_fp4_have_their_ranges() {
    let largest = |kind: ElementKind| kind.decode(encode(kind, 1e9)).to_f64();
    assert_eq!([F8E4M3, F8E5M2, F4E2M1, F4E1M2].map(largest), [448.0, 57344.0, 6.0, 1.75]);
    let values =
        |kind: ElementKind| (0..8).map(|code| kind.decode(code).to_f64()).collect::<Vec<_>>();
    assert_eq!(values(F4E2M1), [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]);
    assert_eq!(values(F4E1M2), [0.0, 0.25, 0.5, 0.75, 1.0, 1.25, 1.5, 1.75]);
    assert_eq!([2.5, 3.5, f64::NAN].map(|value| encode(F4E2M1, value)), [4, 6, 0]);
    assert_eq!([127, 130].map(|code| F8E8M0.decode(code).to_f64()), [1.0, 8.0]);
    assert_eq!([0.25, 2.9, 3.0, f64::NAN].map(|value| encode(F8E8M0, value)), [125, 128, 129, 255]);
    assert!(F8E8M0.decode(255).to_f64().is_nan() && F8E4M3.decode(0xff).to_f64().is_nan());
    assert_eq!(F8E5M2.decode(encode(F8E5M2, f64::INFINITY)).to_f64(), f64::INFINITY);
}

#[test]
fn four_bit_kinds_pack_low_nibble_first() {
    assert_eq!(hex(&tensor("2xf4e2m1=1,-6")), "f2");
    assert_eq!(hex(&tensor("3xi4=-8,7,-1")), "780f");
    let packed = tensor("1x2xf32=1,-6").convert(F4E2M1X2).unwrap();
    assert_eq!((packed.shape(), &*hex(&packed)), (&[1, 1][..], "f2"));
    assert_eq!(packed.convert(F32).unwrap(), tensor("1x2xf32=1,-6"));
    fails(tensor("2xhf8=1,2").convert(F32), "found hf8");
}

#[test]
fn conversion_rounds_floats_and_truncates_integers() {
    assert_eq!(bits(&tensor("2xf32=1.01171875").convert(BF16).unwrap()), [0x3f82; 2]);
    assert_eq!(tensor("2xf32=2.9,-2.9").convert(I64).unwrap(), tensor("2xi64=2,-2"));
    assert_eq!(tensor("2xi64=7,-7").convert(I32).unwrap(), tensor("2xi32=7,-7"));
    fails(tensor("i64=2147483648").convert(I32), "fits in i32, found 2147483648");
    fails(tensor("f32=nan").convert(I32), "found NaN");
    let mut target = tensor("2xi8=1,2");
    fails(target.convert_from(&tensor("2xf32=5,500")), "found 500");
    assert_eq!(target, tensor("2xi8=1,2"));
    target.convert_in_place(F16).unwrap();
    assert_eq!(target, tensor("2xf16=1,2"));
}

#[test]
fn vector_conversion_agrees_with_scalar() {
    for kind in ["f16", "bf16"] {
        let halves = counting(ty(&format!("257x255x{kind}")).with_alignments(&[1024, 1]).unwrap());
        let floats = halves.convert(F32).unwrap();
        let by_element = halves.convert(F64).unwrap().convert(F32).unwrap();
        assert!(floats.compare(&by_element, Tolerance::EXACT).unwrap().is_match());
        let back = floats.convert(halves.kind()).unwrap();
        assert!(back.compare(&halves, Tolerance::EXACT).unwrap().is_match());
    }
    let source = padded("2x2xf32=1,2049,2051,4", "float<2:8 x 2>");
    let reversed = source.view().reverse(1).unwrap().convert(F16).unwrap();
    assert_eq!(reversed.to_vec::<f16>().unwrap(), [2048.0, 1.0, 4.0, 2052.0].map(f16::from_f32));
}

#[test]
fn quantization_adds_the_offset_before_rounding() {
    let codes = tensor("5xf32=0,0.25,0.75,100,-100").quantize(QI8, 0.5, 3).unwrap();
    assert_eq!(codes.to_vec::<i8>().unwrap(), [3, 4, 4, 127, -128]);
    assert_eq!(codes.dequantize().unwrap(), tensor("5xf32=0,0.5,0.5,62,-65.5"));
    assert_eq!(codes.ty().quantization().unwrap().range(QI8), (-65.5, 62.0));
    let wide = tensor("3xf32=inf,-inf,nan").quantize(QI32, 1.0, 7).unwrap();
    assert_eq!(wide.to_vec::<i32>().unwrap(), [i32::MAX, i32::MIN, 7]);
    fails(tensor("f32=1").dequantize(), "quantized or fused");
}

#[test]
fn fused_rows_end_in_their_scale_and_offset() {
    let row = tensor("1x3xf32=-1,0.25,126.5");
    let wide = row.convert(FusedU8).unwrap();
    assert_eq!(hex(&wide), "0003ff0000003f000080bf");
    assert_eq!(hex(&row.convert(FusedU8F16).unwrap()), "0003ff003800bc");
    assert_eq!(hex(&wide.convert(FusedU8F16).unwrap()), "0003ff003800bc");
    assert_eq!(wide.dequantize().unwrap(), tensor("1x3xf32=-1,0.5,126.5"));

    let mut nibbles = tensor("1x4xf32=-1,0,2.5,6.5").convert(FusedU4F16).unwrap();
    assert_eq!(hex(&nibbles), "20f7003800bc");
    assert_eq!(nibbles.trailer(0).unwrap(), Trailer { scale: 0.5, offset: -1.0 });
    nibbles.set_trailer(0, Trailer { scale: 1.0, offset: 1.0 }).unwrap();
    assert_eq!(nibbles.dequantize().unwrap(), tensor("1x4xf32=1,3,8,16"));

    let flat = tensor("2x2xf32=5,5,0,255").convert(FusedU8).unwrap();
    assert_eq!(flat.trailer(0).unwrap(), Trailer { scale: 1.0, offset: 5.0 });
    assert_eq!(flat.extract_outer(1).unwrap().dequantize().unwrap(), tensor("1x2xf32=0,255"));
    fails(flat.trailer(2), "inside shape");
    fails(row.convert(FusedU4F16), "even number of columns");
    fails(tensor("1x2xf32=1e6,2e6").convert(FusedU8F16), "fits in f16");
    fails(tensor("1x2xf32=1,nan").convert(FusedU8), "finite values");
}

#[test]
fn nz_runs_blocks_column_major() {
    let layout = NzLayout::new(&ty("20x32xf16")).unwrap();
    assert_eq!(layout.storage().len(), 1024);
    assert_eq!([[1, 0], [0, 16], [17, 18]].map(|at| layout.position(&at).unwrap()), [16, 512, 786]);
    let columns =
        [F32, F16, I8, F4E2M1, F4E2M1X2].map(|kind| NzLayout::block_columns(kind).unwrap());
    assert_eq!(columns, [8, 16, 32, 64, 32]);
    fails(tensor("4x12xf32=0").to_nz(), "a multiple of 8, found 12");
    fails(tensor("8xf32=0").to_nz(), "rank 2 or more");

    for text in ["2x20x32xu16", "3x128xf4e1m2", "17x11xu32", "0x8xf32"] {
        let (nd, layout) = (counting(ty(text)), NzLayout::padding_columns(&ty(text)).unwrap());
        let nz = layout.pack(&nd).unwrap();
        let mut expected = vec![0; nz.len()];
        for (number, value) in bits(&nd).into_iter().enumerate() {
            expected[layout.position(&nd.ty().coordinates(number).unwrap()).unwrap()] = value;
        }
        assert_eq!(bits(&nz), expected, "{text}");
        assert_eq!(layout.unpack(&nz).unwrap(), nd);
    }
    let nd = counting(ty("3x16xi32"));
    assert_eq!(nd.to_nz().unwrap().to_nd(&[3, 16]).unwrap(), nd);
}
