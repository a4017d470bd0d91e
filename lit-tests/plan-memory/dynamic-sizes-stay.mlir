// RUN: kerf-opt %s --kerf-plan-memory --check-semantics | FileCheck %s

// A temporary of dynamic size has no place in the arena, and stays with the runtime's pool.
// CHECK:     memref.alloc(%{{.*}}) : memref<?xf32>
// CHECK-NOT: memref.view
func.func @main(%x: memref<?xf32>, %y: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %t = memref.alloc(%n) : memref<?xf32>
  memref.copy %x, %t : memref<?xf32> to memref<?xf32>
  memref.copy %t, %y : memref<?xf32> to memref<?xf32>
  memref.dealloc %t : memref<?xf32>
  return
}
