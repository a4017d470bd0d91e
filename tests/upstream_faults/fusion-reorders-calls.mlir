// Fusion interleaves the calls of two loops, whatever effects they have.
// passes: --affine-loop-fusion
// right: 1122
// upstream: 1212
memref.global "private" @log : memref<1xi32> = dense<0>
func.func private @append(%digit: i32) {
  %log = memref.get_global @log : memref<1xi32>
  %ten = arith.constant 10 : i32
  %old = affine.load %log[0] : memref<1xi32>
  %shifted = arith.muli %old, %ten : i32
  %new = arith.addi %shifted, %digit : i32
  affine.store %new, %log[0] : memref<1xi32>
  return
}
func.func @main() -> i32 {
  %one = arith.constant 1 : i32
  %two = arith.constant 2 : i32
  %digits = memref.alloc() : memref<2xi32>
  affine.for %i = 0 to 2 {
    func.call @append(%one) : (i32) -> ()
    affine.store %two, %digits[%i] : memref<2xi32>
  }
  affine.for %i = 0 to 2 {
    %digit = affine.load %digits[%i] : memref<2xi32>
    func.call @append(%digit) : (i32) -> ()
  }
  %log = memref.get_global @log : memref<1xi32>
  %r = affine.load %log[0] : memref<1xi32>
  return %r : i32
}
