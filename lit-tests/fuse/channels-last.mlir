// RUN: kerf-opt %s --kerf-fuse=target=avx2 --check-semantics --mlir-print-local-scope | FileCheck %s

// A chain of convolutions keeps its channels last, through a pad and a residual, and turns back only at
// its end. The padded tensor is the only copy of the first result: the residual reads its inside.
// CHECK-LABEL: @main
// CHECK:       outs(%{{.*}} : tensor<1x20x16xi32>) {{.*}}kerf.tile
// CHECK:       %[[PADDED:.*]] = tensor.insert_slice {{.*}} tensor<1x20x16xi32> into tensor<1x22x16xi32>
// CHECK:       %[[INSIDE:.*]] = tensor.extract_slice %[[PADDED]][0, 1, 0]
// CHECK:       ins(%[[PADDED]], {{.*}}kerf.tile
// CHECK:       ins({{.*}}%[[INSIDE]]{{.*}} outs(%{{.*}} : tensor<1x16x20xi32>)
// CHECK-NOT:   linalg.generic
!y = tensor<1x16x20xi32>
func.func @main(%x: tensor<1x3x22xi32>, %v: tensor<16x3x3xi32>, %w: tensor<16x16x3xi32>) -> !y {
  %zero = arith.constant 0 : i32
  %zeros = arith.constant dense<0> : !y
  %first = linalg.conv_1d_ncw_fcw ins(%x, %v : tensor<1x3x22xi32>, tensor<16x3x3xi32>) outs(%zeros : !y) -> !y
  %padded = tensor.pad %first low[0, 0, 1] high[0, 0, 1] {
  ^bb0(%n: index, %c: index, %at: index):
    tensor.yield %zero : i32
  } : !y to tensor<1x16x22xi32>
  %second = linalg.conv_1d_ncw_fcw ins(%padded, %w : tensor<1x16x22xi32>, tensor<16x16x3xi32>) outs(%zeros : !y) -> !y
  %e = tensor.empty() : !y
  %r = linalg.add ins(%first, %second : !y, !y) outs(%e : !y) -> !y
  return %r : !y
}
