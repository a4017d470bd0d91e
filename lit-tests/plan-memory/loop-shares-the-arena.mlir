// RUN: kerf-opt %s --kerf-plan-memory --check-semantics | FileCheck %s

// The trips of a sequential loop use one place in the function's arena.
// CHECK:     memref.alloc() : memref<64xi8>
// CHECK:     scf.for
// CHECK-NOT:   memref.alloc
func.func @main(%x: memref<4xf32>, %y: memref<2x4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  scf.for %i = %c0 to %c2 step %c1 {
    %t = memref.alloc() : memref<4xf32>
    memref.copy %x, %t : memref<4xf32> to memref<4xf32>
    %first = memref.load %t[%i] : memref<4xf32>
    memref.store %first, %y[%i, %i] : memref<2x4xf32>
    memref.dealloc %t : memref<4xf32>
  }
  return
}
