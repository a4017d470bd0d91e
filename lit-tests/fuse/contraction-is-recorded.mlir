// RUN: kerf-opt %s --kerf-fuse --check-semantics --mlir-print-local-scope | FileCheck %s

// With too few rows to repay packing, a product is marked for the runtime's kernels, which also widen.
// CHECK-LABEL: @product
// CHECK:       ins(%arg0, %arg1 {{.*}}kerf.contraction = {initial = "output", kinds = ["i8", "u8", "i32"]
func.func @product(%a: tensor<4x32xi8>, %b: tensor<32x48xi8>, %c: tensor<4x48xi32>) -> tensor<4x48xi32> {
  %signed = arith.extsi %a : tensor<4x32xi8> to tensor<4x32xi32>
  %unsigned = arith.extui %b : tensor<32x48xi8> to tensor<32x48xi32>
  %r = linalg.matmul ins(%signed, %unsigned : tensor<4x32xi32>, tensor<32x48xi32>)
                     outs(%c : tensor<4x48xi32>) -> tensor<4x48xi32>
  return %r : tensor<4x48xi32>
}

// A small one is over before packing could pay.
// CHECK-LABEL: @small
// CHECK-NOT:   kerf.contraction
func.func @small(%a: tensor<4x4xi32>) -> tensor<4x4xi32> {
  %r = linalg.matmul ins(%a, %a : tensor<4x4xi32>, tensor<4x4xi32>) outs(%a : tensor<4x4xi32>) -> tensor<4x4xi32>
  return %r : tensor<4x4xi32>
}
