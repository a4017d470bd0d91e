// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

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

// CHECK-LABEL: @not_recomputed_under_a_broadcast
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<8xf32>)
// CHECK:         math.tanh
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<4x8xf32>)
// CHECK-NOT:     math.tanh
func.func @not_recomputed_under_a_broadcast(%x: tensor<4x8xf32>, %row: tensor<8xf32>) -> tensor<4x8xf32> {
  %squashed = math.tanh %row : tensor<8xf32>
  %rows = linalg.broadcast ins(%squashed : tensor<8xf32>) outs(%x : tensor<4x8xf32>) dimensions = [0]
  %r = arith.addf %x, %rows : tensor<4x8xf32>
  return %r : tensor<4x8xf32>
}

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

// CHECK-LABEL: @transposition_into_a_contraction
// CHECK:       linalg.generic {{.*}}(d1, d2)>{{.*}} ins(%arg0, %arg1 :
// CHECK-NOT:   linalg.generic
func.func @transposition_into_a_contraction(%a: tensor<16x16xi32>, %b: tensor<16x16xi32>) -> tensor<16x16xi32> {
  %turned = linalg.transpose ins(%b : tensor<16x16xi32>) outs(%b : tensor<16x16xi32>) permutation = [1, 0]
  %r = linalg.matmul ins(%a, %turned : tensor<16x16xi32>, tensor<16x16xi32>) outs(%a : tensor<16x16xi32>) -> tensor<16x16xi32>
  return %r : tensor<16x16xi32>
}

// CHECK-LABEL: @interleave
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<8x2xf32>)
// CHECK:       tensor.collapse_shape
// CHECK-NOT:   insert_slice
func.func @interleave(%even: tensor<8xf32>, %odd: tensor<8xf32>, %t: tensor<16xf32>) -> tensor<16xf32> {
  %half = tensor.insert_slice %even into %t[0] [8] [2] : tensor<8xf32> into tensor<16xf32>
  %r = tensor.insert_slice %odd into %half[1] [8] [2] : tensor<8xf32> into tensor<16xf32>
  return %r : tensor<16xf32>
}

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
