// The last vector of a loop also writes elements beyond the loop's bound.
// passes: --affine-super-vectorize=virtual-vector-size=4
// right: 1
// upstream: 7
memref.global "private" @a : memref<8xi32> = dense<1>
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<8xi32>
  %seven = arith.constant 7 : i32
  affine.for %i = 0 to 3 {
    affine.store %seven, %a[%i] : memref<8xi32>
  }
  %r = affine.load %a[3] : memref<8xi32>
  return %r : i32
}
