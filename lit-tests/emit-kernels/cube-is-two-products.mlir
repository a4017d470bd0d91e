// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// CHECK-COUNT-2: arith.mulf
// CHECK-NOT:     math.fpowi
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %three = arith.constant 3 : i64
  %r = linalg.map ins(%x : tensor<8xf32>) outs(%x : tensor<8xf32>) (%in: f32, %out: f32) {
    %cube = math.fpowi %in, %three : f32, i64
    linalg.yield %cube : f32
  }
  return %r : tensor<8xf32>
}
