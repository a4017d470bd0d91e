// RUN: kerf-opt %s --kerf-fuse=target=avx2 --kerf-bufferize --kerf-emit-kernels=target=avx2 --check-semantics | FileCheck %s

// Six rows of two vectors are summed in registers. Only the epilogue's results are stored.
// CHECK:          :12 = scf.for
// CHECK-COUNT-48:   vector.fma
// CHECK-NEXT:       scf.yield
// CHECK:          arith.negf
// CHECK-NEXT:     vector.store
// CHECK-COUNT-11: vector.store
// CHECK-NOT:      vector.store
func.func @main(%a: tensor<24x16xf32>, %b: tensor<16x16xf32>) -> tensor<24x16xf32> {
  %zeros = arith.constant dense<0.0> : tensor<24x16xf32>
  %product = linalg.matmul ins(%a, %b : tensor<24x16xf32>, tensor<16x16xf32>) outs(%zeros : tensor<24x16xf32>) -> tensor<24x16xf32>
  %r = arith.negf %product : tensor<24x16xf32>
  return %r : tensor<24x16xf32>
}
