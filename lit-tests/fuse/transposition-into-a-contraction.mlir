// RUN: kerf-opt %s --kerf-fuse=target=avx2 --check-semantics --mlir-print-local-scope | FileCheck %s

// The runtime reads a transposed operand where it lies.
// CHECK-LABEL: @main
// CHECK:       linalg.generic {{.*}}(d1, d2)>{{.*}} ins(%arg0, %arg1 :
// CHECK-NOT:   linalg.generic
func.func @main(%a: tensor<4x32xi32>, %b: tensor<32x32xi32>) -> tensor<4x32xi32> {
  %turned = linalg.transpose ins(%b : tensor<32x32xi32>) outs(%b : tensor<32x32xi32>) permutation = [1, 0]
  %r = linalg.matmul ins(%a, %turned : tensor<4x32xi32>, tensor<32x32xi32>) outs(%a : tensor<4x32xi32>) -> tensor<4x32xi32>
  return %r : tensor<4x32xi32>
}
