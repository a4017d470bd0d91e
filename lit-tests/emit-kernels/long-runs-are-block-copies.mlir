// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A copy of long rows is one block copy for each row.
// CHECK-LABEL: @long_runs_are_block_copies
// CHECK:       scf.parallel
// CHECK:         memref.copy {{.*}} memref<300xf32
func.func @long_runs_are_block_copies(%x: tensor<20x320xf32>, %at: index) -> tensor<20x300xf32> {
  %r = tensor.extract_slice %x[0, %at] [20, 300] [1, 1] : tensor<20x320xf32> to tensor<20x300xf32>
  return %r : tensor<20x300xf32>
}
