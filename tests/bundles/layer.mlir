func.func @main(%x: tensor<?x96xf32>, %w: tensor<96x96xf32>) -> (tensor<?x96xf32>, tensor<?x96xf32>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %rows = tensor.dim %x, %c0 : tensor<?x96xf32>
  %empty = tensor.empty(%rows) : tensor<?x96xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x96xf32>) -> tensor<?x96xf32>
  %product = linalg.matmul ins(%x, %w : tensor<?x96xf32>, tensor<96x96xf32>)
                           outs(%zeros : tensor<?x96xf32>) -> tensor<?x96xf32>
  %twice = arith.addf %x, %x : tensor<?x96xf32>
  return %product, %twice : tensor<?x96xf32>, tensor<?x96xf32>
}
