// RUN: kerf-opt %s --kerf-fuse --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// An element that is read at a linear index is loaded with its neighbours, after one check.
// CHECK:     vector.load
// CHECK:     vector.shuffle {{.*}} [7, 6, 5, 4, 3, 2, 1, 0]
// CHECK-NOT: memref.load
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %c7 = arith.constant 7 : index
  %r = tensor.generate {
  ^bb0(%i: index):
    %mirrored = arith.subi %c7, %i : index
    %element = tensor.extract %x[%mirrored] : tensor<8xf32>
    tensor.yield %element : f32
  } : tensor<8xf32>
  return %r : tensor<8xf32>
}
