// A product with one operand widened without its sign becomes a signed `linalg.matmul`.
// passes: --linalg-specialize-generic-ops
// right: 131070
// upstream: -2
func.func @product(%a: tensor<2x2xi16>, %b: tensor<2x2xi64>, %c: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (k, j)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%a, %b : tensor<2x2xi16>, tensor<2x2xi64>) outs(%c : tensor<2x2xi32>) {
  ^bb0(%x: i16, %y: i64, %sum: i32):
    %wide = arith.extui %x : i16 to i32
    %narrow = arith.trunci %y : i64 to i32
    %term = arith.muli %wide, %narrow : i32
    %next = arith.addi %sum, %term : i32
    linalg.yield %next : i32
  } -> tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %a = arith.constant dense<-1> : tensor<2x2xi16>
  %b = arith.constant dense<1> : tensor<2x2xi64>
  %c = arith.constant dense<0> : tensor<2x2xi32>
  %all = call @product(%a, %b, %c) : (tensor<2x2xi16>, tensor<2x2xi64>, tensor<2x2xi32>) -> tensor<2x2xi32>
  %r = tensor.extract %all[%c0, %c0] : tensor<2x2xi32>
  return %r : i32
}
