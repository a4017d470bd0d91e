// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// Partial sums may overflow where the running total does not.
// CHECK-LABEL: @reordering_drops_overflow_flags
// CHECK-NOT:   nsw
func.func @reordering_drops_overflow_flags(%x: tensor<256xi8>, %start: tensor<i8>) -> tensor<i8> {
  %r = linalg.reduce ins(%x : tensor<256xi8>) outs(%start : tensor<i8>) dimensions = [0]
    (%element: i8, %total: i8) {
      %sum = arith.addi %total, %element overflow<nsw> : i8
      linalg.yield %sum : i8
    }
  return %r : tensor<i8>
}
