// The extent of a `linalg` result is taken from the part that the loops write, and not from the output.
// passes: --resolve-shaped-type-result-dims
// right: 9
// upstream: 3
func.func @extent(%v: tensor<?xi32>, %out: tensor<?xi32>) -> index {
  %c0 = arith.constant 0 : index
  %written = linalg.generic {
    indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i + 1)>], iterator_types = ["parallel"]
  } ins(%v : tensor<?xi32>) outs(%out : tensor<?xi32>) {
  ^bb0(%x: i32, %old: i32):
    linalg.yield %x : i32
  } -> tensor<?xi32>
  %r = tensor.dim %written, %c0 : tensor<?xi32>
  return %r : index
}
func.func @main() -> i32 {
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  %v = tensor.empty(%c2) : tensor<?xi32>
  %out = tensor.empty(%c9) : tensor<?xi32>
  %n = call @extent(%v, %out) : (tensor<?xi32>, tensor<?xi32>) -> index
  %r = arith.index_cast %n : index to i32
  return %r : i32
}
