// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// Arithmetic stays a kernel of its own where its consumer would repeat it.
// CHECK-LABEL: @not_recomputed_under_a_broadcast
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<8xf32>)
// CHECK:         math.tanh
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<4x8xf32>)
// CHECK-NOT:     math.tanh
func.func @not_recomputed_under_a_broadcast(%x: tensor<4x8xf32>, %row: tensor<8xf32>) -> tensor<4x8xf32> {
  %squashed = math.tanh %row : tensor<8xf32>
  %rows = linalg.broadcast ins(%squashed : tensor<8xf32>) outs(%x : tensor<4x8xf32>) dimensions = [0]
  %r = arith.addf %x, %rows : tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}
