// A script for `--transform-interpreter` that tiles and vectorizes a matrix product.
func.func @main(%a: tensor<10x12xf32>, %b: tensor<12x16xf32>, %c: tensor<10x16xf32>) -> tensor<10x16xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<10x12xf32>, tensor<12x16xf32>) outs(%c : tensor<10x16xf32>) -> tensor<10x16xf32>
  return %r : tensor<10x16xf32>
}

module @script attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tile, %i, %j, %k = transform.structured.tile_using_for %matmul tile_sizes [2, 8, 4]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op, !transform.any_op)
    transform.structured.vectorize %tile : !transform.any_op
    transform.yield
  }
}
