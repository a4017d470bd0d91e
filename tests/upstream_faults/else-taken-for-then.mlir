// The dependence analysis gives an `else` block the condition of its `then` block, so it misses what happens there.
// passes: --affine-scalrep
// right: 2
// upstream: 1
memref.global "private" @a : memref<2xi32> = dense<0>
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<2xi32>
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  affine.for %i = 0 to 1 {
    affine.store %one, %a[0] : memref<2xi32>
    affine.if affine_set<(d0) : (d0 - 1 >= 0)>(%i) {
    } else {
      affine.store %two, %a[0] : memref<2xi32>
    }
    %x = affine.load %a[0] : memref<2xi32>
    affine.store %x, %a[1] : memref<2xi32>
  }
  %r = affine.load %a[1] : memref<2xi32>
  return %r : i32
}
