// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// An elementwise op on a concat runs on each piece, so that the concat itself is never built.
// CHECK-DAG: linalg.generic {{.*}} ins(%arg0 : tensor<16x64xf32>)
// CHECK-DAG: linalg.generic {{.*}} ins(%arg1 : tensor<8x64xf32>)
func.func @main(%a: tensor<16x64xf32>, %b: tensor<8x64xf32>) -> tensor<24x64xf32> {
  %both = tensor.concat dim(0) %a, %b : (tensor<16x64xf32>, tensor<8x64xf32>) -> tensor<24x64xf32>
  %r = arith.negf %both : tensor<24x64xf32>
  return %r : tensor<24x64xf32>
}
