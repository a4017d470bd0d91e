// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// The two dimensions merge, and the tail is one vector of its own length.
// CHECK-LABEL: @static_tail
// CHECK:       scf.for {{.*}} to %c96 step %c32
// CHECK:         arith.negf {{.*}} vector<32xf32>
// CHECK:       arith.negf {{.*}} vector<9xf32>
func.func @static_tail(%x: tensor<5x21xf32>) -> tensor<5x21xf32> {
  %r = arith.negf %x : tensor<5x21xf32>
  return %r : tensor<5x21xf32>
}
