// RUN: kerf-opt %s --kerf-bufferize --kerf-emit-kernels=vector-bytes=32 --check-semantics | FileCheck %s

// A reduction keeps several registers of partial results, so that no step waits for the last.
// CHECK-LABEL: @a_reduction_has_several_accumulators
// CHECK:       scf.for {{.*}} iter_args({{.*}}) -> (vector<32xi32>)
func.func @a_reduction_has_several_accumulators(%x: tensor<4x128xi32>, %start: tensor<4xi32>) -> tensor<4xi32> {
  %r = linalg.reduce { arith.addi } ins(%x : tensor<4x128xi32>) outs(%start : tensor<4xi32>) dimensions = [1]
  return %r : tensor<4xi32>
}
