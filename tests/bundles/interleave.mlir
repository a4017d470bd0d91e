func.func @main(%planes: tensor<2x20xi8>) -> tensor<20x2xi8> {
  %ones = arith.constant dense<1> : tensor<2x20xi8>
  %flipped = arith.xori %planes, %ones : tensor<2x20xi8>
  %empty = tensor.empty() : tensor<20x2xi8>
  %pairs = linalg.transpose ins(%flipped : tensor<2x20xi8>) outs(%empty : tensor<20x2xi8>) permutation = [1, 0]
  return %pairs : tensor<20x2xi8>
}
