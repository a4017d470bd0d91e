// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// A new buffer is zeroed unless it is all overwritten, so that no old data reaches the caller.
// CHECK-LABEL: @half_written
// CHECK:       linalg.yield %c0_i32
func.func @half_written(%x: tensor<4xi32>) -> tensor<8xi32> {
  %empty = tensor.empty() : tensor<8xi32>
  %r = tensor.insert_slice %x into %empty[0] [4] [1] : tensor<4xi32> into tensor<8xi32>
  return %r : tensor<8xi32>
}

// CHECK-LABEL: @all_written
// CHECK-NOT:   linalg.generic
func.func @all_written(%x: tensor<4xi32>) -> tensor<8xi32> {
  %r = tensor.concat dim(0) %x, %x : (tensor<4xi32>, tensor<4xi32>) -> tensor<8xi32>
  return %r : tensor<8xi32>
}
