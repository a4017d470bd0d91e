// RUN: kerf-opt %s --kerf-canonicalize --allow-unregistered-dialect --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @encoding_of_empty
// CHECK-NEXT: tensor.empty() : tensor<2x3xf32, "banked">
// CHECK-NEXT: return
func.func @encoding_of_empty(%n: index) -> tensor<2x3xf32, "banked"> {
  %0 = tensor.empty(%n) : tensor<?x3xf32, "banked">
  %1 = tensor.cast %0 : tensor<?x3xf32, "banked"> to tensor<2x3xf32, "banked">
  return %1 : tensor<2x3xf32, "banked">
}

// CHECK-LABEL: @encoding_of_inserted_source
// CHECK: tensor.insert_slice {{.*}}[1] [3] [1] : tensor<3xf32, "banked"> into tensor<5xf32>
func.func @encoding_of_inserted_source(%s: tensor<?xf32, "banked">, %d: tensor<5xf32>) -> tensor<5xf32> {
  %c3 = arith.constant 3 : index
  %0 = tensor.insert_slice %s into %d[1] [%c3] [1] : tensor<?xf32, "banked"> into tensor<5xf32>
  return %0 : tensor<5xf32>
}

// CHECK-LABEL: @op_that_is_edited
// CHECK-NEXT: tensor.extract_slice %arg0[3] [2] [1] {tile = 7 : i64} : tensor<8xf32> to tensor<2xf32> loc("inner")
func.func @op_that_is_edited(%a: tensor<8xf32>) -> tensor<2xf32> {
  %0 = tensor.extract_slice %a[2] [4] [1] : tensor<8xf32> to tensor<4xf32> loc("outer")
  %1 = tensor.extract_slice %0[1] [2] [1] {tile = 7} : tensor<4xf32> to tensor<2xf32> loc("inner")
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @op_that_is_replaced
// CHECK-NEXT: tensor.empty() {scratch} : tensor<2xf32> loc("slice")
func.func @op_that_is_replaced() -> tensor<2xf32> {
  %0 = tensor.empty() : tensor<8xf32>
  %1 = tensor.extract_slice %0[1] [2] [1] {scratch} : tensor<8xf32> to tensor<2xf32> loc("slice")
  return %1 : tensor<2xf32>
}

// CHECK-LABEL: @loop_that_is_rebuilt
// CHECK: scf.for
// CHECK-NOT: iter_args
// CHECK: } {unroll} loc("loop")
// CHECK-NEXT: return %arg0
func.func @loop_that_is_rebuilt(%a: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %0 = scf.for %i = %n to %n step %n iter_args(%t = %a) -> tensor<8xf32> {
    "other.use"(%t) : (tensor<8xf32>) -> ()
    scf.yield %t : tensor<8xf32>
  } {unroll} loc("loop")
  return %0 : tensor<8xf32>
}

// An unknown op is neither removed nor merged, and keeps the operand types that it was given.
// CHECK-LABEL: @unknown_ops
// CHECK-NEXT: %[[ANY:.*]] = tensor.cast
// CHECK-COUNT-2: "other.op"(%[[ANY]])
func.func @unknown_ops(%a: tensor<8xf32>) {
  %0 = tensor.cast %a : tensor<8xf32> to tensor<?xf32>
  %1 = "other.op"(%0) : (tensor<?xf32>) -> tensor<?xf32>
  %2 = "other.op"(%0) : (tensor<?xf32>) -> tensor<?xf32>
  return
}
