// RUN: kerf-opt %s --kerf-fuse | FileCheck %s

// Ops that pass rows to each other run on a few rows at a time.
// CHECK-LABEL: @softmax
// CHECK:       scf.forall (%{{.*}}) = (0) to (64) step (4)
// CHECK:         arith.maximumf
// CHECK:         math.exp
// CHECK-NEXT:    linalg.yield
// CHECK-NEXT:    } -> tensor<4x512xf32>
// CHECK:         arith.divf
// CHECK:         tensor.parallel_insert_slice
func.func @softmax(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<64x512xf32>) outs(%x : tensor<64x512xf32>) -> tensor<64x512xf32>
  return %r : tensor<64x512xf32>
}
