// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// A branch may write a buffer that nothing reads after it.
// CHECK-LABEL: @a_branch_updates_in_place
// CHECK-NOT:   memref.alloc
// CHECK:       scf.if %arg1 {
// CHECK:       return %arg0
func.func @a_branch_updates_in_place(%v: tensor<8xi32> {kerf.donated}, %write: i1, %x: i32) -> tensor<8xi32> {
  %c2 = arith.constant 2 : index
  %r = scf.if %write -> tensor<8xi32> {
    %new = tensor.insert %x into %v[%c2] : tensor<8xi32>
    scf.yield %new : tensor<8xi32>
  } else {
    scf.yield %v : tensor<8xi32>
  }
  return %r : tensor<8xi32>
}
