// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// Arithmetic with two consumers is stored, unless it is trivial.
// CHECK-COUNT-1: math.exp
// CHECK-NOT:     math.exp
func.func @shared(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %e = math.exp %x : tensor<8xf32>
  %a = arith.negf %e : tensor<8xf32>
  %b = arith.addf %e, %x : tensor<8xf32>
  return %a, %b : tensor<8xf32>, tensor<8xf32>
}

// CHECK-LABEL:   @trivial
// CHECK-COUNT-2: arith.mulf
func.func @trivial(%x: tensor<8xf32>) -> (tensor<8xf32>, tensor<8xf32>) {
  %square = arith.mulf %x, %x : tensor<8xf32>
  %a = arith.negf %square : tensor<8xf32>
  %b = arith.addf %square, %x : tensor<8xf32>
  return %a, %b : tensor<8xf32>, tensor<8xf32>
}
