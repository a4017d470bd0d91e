// Adds the odd columns of one row to the even columns of another, by way of a cast that forgets
// the shape, slices of slices, and offsets that only look dynamic.
func.func @main(%table: tensor<2x6xf32>) -> tensor<3xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %any = tensor.cast %table : tensor<2x6xf32> to tensor<?x?xf32>

  %row0 = tensor.extract_slice %any[%c0, 0] [1, 6] [1, 1] : tensor<?x?xf32> to tensor<6xf32>
  %row1 = tensor.extract_slice %any[%c1, 0] [1, 6] [1, 1] : tensor<?x?xf32> to tensor<6xf32>
  %odd = tensor.extract_slice %row0[%c1] [3] [2] : tensor<6xf32> to tensor<3xf32>
  %even = tensor.extract_slice %row1[%c0] [3] [2] : tensor<6xf32> to tensor<3xf32>

  %sum = arith.addf %odd, %even : tensor<3xf32>
  return %sum : tensor<3xf32>
}
