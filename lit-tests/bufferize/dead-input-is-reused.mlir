// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// An elementwise op writes over an input that nothing reads afterwards.
// CHECK-NOT: memref.alloc
// CHECK:     ins(%arg0 : memref<8xf32>) outs(%arg0 : memref<8xf32>)
func.func @main(%x: tensor<8xf32> {kerf.donated}) -> tensor<8xf32> {
  %r = arith.negf %x : tensor<8xf32>
  return %r : tensor<8xf32>
}
