// Multiplies `count` rows of %x, from row `first` on, with a weight.
func.func @main(%x: tensor<?x3xf32>, %first: index, %count: index) -> tensor<?x2xf32> {
  %weight = arith.constant dense<[[1.0, 0.0], [10.0, 1.0], [100.0, -1.0]]> : tensor<3x2xf32>
  %zero = arith.constant 0.0 : f32
  %rows = tensor.extract_slice %x[%first, 0] [%count, 3] [1, 1] : tensor<?x3xf32> to tensor<?x3xf32>
  %empty = tensor.empty(%count) : tensor<?x2xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x2xf32>) -> tensor<?x2xf32>
  %product = linalg.matmul ins(%rows, %weight : tensor<?x3xf32>, tensor<3x2xf32>)
                           outs(%zeros : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %product : tensor<?x2xf32>
}
