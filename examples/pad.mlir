func.func @main(%v: tensor<2xi32>) -> tensor<10xi32> {
  %zero = arith.constant 0 : i32
  %padded = tensor.pad %v low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : tensor<2xi32> to tensor<3xi32>
  %empty = tensor.empty() : tensor<10xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<10xi32>) -> tensor<10xi32>
  %r = tensor.insert_slice %padded into %zeros[1] [3] [3] : tensor<3xi32> into tensor<10xi32>
  return %r : tensor<10xi32>
}
