// RUN: kerf-opt %s --kerf-bufferize --check-semantics | FileCheck %s

// CHECK-LABEL: @slices_are_views
// CHECK-NEXT:  %[[ROW:.*]] = memref.subview %arg0[%arg1, 7] [1, 4] [1, -2] {{.*}} strided<[-2], offset: ?>
// CHECK-NEXT:  memref.load %[[ROW]]
// CHECK-NEXT:  return
func.func @slices_are_views(%m: tensor<4x8xf32>, %i: index) -> f32 {
  %row = tensor.extract_slice %m[%i, 7] [1, 4] [1, -2] : tensor<4x8xf32> to tensor<4xf32>
  %r = tensor.extract %row[%i] : tensor<4xf32>
  return %r : f32
}

// CHECK-LABEL: @a_tiled_loop_copies_nothing
// CHECK-NOT:   memref.alloc
// CHECK-NOT:   memref.copy
// CHECK:       return %arg0
func.func @a_tiled_loop_copies_nothing(%m: tensor<4x8xf32> {kerf.donated}) -> tensor<4x8xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%t = %m) -> tensor<4x8xf32> {
    %row = tensor.extract_slice %t[%i, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<8xf32>
    %new = linalg.negf ins(%row : tensor<8xf32>) outs(%row : tensor<8xf32>) -> tensor<8xf32>
    %next = tensor.insert_slice %new into %t[%i, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
    scf.yield %next : tensor<4x8xf32>
  }
  return %r : tensor<4x8xf32>
}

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

// CHECK-LABEL: @only_a_gapped_reshape_copies
// CHECK-NOT:   memref.copy
// CHECK:       memref.reinterpret_cast {{.*}} sizes: [16], strides: [1]
// CHECK:       memref.copy
// CHECK-NEXT:  memref.collapse_shape
func.func @only_a_gapped_reshape_copies(%m: tensor<4x8xf32>, %i: index) -> (f32, f32) {
  %rows = tensor.extract_slice %m[1, 0] [2, 8] [1, 1] : tensor<4x8xf32> to tensor<2x8xf32>
  %run = tensor.collapse_shape %rows [[0, 1]] : tensor<2x8xf32> into tensor<16xf32>
  %block = tensor.extract_slice %m[1, 0] [2, 4] [1, 1] : tensor<4x8xf32> to tensor<2x4xf32>
  %gapped = tensor.collapse_shape %block [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  %a = tensor.extract %run[%i] : tensor<16xf32>
  %b = tensor.extract %gapped[%i] : tensor<8xf32>
  return %a, %b : f32, f32
}

// CHECK-LABEL: @layouts
// CHECK-SAME:  memref<4x?xf32, strided<[?, 1], offset: ?>>
// CHECK-SAME:  memref<4x?xf32, strided<[?, ?], offset: ?>>
func.func @layouts(%a: tensor<4x?xf32> {kerf.layout = "rows"}, %b: tensor<4x?xf32> {kerf.layout = "strided"}) -> tensor<4x?xf32> {
  %r = arith.addf %a, %b : tensor<4x?xf32>
  return %r : tensor<4x?xf32>
}
