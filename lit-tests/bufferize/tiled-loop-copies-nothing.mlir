// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// A tile that is updated and written back is updated where it lies.
// CHECK-LABEL: @a_tiled_loop_copies_nothing
// CHECK-NOT:   memref.alloc
// CHECK-NOT:   memref.copy
// CHECK:       return %arg0
func.func @a_tiled_loop_copies_nothing(%m: tensor<4x8xf32> {kerf.donated}) -> tensor<4x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%t = %m) -> tensor<4x8xf32> {
    %row = tensor.extract_slice %t[%i, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<8xf32>
    %new = linalg.negf ins(%row : tensor<8xf32>) outs(%row : tensor<8xf32>) -> tensor<8xf32>
    %next = tensor.insert_slice %new into %t[%i, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
    scf.yield %next : tensor<4x8xf32>
  }
  return %r : tensor<4x8xf32>
}
