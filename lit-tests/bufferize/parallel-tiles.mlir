// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// Iterations whose tiles stay apart update them in place.
// CHECK-LABEL: @apart
// CHECK-NOT:   memref.copy
func.func @apart(%v: tensor<8xi32> {kerf.donated}) -> tensor<8xi32> {
  %r = scf.forall (%i) = (0) to (7) step (2) shared_outs(%out = %v) -> tensor<8xi32> {
    %old = tensor.extract_slice %out[%i] [2] [1] : tensor<8xi32> to tensor<2xi32>
    %new = linalg.add ins(%old, %old : tensor<2xi32>, tensor<2xi32>) outs(%old : tensor<2xi32>) -> tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xi32> into tensor<8xi32>
    }
  }
  return %r : tensor<8xi32>
}

// Where tiles overlap, each iteration reads a copy and writes only its finished tile.
// CHECK-LABEL: @overlapping
// CHECK:       memref.copy %arg0
// CHECK:       scf.forall
// CHECK:         linalg.generic
// CHECK:         memref.copy
func.func @overlapping(%v: tensor<8xi32> {kerf.donated}) -> tensor<8xi32> {
  %r = scf.forall (%i) = (0) to (7) step (1) shared_outs(%out = %v) -> tensor<8xi32> {
    %old = tensor.extract_slice %out[%i] [2] [1] : tensor<8xi32> to tensor<2xi32>
    %new = linalg.add ins(%old, %old : tensor<2xi32>, tensor<2xi32>) outs(%old : tensor<2xi32>) -> tensor<2xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %new into %out[%i] [2] [1] : tensor<2xi32> into tensor<8xi32>
    }
  }
  return %r : tensor<8xi32>
}
