// RUN: kerf-opt %s --kerf-legalize | FileCheck %s

// CHECK-NOT: @same
func.func private @same(%x: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %r = arith.addi %x, %zero : i32
  return %r : i32
}

// A call that stays gets a copy of its callee for the rank at hand.
// CHECK:     func.func private @negate_0(%{{.*}}: tensor<?xf32>) -> tensor<?xf32>
// CHECK-NOT: @negate(
func.func private @negate(%x: tensor<*xf32>) -> tensor<*xf32> attributes {no_inline} {
  %r = arith.negf %x : tensor<*xf32>
  return %r : tensor<*xf32>
}

// Inlining folds nothing.
// CHECK-LABEL: @main
// CHECK:       arith.addi
// CHECK:       call @negate_0
func.func @main(%n: i32, %x: tensor<4xf32>) -> (i32, tensor<*xf32>) {
  %same = call @same(%n) : (i32) -> i32
  %any = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  %negated = call @negate(%any) : (tensor<*xf32>) -> tensor<*xf32>
  return %same, %negated : i32, tensor<*xf32>
}
