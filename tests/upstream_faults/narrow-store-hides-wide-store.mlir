// A vector store is dropped because a narrower one follows at the same index.
// passes: --affine-scalrep
// right: 5
// upstream: 0
memref.global "private" @a : memref<3xi32> = dense<0>
func.func @write(%a: memref<3xi32>) {
  %wide = arith.constant dense<5> : vector<3xi32>
  %narrow = arith.constant dense<6> : vector<1xi32>
  affine.vector_store %wide, %a[0] : memref<3xi32>, vector<3xi32>
  affine.vector_store %narrow, %a[0] : memref<3xi32>, vector<1xi32>
  return
}
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<3xi32>
  call @write(%a) : (memref<3xi32>) -> ()
  %r = affine.load %a[2] : memref<3xi32>
  return %r : i32
}
