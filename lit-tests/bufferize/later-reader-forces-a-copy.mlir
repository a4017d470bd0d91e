// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// A write is in place only if no later op could tell.
// CHECK-LABEL: @reads_what_was_written
// CHECK:       memref.copy %arg0
func.func @reads_what_was_written(%v: tensor<8xi32> {kerf.donated}, %x: i32) -> (tensor<8xi32>, i32) {
  %c2 = arith.constant 2 : index
  %new = tensor.insert %x into %v[%c2] : tensor<8xi32>
  %old = tensor.extract %v[%c2] : tensor<8xi32>
  return %new, %old : tensor<8xi32>, i32
}

// CHECK-LABEL: @reads_elsewhere
// CHECK-NOT:   memref.copy
func.func @reads_elsewhere(%v: tensor<8xi32> {kerf.donated}, %x: i32) -> (tensor<8xi32>, i32) {
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %new = tensor.insert %x into %v[%c2] : tensor<8xi32>
  %old = tensor.extract %v[%c3] : tensor<8xi32>
  return %new, %old : tensor<8xi32>, i32
}
