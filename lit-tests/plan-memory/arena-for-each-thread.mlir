// RUN: kerf-opt %s --kerf-plan-memory --check-semantics | FileCheck %s

// The iterations of a parallel loop run at once, so each has an arena of its own.
// CHECK-NOT:  memref.alloc
// CHECK:      scf.forall
// CHECK-NEXT:   memref.alloc() : memref<64xi8>
func.func @main(%x: memref<4xf32>, %y: memref<2x4xf32>) {
  scf.forall (%i) in (2) {
    %t = memref.alloc() : memref<4xf32>
    memref.copy %x, %t : memref<4xf32> to memref<4xf32>
    %first = memref.load %t[%i] : memref<4xf32>
    memref.store %first, %y[%i, %i] : memref<2x4xf32>
    memref.dealloc %t : memref<4xf32>
  }
  return
}
