// RUN: kerf-opt %s --kerf-fuse | FileCheck %s

// A thin contraction waits for memory, so its epilogue runs while the tile is in cache.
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
