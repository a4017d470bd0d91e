// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// An argument that is not donated is copied before it is updated.
// CHECK:      memref.copy %arg0, %[[NEW:.*]] :
// CHECK-NEXT: memref.store %arg1, %[[NEW]]
func.func @main(%v: tensor<8xi32>, %x: i32, %i: index) -> tensor<8xi32> {
  %r = tensor.insert %x into %v[%i] : tensor<8xi32>
  return %r : tensor<8xi32>
}
