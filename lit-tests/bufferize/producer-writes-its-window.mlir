// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// A tensor that will be inserted is computed in its place.
// CHECK:      %[[WINDOW:.*]] = memref.subview %arg1[2] [4] [1]
// CHECK-NEXT: linalg.generic {{.*}} outs(%[[WINDOW]] :
// CHECK-NOT:  memref.copy
func.func @main(%x: tensor<4xf32>, %v: tensor<8xf32> {kerf.donated}) -> tensor<8xf32> {
  %part = arith.negf %x : tensor<4xf32>
  %r = tensor.insert_slice %part into %v[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %r : tensor<8xf32>
}
