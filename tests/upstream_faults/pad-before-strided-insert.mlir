// A pad is folded into an insert as if the insert had no stride.
// passes: --canonicalize
// right: 9
// upstream: 0
func.func @spread(%v: tensor<1xi32>) -> tensor<6xi32> {
  %zero = arith.constant 0 : i32
  %padded = tensor.pad %v low[1] high[0] {
  ^bb0(%i: index):
    tensor.yield %zero : i32
  } : tensor<1xi32> to tensor<2xi32>
  %empty = tensor.empty() : tensor<6xi32>
  %zeros = linalg.fill ins(%zero : i32) outs(%empty : tensor<6xi32>) -> tensor<6xi32>
  %r = tensor.insert_slice %padded into %zeros[0] [2] [4] : tensor<2xi32> into tensor<6xi32>
  return %r : tensor<6xi32>
}
func.func @main() -> i32 {
  %c4 = arith.constant 4 : index
  %v = arith.constant dense<9> : tensor<1xi32>
  %all = call @spread(%v) : (tensor<1xi32>) -> tensor<6xi32>
  %r = tensor.extract %all[%c4] : tensor<6xi32>
  return %r : i32
}
