// The mask of a transposing transfer is taken in the order of the vector, where it has that of the memory.
// passes: --convert-vector-to-scf
// right: 9
// upstream: 3
// documented by: vector.transfer_read
memref.global "private" @g : memref<2x1x2xi32> = dense<[[[1, 2]], [[3, 4]]]>
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %g = memref.get_global @g : memref<2x1x2xi32>
  %padding = arith.constant 9 : i32
  %mask = arith.constant dense<[[true, true], [false, true]]> : vector<2x2xi1>
  %v = vector.transfer_read %g[%c0, %c0, %c0], %padding, %mask
    {in_bounds = [true, true], permutation_map = affine_map<(i, j, k) -> (k, i)>} : memref<2x1x2xi32>, vector<2x2xi32>
  %r = vector.extract %v[0, 1] : i32 from vector<2x2xi32>
  return %r : i32
}
