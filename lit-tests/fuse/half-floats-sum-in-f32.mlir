// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// A sum of bf16 is made in f32, and rounded once.
// CHECK: arith.mulf {{.*}} : f32
// CHECK: arith.addf {{.*}} : f32
// CHECK: arith.truncf {{.*}} : f32 to bf16
func.func @main(%a: tensor<8xbf16>, %start: tensor<bf16>) -> tensor<bf16> {
  %r = linalg.dot ins(%a, %a : tensor<8xbf16>, tensor<8xbf16>) outs(%start : tensor<bf16>) -> tensor<bf16>
  return %r : tensor<bf16>
}
