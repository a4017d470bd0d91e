// RUN: kerf-opt %s --kerf-fuse --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A kernel prefetches ahead of its reads of an argument that asks for it, and of no other.
// CHECK:     memref.prefetch
// CHECK-NOT: memref.prefetch
func.func @main(%x: tensor<64xf32> {kerf.prefetch}, %y: tensor<64xf32>) -> tensor<64xf32> {
  %r = arith.addf %x, %y : tensor<64xf32>
  return %r : tensor<64xf32>
}
