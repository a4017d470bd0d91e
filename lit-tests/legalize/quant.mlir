// RUN: kerf-opt %s --kerf-legalize --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @scalar(%{{.*}}: f32) -> ui8
// CHECK:         arith.divf
// CHECK:         arith.addf
// CHECK:         math.roundeven
// CHECK:         arith.maximumf
// CHECK:         arith.minimumf
// CHECK:         arith.fptosi
// CHECK-NOT:     quant
func.func @scalar(%x: f32) -> !quant.uniform<u8:f32, 0.5:3> {
  %q = quant.qcast %x : f32 to !quant.uniform<u8:f32, 0.5:3>
  return %q : !quant.uniform<u8:f32, 0.5:3>
}

// -----

// CHECK:       affine_map<(d0, d1) -> (d1)>
// CHECK-LABEL: func.func @per_axis(%{{.*}}: tensor<4x?xi8>) -> tensor<4x?xf32>
// CHECK:         cf.assert {{.*}} channels
// CHECK:         arith.constant dense<[5.000000e-01, 2.000000e+00]>
// CHECK:         linalg.generic
// CHECK:           arith.sitofp
!q = tensor<4x?x!quant.uniform<i8:f32:1, {0.5, 2.0:10}>>
func.func @per_axis(%q: !q) -> tensor<4x?xf32> {
  %x = quant.dcast %q : !q to tensor<4x?xf32>
  return %x : tensor<4x?xf32>
}

// -----

!q = tensor<*x!quant.uniform<i8:f32, 0.5>>
func.func @unranked(%q: !q) -> tensor<*xf32> {
  // expected-error @+1 {{needs a ranked tensor}}
  %x = quant.dcast %q : !q to tensor<*xf32>
  return %x : tensor<*xf32>
}
