// RUN: kerf-opt %s --kerf-legalize --kerf-canonicalize --kerf-fuse=target=avx2 | FileCheck %s

// A quantized product is one of small integers, two at a time.
// CHECK-LABEL: @quantized
// CHECK:       kerf.tile = {group = 2
!q = tensor<1x32x32x!quant.uniform<i8:f32, 0.5>>
func.func @quantized(%a: !q, %b: !q, %point: tensor<1xi8>) -> tensor<1x32x32xi32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %r = tosa.matmul %a, %b, %point, %zero : (!q, !q, tensor<1xi8>, tensor<1xi8>) -> tensor<1x32x32xi32>
  return %r : tensor<1x32x32xi32>
}

// Padding with zeros is right for finite weights, and constant ones need no test at run time.
// CHECK-LABEL: @padded
// CHECK-NOT:   scf.if
// CHECK:       kerf.contraction
// CHECK-NOT:   scf.if
// CHECK:       weights: "0x
!image = tensor<1x64x64x2xf16>
func.func @padded(%x: !image, %bias: tensor<2xf16>) -> !image {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf16>} : () -> tensor<1xf16>
  %w = "tosa.const"() {values = dense_resource<weights> : tensor<2x1x2x2xf16>} : () -> tensor<2x1x2x2xf16>
  %r = tosa.conv2d %x, %w, %bias, %zero, %zero
    {pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = f32}
    : (!image, tensor<2x1x2x2xf16>, tensor<2xf16>, tensor<1xf16>, tensor<1xf16>) -> !image
  return %r : !image
}

{-# dialect_resources: { builtin: { weights: "0x02000000003C00400042004400450046004700C8" } } #-}
