// RUN: kerf-opt %s --kerf-fuse=target=avx2 --check-semantics --mlir-print-local-scope | FileCheck %s

// Importers find a maximum together with its position, which nobody may read.
// CHECK-LABEL: @main
// CHECK-NOT:   i64
// CHECK:       arith.maxsi
// CHECK-NEXT:  linalg.yield
#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>
func.func @main(%x: tensor<4x9xi32>, %start: tensor<4xi32>) -> tensor<4xi32> {
  %nowhere = arith.constant dense<0> : tensor<4xi64>
  %r:2 = linalg.generic {indexing_maps = [#all, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : tensor<4x9xi32>) outs(%start, %nowhere : tensor<4xi32>, tensor<4xi64>) {
  ^bb0(%next: i32, %most: i32, %at: i64):
    %j = linalg.index 1 : index
    %here = arith.index_cast %j : index to i64
    %greater = arith.maxsi %next, %most : i32
    %is_new = arith.cmpi sgt, %next, %most : i32
    %position = arith.select %is_new, %here, %at : i64
    linalg.yield %greater, %position : i32, i64
  } -> (tensor<4xi32>, tensor<4xi64>)
  return %r#0 : tensor<4xi32>
}
