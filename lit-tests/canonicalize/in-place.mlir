// No fold may add a copy: upstream's bufferizer, which matches slices with inserts, needs no
// buffer of its own for any of these.
// RUN: kerf-opt %s --kerf-canonicalize --check-semantics | FileCheck %s
// RUN: kerf-opt %s --kerf-canonicalize --one-shot-bufferize=bufferize-function-boundaries | FileCheck %s --check-prefix=BUFFERS --implicit-check-not=memref.alloc

// BUFFERS: @tiled_loop
// CHECK-LABEL: @tiled_loop
// CHECK: scf.for %[[I:.*]] = {{.*}} iter_args(%[[T:.*]] = %arg1) -> (tensor<16xf32>)
// CHECK: %[[TILE:.*]] = tensor.extract_slice %[[T]][%[[I]]] [4] [1]
// CHECK-NEXT: %[[NEW:.*]] = linalg.add {{.*}} outs(%[[TILE]] : tensor<4xf32>)
// CHECK-NEXT: tensor.insert_slice %[[NEW]] into %[[T]][%[[I]]] [4] [1]
func.func @tiled_loop(%a: tensor<4xf32>, %d: tensor<16xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c16 = arith.constant 16 : index
  %any = tensor.cast %d : tensor<16xf32> to tensor<?xf32>
  %r = scf.for %i = %c0 to %c16 step %c4 iter_args(%t = %any) -> tensor<?xf32> {
    %tile = tensor.extract_slice %t[%i] [%c4] [1] : tensor<?xf32> to tensor<?xf32>
    %new = linalg.add ins(%a, %a : tensor<4xf32>, tensor<4xf32>) outs(%tile : tensor<?xf32>) -> tensor<?xf32>
    %next = tensor.insert_slice %new into %t[%i] [%c4] [1] : tensor<?xf32> into tensor<?xf32>
    scf.yield %next : tensor<?xf32>
  }
  return %r : tensor<?xf32>
}

// The second tile could be read from the first tensor, but would then be updated in a copy.
// CHECK-LABEL: @unrolled_loop
// CHECK: %[[FIRST:.*]] = tensor.insert_slice
// CHECK-NEXT: tensor.extract_slice %[[FIRST]][4]
func.func @unrolled_loop(%x: f32, %d: tensor<16xf32>) -> tensor<16xf32> {
  %0 = tensor.extract_slice %d[0] [4] [1] : tensor<16xf32> to tensor<4xf32>
  %1 = linalg.fill ins(%x : f32) outs(%0 : tensor<4xf32>) -> tensor<4xf32>
  %2 = tensor.insert_slice %1 into %d[0] [4] [1] : tensor<4xf32> into tensor<16xf32>
  %3 = tensor.extract_slice %2[4] [4] [1] : tensor<16xf32> to tensor<4xf32>
  %4 = linalg.fill ins(%x : f32) outs(%3 : tensor<4xf32>) -> tensor<4xf32>
  %5 = tensor.insert_slice %4 into %2[4] [4] [1] : tensor<4xf32> into tensor<16xf32>
  return %5 : tensor<16xf32>
}

// Two levels of tiles become one, on both sides at once.
// CHECK-LABEL: @tile_of_tile
// CHECK-NEXT: %[[TILE:.*]] = tensor.extract_slice %arg1[10] [2] [1]
// CHECK-NEXT: %[[NEW:.*]] = linalg.fill {{.*}} outs(%[[TILE]]
// CHECK-NEXT: tensor.insert_slice %[[NEW]] into %arg1[10] [2] [1]
func.func @tile_of_tile(%x: f32, %d: tensor<16xf32>) -> tensor<16xf32> {
  %0 = tensor.extract_slice %d[8] [8] [1] : tensor<16xf32> to tensor<8xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %2 = linalg.fill ins(%x : f32) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %4 = tensor.insert_slice %3 into %d[8] [8] [1] : tensor<8xf32> into tensor<16xf32>
  return %4 : tensor<16xf32>
}
