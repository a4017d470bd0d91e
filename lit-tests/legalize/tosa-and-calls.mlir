// RUN: kerf-opt %s --kerf-legalize | FileCheck %s

func.func private @twice(%x: tensor<4xf32>) -> tensor<4xf32> {
  %r = tosa.add %x, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// Upstream's canonicalizer does not run, so the casts stay for Kerf's.
// CHECK-NOT:   @twice
// CHECK-LABEL: @main
// CHECK-COUNT-2: tensor.cast
// CHECK:       linalg.generic
// CHECK:       arith.addf
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %any = tensor.cast %x : tensor<4xf32> to tensor<?xf32>
  %back = tensor.cast %any : tensor<?xf32> to tensor<4xf32>
  %r = call @twice(%back) : (tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}
