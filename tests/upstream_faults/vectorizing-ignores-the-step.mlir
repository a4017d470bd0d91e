// A loop over every second element becomes one over adjacent elements.
// passes: --affine-super-vectorize=virtual-vector-size=4
// right: 1
// upstream: 7
memref.global "private" @a : memref<8xi32> = dense<1>
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<8xi32>
  %seven = arith.constant 7 : i32
  affine.for %i = 0 to 8 step 2 {
    affine.store %seven, %a[%i] : memref<8xi32>
  }
  %r = affine.load %a[1] : memref<8xi32>
  return %r : i32
}
