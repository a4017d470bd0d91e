// RUN: kerf-opt %s --kerf-fuse=target=avx2 --check-semantics --mlir-print-local-scope | FileCheck %s

// A broadcast that is then collapsed is never stored: its reader's loop is split instead.
// CHECK-LABEL: @main
// CHECK:       linalg.generic {{.*}} ins(%arg0, %{{.*}} : tensor<2x5xi32>, tensor<2x3x5xi32>)
// CHECK-NOT:   linalg.generic
func.func @main(%keys: tensor<2x5xi32>, %queries: tensor<6x5xi32>) -> tensor<6x5xi32> {
  %e = tensor.empty() : tensor<2x3x5xi32>
  %each = linalg.broadcast ins(%keys : tensor<2x5xi32>) outs(%e : tensor<2x3x5xi32>) dimensions = [1]
  %all = tensor.collapse_shape %each [[0, 1], [2]] : tensor<2x3x5xi32> into tensor<6x5xi32>
  %r = arith.muli %all, %queries : tensor<6x5xi32>
  return %r : tensor<6x5xi32>
}
