// RUN: kerf-opt %s --kerf-fuse=target=avx2-vnni --check-semantics --mlir-print-local-scope | FileCheck %s

// The product is of bytes, four at a time. The zero point meets only the totals of the columns.
// CHECK-LABEL: @main
// CHECK:       ins(%arg0, %{{.*}} : tensor<16x32xi8>, tensor<1x8x16x4xi8>{{.*}}kerf.tile = {group = 4
// CHECK:         %[[A:.*]] = arith.extui
// CHECK-NEXT:    %[[B:.*]] = arith.extsi
// CHECK-NEXT:    arith.muli %[[A]], %[[B]]
func.func @main(%a: tensor<16x32xi8>, %point: i32, %b: tensor<32x16xi8>) -> tensor<16x16xi32> {
  %wide = arith.extui %a : tensor<16x32xi8> to tensor<16x32xi32>
  %shift = tensor.splat %point : tensor<16x32xi32>
  %left = arith.subi %wide, %shift : tensor<16x32xi32>
  %zeros = arith.constant dense<0> : tensor<16x16xi32>
  %r = linalg.matmul ins(%left, %b : tensor<16x32xi32>, tensor<32x16xi8>) outs(%zeros : tensor<16x16xi32>) -> tensor<16x16xi32>
  return %r : tensor<16x16xi32>
}
