// RUN: kerf-opt %s --kerf-fuse | FileCheck %s

// A long sum becomes one sum for each block, which threads can share, and a short one.
// CHECK-LABEL: @a_long_sum_is_split
// CHECK:       linalg.generic {{.*}} outs(%{{.*}} : tensor<128xf32>)
// CHECK:       linalg.generic {{.*}} outs(%arg1 : tensor<f32>)
func.func @a_long_sum_is_split(%x: tensor<1048576xf32>, %start: tensor<f32>) -> tensor<f32> {
  %r = linalg.reduce { arith.addf } ins(%x : tensor<1048576xf32>) outs(%start : tensor<f32>) dimensions = [0]
  return %r : tensor<f32>
}
