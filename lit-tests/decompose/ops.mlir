// RUN: kerf-opt %s --kerf-decompose --check-semantics | FileCheck %s

// CHECK-LABEL: @pad
// CHECK:       tensor.empty() : tensor<7xf32>
// CHECK:       insert_slice {{.*}}[0] [1] [1]
// CHECK:       insert_slice {{.*}}[5] [2] [1]
// CHECK:       insert_slice %arg0 {{.*}}[1] [4] [1]
func.func @pad(%x: tensor<4xf32>, %edge: f32) -> tensor<7xf32> {
  %r = tensor.pad %x low[1] high[2] {
  ^bb0(%i: index):
    tensor.yield %edge : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %r : tensor<7xf32>
}

// CHECK-LABEL: @pack
// CHECK:       tensor.expand_shape {{.*}} into tensor<3x2x4xi32>
// CHECK:       linalg.generic {{.*}} outs(%arg1 : tensor<4x3x2xi32>)
func.func @pack(%x: tensor<5x4xi32>, %into: tensor<4x3x2xi32>, %edge: i32) -> tensor<4x3x2xi32> {
  %r = linalg.pack %x padding_value(%edge : i32) outer_dims_perm = [1, 0] inner_dims_pos = [0] inner_tiles = [2]
      into %into : tensor<5x4xi32> -> tensor<4x3x2xi32>
  return %r : tensor<4x3x2xi32>
}

// CHECK-LABEL: @switch
// CHECK-COUNT-2: scf.if
// CHECK-NOT:   scf.index_switch
func.func @switch(%which: index, %a: tensor<2xi8>, %b: tensor<2xi8>, %c: tensor<2xi8>) -> tensor<2xi8> {
  %r = scf.index_switch %which -> tensor<2xi8>
  case 1 { scf.yield %a : tensor<2xi8> }
  case 3 { scf.yield %b : tensor<2xi8> }
  default { scf.yield %c : tensor<2xi8> }
  return %r : tensor<2xi8>
}
