// RUN: kerf-opt %s --kerf-fuse=target=avx2 --check-semantics --mlir-print-local-scope | FileCheck %s

// The right operand is packed in panels, and what follows the product becomes a further output of it.
// CHECK-LABEL: @main
// CHECK:       linalg.generic {{.*}} ins(%arg1 : tensor<16x32xi32>) outs(%{{.*}} : tensor<2x16x16xi32>)
// CHECK:       linalg.generic {{.*}}(d1 floordiv 16, d2, d1 mod 16){{.*}}kerf.tile = {group = 1 : i64, height = 6
// CHECK:         %[[SUM:.*]] = arith.addi
// CHECK-NEXT:    %[[SIZE:.*]] = math.absi %[[SUM]]
// CHECK-NEXT:    linalg.yield %[[SUM]], %[[SIZE]]
// CHECK-NOT:   linalg.generic
func.func @main(%a: tensor<24x16xi32>, %b: tensor<16x32xi32>) -> tensor<24x32xi32> {
  %zeros = arith.constant dense<0> : tensor<24x32xi32>
  %product = linalg.matmul ins(%a, %b : tensor<24x16xi32>, tensor<16x32xi32>) outs(%zeros : tensor<24x32xi32>) -> tensor<24x32xi32>
  %r = math.absi %product : tensor<24x32xi32>
  return %r : tensor<24x32xi32>
}
