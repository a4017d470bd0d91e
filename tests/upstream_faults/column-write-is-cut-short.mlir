// A write down a column is lowered with its bounds check on the wrong dimension.
// passes: --convert-vector-to-llvm
// right: 8
// upstream: 0
memref.global "private" @g : memref<3x2xi32> = dense<0>
func.func @write(%g: memref<3x2xi32>, %at: index) {
  %v = arith.constant dense<[7, 8]> : vector<2xi32>
  vector.transfer_write %v, %g[%at, %at] {permutation_map = affine_map<(i, j) -> (i)>} : vector<2xi32>, memref<3x2xi32>
  return
}
func.func @main() -> i32 {
  %c1 = arith.constant 1 : index
  %g = memref.get_global @g : memref<3x2xi32>
  call @write(%g, %c1) : (memref<3x2xi32>, index) -> ()
  %r = affine.load %g[2, 1] : memref<3x2xi32>
  return %r : i32
}
