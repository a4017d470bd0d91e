// RUN: kerf-opt %s --kerf-fuse --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// The C library takes one number at a time, so `exp` of f32 is computed in the kernel.
// CHECK-NOT: math.exp
// CHECK:     vector.fma
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %r = math.exp %x : tensor<8xf32>
  return %r : tensor<8xf32>
}
