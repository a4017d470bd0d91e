// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// A slice copies nothing, whatever its strides.
// CHECK-LABEL: @slices_are_views
// CHECK-NEXT:  %[[ROW:.*]] = memref.subview %arg0[%arg1, 7] [1, 4] [1, -2] {{.*}} strided<[-2], offset: ?>
// CHECK-NEXT:  memref.load %[[ROW]]
// CHECK-NEXT:  return
func.func @slices_are_views(%m: tensor<4x8xf32>, %i: index) -> f32 {
  %row = tensor.extract_slice %m[%i, 7] [1, 4] [1, -2] : tensor<4x8xf32> to tensor<4xf32>
  %r = tensor.extract %row[%i] : tensor<4xf32>
  return %r : f32
}
