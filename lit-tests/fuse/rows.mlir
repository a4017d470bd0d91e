// RUN: kerf-opt %s --kerf-fuse | FileCheck %s

// CHECK-LABEL: @softmax
// CHECK:       scf.forall (%{{.*}}) = (0) to (64) step (4)
// CHECK:         arith.maximumf
// CHECK:         math.exp
// CHECK-NEXT:    linalg.yield
// CHECK-NEXT:    } -> tensor<4x512xf32>
// CHECK:         arith.divf
// CHECK:         tensor.parallel_insert_slice
func.func @softmax(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<64x512xf32>) outs(%x : tensor<64x512xf32>) -> tensor<64x512xf32>
  return %r : tensor<64x512xf32>
}

// CHECK-LABEL: @columns_are_not_tiled
// CHECK-NOT:   scf.forall
func.func @columns_are_not_tiled(%x: tensor<64x512xf32>) -> tensor<64x512xf32> {
  %r = linalg.softmax dimension(0) ins(%x : tensor<64x512xf32>) outs(%x : tensor<64x512xf32>) -> tensor<64x512xf32>
  return %r : tensor<64x512xf32>
}

// CHECK-LABEL: @epilogue_of_a_thin_contraction
// CHECK:       scf.forall
// CHECK:         arith.mulf
// CHECK:         math.absf
// CHECK:         tensor.parallel_insert_slice
func.func @epilogue_of_a_thin_contraction(%a: tensor<8192x16xf32>, %b: tensor<16x32xf32>) -> tensor<8192x32xf32> {
  %zeros = arith.constant dense<0.0> : tensor<8192x32xf32>
  %product = linalg.matmul ins(%a, %b : tensor<8192x16xf32>, tensor<16x32xf32>) outs(%zeros : tensor<8192x32xf32>) -> tensor<8192x32xf32>
  %r = math.absf %product : tensor<8192x32xf32>
  return %r : tensor<8192x32xf32>
}

// CHECK-LABEL: @a_long_sum_is_split
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<128xf32>)
// CHECK:       linalg.generic {{.*}} outs(%arg1 : tensor<f32>)
func.func @a_long_sum_is_split(%x: tensor<1048576xf32>, %start: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<1048576xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
