// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// An insert that would overwrite its own source copies that first.
// CHECK-LABEL: @an_overlapping_source_is_saved_first
// CHECK:       %[[SAVED:.*]] = memref.alloc() : memref<3xi32>
// CHECK-NEXT:  memref.copy %{{.*}}, %[[SAVED]]
// CHECK:       memref.copy %[[SAVED]]
// CHECK-NEXT:  memref.dealloc %[[SAVED]]
func.func @an_overlapping_source_is_saved_first(%v: tensor<8xi32> {kerf.donated}) -> tensor<8xi32> {
  %part = tensor.extract_slice %v[0] [3] [1] : tensor<8xi32> to tensor<3xi32>
  %r = tensor.insert_slice %part into %v[1] [3] [1] : tensor<3xi32> into tensor<8xi32>
  return %r : tensor<8xi32>
}
