// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// The two dimensions merge, and the tail is one vector of its own length.
// CHECK-LABEL: @static_tail
// CHECK:       scf.for {{.*}} to %c96 step %c32
// CHECK:         arith.negf {{.*}} vector<32xf32>
// CHECK:       arith.negf {{.*}} vector<9xf32>
func.func @static_tail(%x: tensor<5x21xf32>) -> tensor<5x21xf32> {
  %r = arith.negf %x : tensor<5x21xf32>
  return %r : tensor<5x21xf32>
}

// CHECK-LABEL: @dynamic_tail
// CHECK:       scf.parallel
// CHECK:         arith.negf {{.*}} vector<32xf32>
// CHECK:         arith.negf {{.*}} vector<8xf32>
// CHECK:         arith.negf {{.*}} : f32
func.func @dynamic_tail(%x: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.negf %x : tensor<?xf32>
  return %r : tensor<?xf32>
}

// CHECK-LABEL: @long_runs_are_block_copies
// CHECK:       scf.parallel
// CHECK:         memref.copy {{.*}} memref<300xf32
func.func @long_runs_are_block_copies(%x: tensor<20x320xf32>, %at: index) -> tensor<20x300xf32> {
  %r = tensor.extract_slice %x[0, %at] [20, 300] [1, 1] : tensor<20x320xf32> to tensor<20x300xf32>
  return %r : tensor<20x300xf32>
}

// CHECK-LABEL: @a_small_stride_is_a_shuffle
// CHECK:       vector.shuffle {{.*}} [0, 2, 4, 6, 9, 11, 13, 15]
// CHECK-NOT:   memref.load
func.func @a_small_stride_is_a_shuffle(%x: tensor<32xf32>) -> tensor<16xf32> {
  %r = tensor.extract_slice %x[1] [16] [2] : tensor<32xf32> to tensor<16xf32>
  return %r : tensor<16xf32>
}

// CHECK-LABEL: @a_transposition_turns_blocks_in_registers
// CHECK:       vector.load {{.*}} vector<4xf32>
// CHECK:       vector.shuffle {{.*}} [0, 16, 1, 17, 4, 20, 5, 21,
// CHECK-NOT:   memref.load
func.func @a_transposition_turns_blocks_in_registers(%x: tensor<32x32xf32>) -> tensor<32x32xf32> {
  %e = tensor.empty() : tensor<32x32xf32>
  %r = linalg.transpose ins(%x : tensor<32x32xf32>) outs(%e : tensor<32x32xf32>) permutation = [1, 0]
  return %r : tensor<32x32xf32>
}

// CHECK-LABEL: @a_reduction_has_several_accumulators
// CHECK:       scf.for {{.*}} iter_args({{.*}}) -> (vector<32xi32>)
func.func @a_reduction_has_several_accumulators(%x: tensor<4x128xi32>, %start: tensor<4xi32>) -> tensor<4xi32> {
  %r = linalg.reduce { arith.addi } ins(%x : tensor<4x128xi32>) outs(%start : tensor<4xi32>) dimensions = [1]
  return %r : tensor<4xi32>
}

// Partial sums may overflow where the running total does not.
// CHECK-LABEL: @reordering_drops_overflow_flags
// CHECK-NOT:   nsw
func.func @reordering_drops_overflow_flags(%x: tensor<256xi8>, %start: tensor<i8>) -> tensor<i8> {
  %r = linalg.reduce ins(%x : tensor<256xi8>) outs(%start : tensor<i8>) dimensions = [0]
    (%element: i8, %total: i8) {
      %sum = arith.addi %total, %element overflow<nsw> : i8
      linalg.yield %sum : i8
    }
  return %r : tensor<i8>
}
