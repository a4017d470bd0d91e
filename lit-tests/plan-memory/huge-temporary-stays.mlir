// RUN: kerf-opt %s --kerf-plan-memory | FileCheck %s

// A huge temporary keeps its allocation, so that a failure names its line.
// CHECK: memref.alloc() : memref<100000000xf32>
func.func @main() {
  %t = memref.alloc() : memref<100000000xf32>
  memref.dealloc %t : memref<100000000xf32>
  return
}
