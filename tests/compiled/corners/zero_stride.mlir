func.func @main(%x: tensor<4xf32>, %s: index, %v: f32, %i: index) -> tensor<4xf32> {
  %t = arith.mulf %x, %x : tensor<4xf32>
  %b = tensor.extract_slice %t[1][4][%s] : tensor<4xf32> to tensor<4xf32>
  %r = tensor.insert %v into %b[%i] : tensor<4xf32>
  return %r : tensor<4xf32>
}
