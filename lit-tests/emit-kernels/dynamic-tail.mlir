// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A dynamic extent gets wide vectors, then narrow ones, then a scalar loop.
// CHECK-LABEL: @dynamic_tail
// CHECK:       scf.parallel
// CHECK:         arith.negf {{.*}} vector<32xf32>
// CHECK:         arith.negf {{.*}} vector<8xf32>
// CHECK:         arith.negf {{.*}} : f32
func.func @dynamic_tail(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.negf %x : tensor<?xf32>
  return %r : tensor<?xf32>
}
