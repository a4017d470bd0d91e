// Fusion copies a loop that updates memory in place, and keeps the original too.
// passes: --affine-loop-fusion
// right: 4
// upstream: 8
memref.global "private" @a : memref<4xi32> = dense<[1, 2, 3, 4]>
memref.global "private" @b : memref<2xi32> = dense<0>
func.func @double(%a: memref<4xi32> {llvm.noalias}, %b: memref<2xi32> {llvm.noalias}) {
  affine.for %i = 0 to 4 {
    %x = affine.load %a[%i] : memref<4xi32>
    %twice = arith.addi %x, %x : i32
    affine.store %twice, %a[%i] : memref<4xi32>
  }
  affine.for %i = 0 to 2 {
    %x = affine.load %a[%i] : memref<4xi32>
    affine.store %x, %b[%i] : memref<2xi32>
  }
  return
}
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<4xi32>
  %b = memref.get_global @b : memref<2xi32>
  call @double(%a, %b) : (memref<4xi32>, memref<2xi32>) -> ()
  %r = affine.load %b[1] : memref<2xi32>
  return %r : i32
}
