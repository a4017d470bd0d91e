// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// An argument's mark says which of its strides are known.
// CHECK-LABEL: @layouts
// CHECK-SAME:  memref<4x?xf32, strided<[?, 1], offset: ?>>
// CHECK-SAME:  memref<4x?xf32, strided<[?, ?], offset: ?>>
func.func @layouts(%a: tensor<4x?xf32> {kerf.layout = "rows"}, %b: tensor<4x?xf32> {kerf.layout = "strided"}) -> tensor<4x?xf32> {
  %r = arith.addf %a, %b : tensor<4x?xf32>
  return %r : tensor<4x?xf32>
}
