//! `!quant.uniform` and fused tables, in both engines.

use kerf::Tensor;
use kerf::runtime::ElementKind::{self, F32, FusedU8};
use kerf::runtime::{Generator, Tolerance};

use crate::engines::{assert_close, computes, outcomes, parse, tensors};

/// Returns the quantized tensor, its codes and its values.
fn round_trip(shape: &str, quantized: &str) -> kerf::Module {
    let storage = quantized.split([':', '<']).next().unwrap().replace('u', "i");
    let float = quantized.split([':', ',']).find(|part| part.contains('f')).unwrap();
    parse(&format!(
        "!q = tensor<{shape}!quant.uniform<{quantized}>>
        !real = tensor<{shape}{float}>
        !codes = tensor<{shape}{storage}>
        func.func @f(%x: !real) -> (!q, !codes, !real) {{
          %q = quant.qcast %x : !real to !q
          %codes = quant.scast %q : !q to !codes
          %same = quant.scast %codes : !codes to !q
          %y = quant.dcast %same : !q to !real
          return %q, %codes, %y : !q, !codes, !real
        }}"
    ))
}

#[test]
fn a_result_has_its_quantized_kind() {
    let expected =
        ["6xqi8(0.5,3)=3,4,4,127,-128,3", "6xi8=3,4,4,127,-128,3", "6xf32=0,0.5,0.5,62,-65.5,0"];
    let input = tensors(&["6xf32=0,0.25,0.75,100,-100,nan"]);
    computes(&round_trip("?x", "i8:f32, 0.5:3"), "f", &input, &tensors(&expected));
}

#[test]
fn the_engines_agree_on_every_form() {
    for (shape, quantized, float) in [
        ("4x?x", "u8:f32, 0.3:128", "f32"),
        ("4x38x", "i8<-7:7>:f16, 0.1:-1", "f16"),
        ("4x38x", "i4:bf16, 3.0", "bf16"),
        ("4x38x", "u4:f32, 2.5:8", "f32"),
        ("?x?x", "u16:f64, 0.001:30000", "f64"),
        ("?x?x", "i32:f32, 1.0e-8:5", "f32"),
        ("?x?x", "u32:f32, 1.0e-8:5", "f32"),
        ("?x38x", "u8:f32:0, {0.5, 2.0:10, 0.1:200, 1.0}", "f32"),
        ("4x?x", "i8:f32:{1:19, 0:2}, {{0.5:-3, 2.0}, {0.25:100, 1.0:1}}", "f32"),
    ] {
        let mut x = Tensor::zeros(F32, &[4, 38]).unwrap();
        x.randomize(-50.0, 50.0, &mut Generator::new(2)).unwrap();
        let special = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, -0.0, 0.25, 0.75, 1.25, 1.5];
        x.as_mut_slice().unwrap()[..8].copy_from_slice(&special);
        let x = x.convert(float.parse::<ElementKind>().unwrap()).unwrap();
        let module = round_trip(shape, quantized);
        let [interpreted, compiled] = outcomes(&module, "f", &[x]).map(Result::unwrap);
        assert_close(&compiled, &interpreted, Tolerance::EXACT, &module);
    }
}

#[test]
fn quantized_values_flow_like_any_other() {
    let module = parse(
        "!q = !quant.uniform<u8:f32, 0.5:100>
        !s = !quant.uniform<i4:f32, 2.0>
        func.func private @tail(%x: tensor<3x!q>) -> tensor<2x!q> {
          %tail = tensor.extract_slice %x[1] [2] [1] : tensor<3x!q> to tensor<2x!q>
          return %tail : tensor<2x!q>
        }
        func.func @f(%x: tensor<3x!q>) -> (tensor<2x!q>, f32, !s) {
          %tail = func.call @tail(%x) : (tensor<3x!q>) -> tensor<2x!q>
          %c0 = arith.constant 0 : index
          %first = tensor.extract %x[%c0] : tensor<3x!q>
          %real = quant.dcast %first : !q to f32
          %small = quant.qcast %real : f32 to !s
          return %tail, %real, %small : tensor<2x!q>, f32, !s
        }",
    );
    let expected = tensors(&["2xqu8(0.5,100)=100,255", "f32=-6", "qi8(2,0)=-3"]);
    for input in ["3xqu8(0.5,100)=88,100,255", "3xu8=88,100,255"] {
        computes(&module, "f", &tensors(&[input]), &expected);
    }
    for outcome in outcomes(&module, "f", &tensors(&["3xqu8(0.25,100)=0"])) {
        assert!(outcome.unwrap_err().message().contains("expected `tensor<3x!quant.uniform"));
    }
}

#[test]
fn unsigned_zero_points_of_blocks_are_zero_extended() {
    for (storage, zero_point) in [("u2", 2), ("u4", 8), ("u8", 200), ("u16", 40000)] {
        let written = parse(&format!(
            "!q = tensor<1x2x!quant.uniform<{storage}:f32:{{1:2}}, {{{{0.5:{zero_point}}}}}>>
            func.func @f(%x: tensor<1x2xf32>) -> tensor<1x2xf32> {{
              %q = quant.qcast %x : tensor<1x2xf32> to !q
              %y = quant.dcast %q : !q to tensor<1x2xf32>
              return %y : tensor<1x2xf32>
            }}"
        ));
        // MLIR prints them as negative numbers.
        let printed = parse(&written.to_string());
        let reals = tensors(&["1x2xf32=-1,0.5"]);
        for module in [written, printed] {
            computes(&module, "f", &reals, &reals);
        }
    }
}

#[test]
fn the_number_of_channels_is_checked() {
    let module = round_trip("?x", "i8:f32:0, {0.5, 2.0}");
    for outcome in outcomes(&module, "f", &tensors(&["3xf32=1"])) {
        let error = outcome.unwrap_err();
        assert!(
            error.message().contains("channels") && error.position().unwrap().line == 5,
            "{error}"
        );
    }
}

#[test]
fn rows_of_a_fused_table_are_looked_up() {
    let module = parse(include_str!("../examples/fused_lookup.mlir"));
    let mut table = Tensor::zeros(F32, &[9, 37]).unwrap();
    table.randomize(-3.0, 3.0, &mut Generator::new(4)).unwrap();
    let table = table.convert(FusedU8).unwrap();
    let (reals, mut expected) =
        (table.dequantize().unwrap(), Tensor::zeros(F32, &[3, 37]).unwrap());
    for (position, row) in [8, 0, 8].into_iter().enumerate() {
        expected.insert_outer(&reals.extract_outer(row).unwrap(), position).unwrap();
    }
    let mut inputs = [table, "8,0,8".parse().unwrap()];
    computes(&module, "main", &inputs, &[expected]);
    inputs[1] = "[9]".parse().unwrap();
    for outcome in outcomes(&module, "main", &inputs) {
        assert!(outcome.unwrap_err().message().contains("out of bounds"));
    }
}
