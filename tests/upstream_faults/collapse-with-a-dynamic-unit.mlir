// A collapsed dimension gets the stride of an inner one whose extent is 1 at run time.
// passes: --expand-strided-metadata
// right: 5
// upstream: 2
// documented by: memref.collapse_shape
memref.global "private" @g : memref<2x4xi32> = dense<[[1, 2, 3, 4], [5, 6, 7, 8]]>
func.func @second(%m: memref<2x?xi32, strided<[4, 1]>>) -> i32 {
  %c1 = arith.constant 1 : index
  %flat = memref.collapse_shape %m [[0, 1]] : memref<2x?xi32, strided<[4, 1]>> into memref<?xi32, strided<[?]>>
  %r = memref.load %flat[%c1] : memref<?xi32, strided<[?]>>
  return %r : i32
}
func.func @main() -> i32 {
  %c1 = arith.constant 1 : index
  %g = memref.get_global @g : memref<2x4xi32>
  %column = memref.subview %g[0, 0] [2, %c1] [1, 1] : memref<2x4xi32> to memref<2x?xi32, strided<[4, 1]>>
  %r = call @second(%column) : (memref<2x?xi32, strided<[4, 1]>>) -> i32
  return %r : i32
}
