// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// A contraction reads a transposed operand where it lies.
// CHECK-LABEL: @transposition_into_a_contraction
// CHECK:       linalg.generic {{.*}}(d1, d2)>{{.*}} ins(%arg0, %arg1 :
// CHECK-NOT:   linalg.generic
func.func @transposition_into_a_contraction(%a: tensor<16x16xi32>, %b: tensor<16x16xi32>) -> tensor<16x16xi32> {
  %turned = linalg.transpose ins(%b : tensor<16x16xi32>) outs(%b : tensor<16x16xi32>) permutation = [1, 0]
  %r = linalg.matmul ins(%a, %turned : tensor<16x16xi32>, tensor<16x16xi32>) outs(%a : tensor<16x16xi32>) -> tensor<16x16xi32>
  return %r : tensor<16x16xi32>
}
