// RUN: kerf-opt %s --kerf-plan-memory --check-semantics | FileCheck %s

// The first and third are never alive together, and the result is not a temporary.
// CHECK-LABEL: @three_temporaries
// CHECK:       %[[ARENA:.*]] = memref.alloc() : memref<256xi8>
// CHECK:       memref.view %[[ARENA]][%c0]
// CHECK:       memref.view %[[ARENA]][%c128]
// CHECK:       memref.view %[[ARENA]][%c0{{.*}}]
// CHECK:       memref.alloc() : memref<25xf32>
// CHECK:       memref.dealloc %[[ARENA]]
func.func @three_temporaries(%x: memref<25xf32>) -> memref<25xf32> {
  %a = memref.alloc() : memref<25xf32>
  memref.copy %x, %a : memref<25xf32> to memref<25xf32>
  %b = memref.alloc() : memref<25xf32>
  memref.copy %a, %b : memref<25xf32> to memref<25xf32>
  memref.dealloc %a : memref<25xf32>
  %c = memref.alloc() : memref<25xf32>
  memref.copy %b, %c : memref<25xf32> to memref<25xf32>
  memref.dealloc %b : memref<25xf32>
  %r = memref.alloc() : memref<25xf32>
  memref.copy %c, %r : memref<25xf32> to memref<25xf32>
  memref.dealloc %c : memref<25xf32>
  return %r : memref<25xf32>
}
