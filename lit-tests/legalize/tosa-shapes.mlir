// RUN: kerf-opt %s --kerf-legalize=only-tosa | FileCheck %s

// A result gets the extents that its operands imply, and the next op looks through the cast.
// CHECK-LABEL: @inferred
// CHECK:       %[[SUM:.*]] = linalg.generic {{.*}} outs(%{{.*}} : tensor<2x3xf32>)
// CHECK:       linalg.generic {{.*}} ins(%[[SUM]] : tensor<2x3xf32>)
func.func @inferred(%a: tensor<2x1xf32>, %b: tensor<1x3xf32>) -> tensor<?x?xf32> {
  %sum = tosa.add %a, %b : (tensor<2x1xf32>, tensor<1x3xf32>) -> tensor<*xf32>
  %r = tosa.exp %sum : (tensor<*xf32>) -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}

// Extents that are known to be equal need no test for broadcasting.
// CHECK-LABEL: @same_extent
// CHECK-NOT:   scf.if
// CHECK:       return
func.func @same_extent(%x: tensor<?xf32>) -> tensor<?xf32> {
  %power = tosa.exp %x : (tensor<?xf32>) -> tensor<?xf32>
  %r = tosa.add %power, %x : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

// Any other dynamic extent may be 1. Only then is the operand copied.
// CHECK-LABEL: @may_broadcast
// CHECK:       cf.assert {{.*}} can't broadcast
// CHECK:       scf.if
// CHECK:       } else {
// CHECK-NEXT:  tensor.cast %arg0
func.func @may_broadcast(%a: tensor<?xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %r = tosa.add %a, %b : (tensor<?xf32>, tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

// A reshape leaves alone the dimensions that it keeps.
// CHECK-LABEL: @split_rows
// CHECK-NOT:   collapse_shape
// CHECK:       tensor.expand_shape %arg0 {{\[}}[0], [1, 2]]
func.func @split_rows(%x: tensor<?x8xf32>) -> tensor<?x2x4xf32> {
  %shape = tosa.const_shape {values = dense<[-1, 2, 4]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %r = tosa.reshape %x, %shape : (tensor<?x8xf32>, !tosa.shape<3>) -> tensor<?x2x4xf32>
  return %r : tensor<?x2x4xf32>
}
