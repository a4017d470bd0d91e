// Fusion takes two arguments for different memory, though nothing says so.
// passes: --affine-loop-fusion
// right: 1
// upstream: 4
memref.global "private" @a : memref<4xi32> = dense<[1, 2, 3, 4]>
func.func @mirror(%from: memref<4xi32>, %to: memref<4xi32>) {
  %saved = memref.alloc() : memref<4xi32>
  affine.for %i = 0 to 4 {
    %x = affine.load %from[3 - %i] : memref<4xi32>
    affine.store %x, %saved[%i] : memref<4xi32>
  }
  affine.for %i = 0 to 4 {
    %x = affine.load %saved[%i] : memref<4xi32>
    affine.store %x, %to[%i] : memref<4xi32>
  }
  return
}
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<4xi32>
  call @mirror(%a, %a) : (memref<4xi32>, memref<4xi32>) -> ()
  %r = affine.load %a[3] : memref<4xi32>
  return %r : i32
}
