// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// Elementwise ops in a row, broadcasts and scalars included, become one kernel.
// CHECK-LABEL: @chain
// CHECK:       linalg.generic {{.*}} ins(%arg0, %arg1 : tensor<?x8xf32>, tensor<8xf32>)
// CHECK-NEXT:  ^bb0
// CHECK-NEXT:    arith.addf
// CHECK-NEXT:    arith.mulf %{{.*}}, %arg2
// CHECK-NOT:   linalg.generic
func.func @chain(%x: tensor<?x8xf32>, %row: tensor<8xf32>, %scale: f32) -> tensor<?x8xf32> {
  %rows = linalg.broadcast ins(%row : tensor<8xf32>) outs(%x : tensor<?x8xf32>) dimensions = [0]
  %scales = linalg.fill ins(%scale : f32) outs(%x : tensor<?x8xf32>) -> tensor<?x8xf32>
  %sum = arith.addf %x, %rows : tensor<?x8xf32>
  %r = arith.mulf %sum, %scales : tensor<?x8xf32>
  return %r : tensor<?x8xf32>
}
