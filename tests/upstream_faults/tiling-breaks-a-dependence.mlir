// Loops are tiled although a later row reads what the end of the first one writes.
// passes: --pass-pipeline=builtin.module(func.func(affine-loop-tile{tile-size=2}))
// right: 1
// upstream: 0
memref.global "private" @g : memref<3x2xi32> = dense<0>
func.func @main() -> i32 {
  %g = memref.get_global @g : memref<3x2xi32>
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 2 {
    affine.for %j = 0 to 3 {
      affine.store %one, %g[%j, 0] : memref<3x2xi32>
      %last = affine.load %g[2, 0] : memref<3x2xi32>
      affine.store %last, %g[%j, 1] : memref<3x2xi32>
    }
  }
  %r = affine.load %g[0, 1] : memref<3x2xi32>
  return %r : i32
}
