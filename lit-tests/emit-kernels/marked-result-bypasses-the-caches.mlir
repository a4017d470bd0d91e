// RUN: kerf-opt %s --kerf-fuse --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A result that asks for it is written past the caches.
// CHECK: vector.store {{.*}}nontemporal = true
func.func @main(%x: tensor<64xf32>) -> (tensor<64xf32> {kerf.nontemporal}) {
  %r = arith.negf %x : tensor<64xf32>
  return %r : tensor<64xf32>
}
