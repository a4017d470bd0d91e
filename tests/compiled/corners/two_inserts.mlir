func.func @main(%x: tensor<4xf32>, %y: tensor<4xf32>) -> (tensor<4xf32>, f32) {
  %c0 = arith.constant 0 : index
  %d = arith.mulf %x, %y : tensor<4xf32>
  %e = tensor.extract %d[%c0] : tensor<4xf32>
  %p = arith.addf %x, %y : tensor<4xf32>
  %b = tensor.insert_slice %y into %d[3][4][-1] : tensor<4xf32> into tensor<4xf32>
  %i = arith.fptosi %e : f32 to i64
  %j = arith.index_cast %i : i64 to index
  %f = tensor.extract %b[%j] : tensor<4xf32>
  %a = tensor.insert_slice %p into %d[3][4][-1] : tensor<4xf32> into tensor<4xf32>
  return %a, %f : tensor<4xf32>, f32
}
