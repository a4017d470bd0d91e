// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// A reduction computes its terms itself.
// CHECK-LABEL: @into_a_reduction
// CHECK:       linalg.generic {{.*}}"reduction"]} ins(%arg0 :
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:    arith.muli
// CHECK-NEXT:    arith.addi
func.func @into_a_reduction(%x: tensor<4x8xi32>, %start: tensor<4xi32>) -> tensor<4xi32> {
  %squares = arith.muli %x, %x : tensor<4x8xi32>
  %r = linalg.reduce { arith.addi } ins(%squares : tensor<4x8xi32>) outs(%start : tensor<4xi32>) dimensions = [1]
  return %r : tensor<4xi32>
}
