// RUN: kerf-opt %s --kerf-fuse --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A reduction whose op is no known combiner runs in the order that is written.
// CHECK:     scf.for {{.*}} -> (i32)
// CHECK-NOT: vector<
func.func @main(%x: tensor<128xi32>, %start: tensor<i32>) -> tensor<i32> {
  %r = linalg.reduce ins(%x : tensor<128xi32>) outs(%start : tensor<i32>) dimensions = [0]
    (%element: i32, %total: i32) {
      %next = arith.subi %element, %total : i32
      linalg.yield %next : i32
    }
  return %r : tensor<i32>
}
