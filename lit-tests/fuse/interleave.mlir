// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// Inserts that alternate along a row become one kernel.
// CHECK-LABEL: @interleave
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<8x2xf32>)
// CHECK:       tensor.collapse_shape
// CHECK-NOT:   insert_slice
func.func @interleave(%even: tensor<8xf32>, %odd: tensor<8xf32>, %t: tensor<16xf32>) -> tensor<16xf32> {
  %half = tensor.insert_slice %even into %t[0] [8] [2] : tensor<8xf32> into tensor<16xf32>
  %r = tensor.insert_slice %odd into %half[1] [8] [2] : tensor<8xf32> into tensor<16xf32>
  return %r : tensor<16xf32>
}
