// RUN: kerf-opt %s --kerf-fuse --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A contraction stays whole for the runtime, whose kernels can start from zero themselves.
// CHECK:      linalg.fill {kerf.absorbed}
// CHECK-NEXT: linalg.generic {{.*}}initial = "zero"
func.func @main(%a: tensor<4x32xi32>, %b: tensor<32x48xi32>) -> tensor<4x48xi32> {
  %zeros = arith.constant dense<0> : tensor<4x48xi32>
  %r = linalg.matmul ins(%a, %b : tensor<4x32xi32>, tensor<32x48xi32>)
                     outs(%zeros : tensor<4x48xi32>) -> tensor<4x48xi32>
  return %r : tensor<4x48xi32>
}
