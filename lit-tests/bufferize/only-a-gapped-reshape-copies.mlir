// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// A reshape is a view, unless it merges dimensions that have gaps between them.
// CHECK-LABEL: @only_a_gapped_reshape_copies
// CHECK-NOT:   memref.copy
// CHECK:       memref.reinterpret_cast {{.*}} sizes: [16], strides: [1]
// CHECK:       memref.copy
// CHECK-NEXT:  memref.collapse_shape
func.func @only_a_gapped_reshape_copies(%m: tensor<4x8xf32>, %i: index) -> (f32, f32) {
  %rows = tensor.extract_slice %m[1, 0] [2, 8] [1, 1] : tensor<4x8xf32> to tensor<2x8xf32>
  %run = tensor.collapse_shape %rows [[0, 1]] : tensor<2x8xf32> into tensor<16xf32>
  %block = tensor.extract_slice %m[1, 0] [2, 4] [1, 1] : tensor<4x8xf32> to tensor<2x4xf32>
  %gapped = tensor.collapse_shape %block [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %a = tensor.extract %run[%i] : tensor<16xf32>
  %b = tensor.extract %gapped[%i] : tensor<8xf32>
  return %a, %b : f32, f32
}
