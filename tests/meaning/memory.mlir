// A view with a negative stride writes through to its source.
// inputs: 2x3xi32=1,2,3,4,5,6 2xi32=8,9
// results: 2x3xi32=1,2,3,9,5,8 i64=5 i64=-2
!row = memref<2xi32, strided<[-2], offset: 5>>
func.func @main(%m: memref<2x3xi32>, %new: memref<2xi32, strided<[?], offset: ?>>)
    -> (memref<2x3xi32>, index, index) {
  %row = memref.subview %m[1, 2] [1, 2] [1, -2] : memref<2x3xi32> to !row
  memref.copy %new, %row : memref<2xi32, strided<[?], offset: ?>> to !row
  %base, %offset, %size, %stride = memref.extract_strided_metadata %row
    : !row -> memref<i32>, index, index, index
  return %m, %offset, %stride : memref<2x3xi32>, index, index
}
// -----
// Views of one arena share its bytes, and the rest stays undefined.
// inputs: i32=258 i64=2
// results: 4xi16=0,258,0,0
// undefined: 2
func.func @main(%x: i32, %shift: index) -> memref<4xi16> {
  %zero = arith.constant 0 : index
  %arena = memref.alloc() : memref<8xi8>
  %0 = memref.view %arena[%zero][] : memref<8xi8> to memref<4xi16>
  %word = memref.view %arena[%shift][] : memref<8xi8> to memref<i32>
  memref.store %x, %word[] : memref<i32>
  return %0 : memref<4xi16>
}
// -----
func.func @main() -> f32 {
  %cell = memref.alloc() : memref<f32>
  memref.dealloc %cell : memref<f32>
  // error: after it was freed
  %0 = memref.load %cell[] : memref<f32>
  return %0 : f32
}
// -----
func.func @main() {
  %cell = memref.alloc() : memref<f32>
  memref.dealloc %cell : memref<f32>
  // error: freed twice
  memref.dealloc %cell : memref<f32>
  return
}
// -----
// inputs: i32=1
memref.global "private" constant @table : memref<i32> = dense<4>
func.func @main(%x: i32) {
  %table = memref.get_global @table : memref<i32>
  // error: read-only
  memref.store %x, %table[] : memref<i32>
  return
}
// -----
// A nominal size does not make memory.
// inputs: 5xf32=1 i64=2
func.func @main(%v: memref<5xf32>, %at: index) -> vector<4xf32> {
  %flat = memref.reinterpret_cast %v to offset: [0], sizes: [1000000], strides: [1]
    : memref<5xf32> to memref<1000000xf32>
  // error: an allocation of 20 bytes
  %0 = vector.load %flat[%at] : memref<1000000xf32>, vector<4xf32>
  return %0 : vector<4xf32>
}
// -----
// inputs: 2x4xi32=0
!gapped = memref<2x2xi32, strided<[?, 1]>>
func.func @main(%m: memref<2x4xi32>) {
  %part = memref.subview %m[0, 0] [2, 2] [1, 1] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1]>>
  %hidden = memref.cast %part : memref<2x2xi32, strided<[4, 1]>> to !gapped
  // error: not contiguous
  %0 = memref.collapse_shape %hidden [[0, 1]] : !gapped into memref<4xi32, strided<[1]>>
  return
}
// -----
// Undefined lanes do no harm once they are shuffled away.
// inputs: 2xi16=3,-4 i16=10
// results: 3xi16=-4,10,3 i16=9 1xi32=-262141
func.func @main(%pair: vector<2xi16>, %x: i16) -> (vector<3xi16>, i16, vector<1xi32>) {
  %zero = arith.constant 0 : index
  %room = memref.alloca() : memref<4xi16>
  vector.store %pair, %room[%zero] : memref<4xi16>, vector<2xi16>
  %wide = vector.load %room[%zero] : memref<4xi16>, vector<4xi16>
  %tens = vector.broadcast %x : i16 to vector<4xi16>
  %0 = vector.shuffle %wide, %tens [1, 6, 0] : vector<4xi16>, vector<4xi16>
  %1 = vector.reduction <add>, %0 : vector<3xi16> into i16
  %2 = vector.bitcast %pair : vector<2xi16> to vector<1xi32>
  return %0, %1, %2 : vector<3xi16>, i16, vector<1xi32>
}
// -----
// Of two dimensions of one element, the type says which is kept.
// results: i64=1
func.func @main() -> index {
  %m = memref.alloca() : memref<4x8xi32>
  %one = memref.subview %m[0, 0] [1, 1] [1, 1] : memref<4x8xi32> to memref<1xi32, strided<[1]>>
  %any = memref.cast %one : memref<1xi32, strided<[1]>> to memref<1xi32, strided<[?]>>
  %base, %offset, %size, %stride = memref.extract_strided_metadata %any : memref<1xi32, strided<[?]>> -> memref<i32>, index, index, index
  return %stride : index
}
