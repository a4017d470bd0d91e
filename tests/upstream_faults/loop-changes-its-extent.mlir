// A cast is folded into an `scf.for` as if no iteration could change the extent of what it carries.
// passes: --canonicalize
// right: 5
// upstream: 8
func.func @shrink(%v: tensor<8xi32>, %trips: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %any = tensor.cast %v : tensor<8xi32> to tensor<?xi32>
  %rest = scf.for %i = %c0 to %trips step %c1 iter_args(%t = %any) -> tensor<?xi32> {
    %n = tensor.dim %t, %c0 : tensor<?xi32>
    %fewer = arith.subi %n, %c1 : index
    %next = tensor.empty(%fewer) : tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  %r = tensor.dim %rest, %c0 : tensor<?xi32>
  return %r : index
}
func.func @main() -> i32 {
  %c3 = arith.constant 3 : index
  %v = arith.constant dense<1> : tensor<8xi32>
  %n = call @shrink(%v, %c3) : (tensor<8xi32>, index) -> index
  %r = arith.index_cast %n : index to i32
  return %r : i32
}
