// RUN: kerf-opt %s --kerf-fuse | FileCheck %s

// A tile of columns would use only a little of each cache line.
// CHECK-LABEL: @columns_are_not_tiled
// CHECK-NOT:   scf.forall
func.func @columns_are_not_tiled(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %r = linalg.softmax dimension(0) ins(%x : tensor<64x512xf32>) outs(%x : tensor<64x512xf32>) -> tensor<64x512xf32>
  return %r : tensor<64x512xf32>
}
