// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// At a small stride, whole vectors are loaded and the lanes picked out.
// CHECK-LABEL: @a_small_stride_is_a_shuffle
// CHECK:       vector.shuffle {{.*}} [0, 2, 4, 6, 9, 11, 13, 15]
// CHECK-NOT:   memref.load
func.func @a_small_stride_is_a_shuffle(%x: tensor<32xf32>) -> tensor<16xf32> {
  %r = tensor.extract_slice %x[1] [16] [2] : tensor<32xf32> to tensor<16xf32>
  return %r : tensor<16xf32>
}
