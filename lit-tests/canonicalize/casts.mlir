// RUN: kerf-opt %s --kerf-canonicalize --check-semantics | FileCheck %s

// CHECK-LABEL: @into_gather
// CHECK-NEXT: tensor.gather %arg0[%arg1] {{.*}} -> tensor<2x8xf32>
func.func @into_gather(%a: tensor<4x8xf32>, %indices: tensor<2x1xindex>) -> tensor<?x?xf32> {
  %0 = tensor.cast %a : tensor<4x8xf32> to tensor<?x?xf32>
  %1 = tensor.cast %indices : tensor<2x1xindex> to tensor<?x1xindex>
  %2 = tensor.gather %0[%1] gather_dims([0]) : (tensor<?x?xf32>, tensor<?x1xindex>) -> tensor<?x?xf32>
  return %2 : tensor<?x?xf32>
}

// CHECK-LABEL: @into_scatter
// CHECK: tensor.scatter {{.*}} into %arg1[%arg2] {{.*}} : (tensor<1x8xf32>, tensor<4x8xf32>
func.func @into_scatter(%s: tensor<1x?xf32>, %d: tensor<4x8xf32>, %indices: tensor<1x1xindex>) -> tensor<?x?xf32> {
  %0 = tensor.cast %d : tensor<4x8xf32> to tensor<?x?xf32>
  %1 = tensor.scatter %s into %0[%indices] scatter_dims([0]) unique : (tensor<1x?xf32>, tensor<?x?xf32>, tensor<1x1xindex>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: @out_of_collapse
// CHECK-NEXT: tensor.cast %arg0 : tensor<?x4xf32> to tensor<3x4xf32>
// CHECK-NEXT: tensor.collapse_shape {{.*}} into tensor<12xf32>
// CHECK-NEXT: return
func.func @out_of_collapse(%a: tensor<?x4xf32>) -> tensor<12xf32> {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<?x4xf32> into tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<12xf32>
  return %1 : tensor<12xf32>
}

// CHECK-LABEL: @up_a_chain
// CHECK-NEXT: tensor.empty() : tensor<8xf32>
// CHECK-NOT: tensor.cast
// CHECK: return
func.func @up_a_chain(%s: tensor<2xf32>, %x: f32, %n: index) -> tensor<8xf32> {
  %0 = tensor.empty(%n) : tensor<?xf32>
  %1 = linalg.fill ins(%x : f32) outs(%0 : tensor<?xf32>) -> tensor<?xf32>
  %2 = tensor.insert_slice %s into %1[1] [2] [1] : tensor<2xf32> into tensor<?xf32>
  %3 = tensor.cast %2 : tensor<?xf32> to tensor<8xf32>
  return %3 : tensor<8xf32>
}

// CHECK-LABEL: @through_transpose
// CHECK: linalg.transpose ins(%arg0 : tensor<2x3xf32>) outs(%{{.*}} : tensor<3x2xf32>)
func.func @through_transpose(%a: tensor<2x3xf32>, %d: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %0 = tensor.cast %a : tensor<2x3xf32> to tensor<?x?xf32>
  %1 = linalg.transpose ins(%0 : tensor<?x?xf32>) outs(%d : tensor<?x?xf32>) permutation = [1, 0]
  return %1 : tensor<?x?xf32>
}

// CHECK-LABEL: @out_of_branch
// CHECK-NEXT: %[[R:.*]] = scf.if %arg2 -> (tensor<4xf32>)
// CHECK: scf.yield %arg1
// CHECK: return %[[R]]
func.func @out_of_branch(%a: tensor<?xf32>, %b: tensor<4xf32>, %take: i1) -> tensor<4xf32> {
  %0 = scf.if %take -> tensor<?xf32> {
    scf.yield %a : tensor<?xf32>
  } else {
    %1 = tensor.cast %b : tensor<4xf32> to tensor<?xf32>
    scf.yield %1 : tensor<?xf32>
  }
  %2 = tensor.cast %0 : tensor<?xf32> to tensor<4xf32>
  return %2 : tensor<4xf32>
}
