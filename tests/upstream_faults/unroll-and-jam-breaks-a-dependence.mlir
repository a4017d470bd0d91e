// Rows are jammed together although each needs a later column of the one before.
// passes: --pass-pipeline=builtin.module(func.func(affine-loop-unroll-jam{unroll-jam-factor=2}))
// right: 3
// upstream: 0
memref.global "private" @g : memref<4x4xi32> = dense<[[1, 2, 3, 4], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]>
func.func @shift(%g: memref<4x4xi32>) {
  affine.for %i = 1 to 3 {
    affine.for %j = 0 to 3 {
      %x = affine.load %g[%i - 1, %j + 1] : memref<4x4xi32>
      affine.store %x, %g[%i, %j] : memref<4x4xi32>
    }
  }
  return
}
func.func @main() -> i32 {
  %g = memref.get_global @g : memref<4x4xi32>
  call @shift(%g) : (memref<4x4xi32>) -> ()
  %r = affine.load %g[2, 0] : memref<4x4xi32>
  return %r : i32
}
