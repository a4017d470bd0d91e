// A fast buffer is copied back whole, with the elements that a strided loop never wrote.
// passes: --pass-pipeline=builtin.module(func.func(affine-data-copy-generate{generate-dma=0 fast-mem-space=0}))
// right: 1
// upstream: 0
memref.global "private" @a : memref<8xi32> = dense<123456>
func.func @main() -> i32 {
  %a = memref.get_global @a : memref<8xi32>
  %seven = arith.constant 7 : i32
  affine.for %i = 0 to 4 {
    affine.store %seven, %a[%i * 2] : memref<8xi32>
  }
  %skipped = arith.constant 3 : index
  %x = memref.load %a[%skipped] : memref<8xi32>
  %was = arith.constant 123456 : i32
  %is_kept = arith.cmpi eq, %x, %was : i32
  %r = arith.extui %is_kept : i1 to i32
  return %r : i32
}
