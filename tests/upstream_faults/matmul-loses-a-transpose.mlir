// A product with a transposed operand becomes a plain `linalg.matmul`.
// passes: --linalg-specialize-generic-ops
// right: 3
// upstream: 31
func.func @product(%a: tensor<2x2xi32>, %b: tensor<2x2xi32>, %c: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %r = linalg.generic {
    indexing_maps = [affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>, affine_map<(i, j, k) -> (i, j)>],
    iterator_types = ["parallel", "parallel", "reduction"]
  } ins(%a, %b : tensor<2x2xi32>, tensor<2x2xi32>) outs(%c : tensor<2x2xi32>) {
  ^bb0(%x: i32, %y: i32, %sum: i32):
    %term = arith.muli %x, %y : i32
    %next = arith.addi %sum, %term : i32
    linalg.yield %next : i32
  } -> tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %a = arith.constant dense<1> : tensor<2x2xi32>
  %b = arith.constant dense<[[1, 2], [30, 40]]> : tensor<2x2xi32>
  %c = arith.constant dense<0> : tensor<2x2xi32>
  %all = call @product(%a, %b, %c) : (tensor<2x2xi32>, tensor<2x2xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  %r = tensor.extract %all[%c0, %c0] : tensor<2x2xi32>
  return %r : i32
}
