// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A transposition loads short runs, and shuffles them.
// CHECK-LABEL: @a_transposition_turns_blocks_in_registers
// CHECK:       vector.load {{.*}} vector<4xf32>
// CHECK:       vector.shuffle {{.*}} [0, 8, 1, 9, 4, 12, 5, 13]
// CHECK-NOT:   memref.load
func.func @a_transposition_turns_blocks_in_registers(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %e = tensor.empty() : tensor<32x32xf32>
  %r = linalg.transpose ins(%x : tensor<32x32xf32>) outs(%e : tensor<32x32xf32>) permutation = [1, 0]
  return %r : tensor<32x32xf32>
}
