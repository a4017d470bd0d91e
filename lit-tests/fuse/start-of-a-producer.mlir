// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// The loop must keep the slice's extent, not take the larger one of what is behind it.
// CHECK-LABEL: @the_start_of_a_producer
// CHECK:       %[[START:.*]] = tensor.extract_slice %arg0[0] [3] [1]
// CHECK-NEXT:  linalg.generic {{.*}} ins(%[[START]] : tensor<3xi32>)
func.func @the_start_of_a_producer(%x: tensor<8xi32>, %start: tensor<i32>) -> tensor<i32> {
  %squares = arith.muli %x, %x : tensor<8xi32>
  %first = tensor.extract_slice %squares[0] [3] [1] : tensor<8xi32> to tensor<3xi32>
  %r = linalg.reduce { arith.addi } ins(%first : tensor<3xi32>) outs(%start : tensor<i32>) dimensions = [0]
  return %r : tensor<i32>
}
