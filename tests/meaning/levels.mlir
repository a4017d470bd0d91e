// A loop takes the greatest of its lower bounds and the least of its upper ones.
// inputs: i64=3
// results: i64=15
func.func @main(%n: index) -> index {
  %zero = arith.constant 0 : index
  %r = affine.for %i = max affine_map<()[n] -> (n, 1)>()[%n] to min affine_map<()[n] -> (n * 3, 20)>()[%n]
      step 2 iter_args(%sum = %zero) -> index {
    %next = arith.addi %sum, %i : index
    affine.yield %next : index
  }
  return %r : index
}
// -----
// A layout map decides which elements share a place.
// results: i32=8
func.func @main() -> i32 {
  %m = memref.alloc() : memref<4xi32, affine_map<(i) -> (i mod 2)>>
  %seven = arith.constant 7 : i32
  %eight = arith.constant 8 : i32
  affine.store %seven, %m[1] : memref<4xi32, affine_map<(i) -> (i mod 2)>>
  affine.store %eight, %m[3] : memref<4xi32, affine_map<(i) -> (i mod 2)>>
  %r = affine.load %m[1] : memref<4xi32, affine_map<(i) -> (i mod 2)>>
  return %r : i32
}
// -----
// An atomic update gives the old value, and `realloc` keeps what fits.
// inputs: 2xi32=5,6
// results: i32=5 3xi32=9,6,0
// undefined: 1
func.func @main(%given: memref<2xi32>) -> (i32, memref<3xi32>) {
  %c0 = arith.constant 0 : index
  %nine = arith.constant 9 : i32
  %own = bufferization.clone %given : memref<2xi32> to memref<2xi32>
  %old = memref.atomic_rmw maxs %nine, %own[%c0] : (i32, memref<2xi32>) -> i32
  %longer = memref.realloc %own : memref<2xi32> to memref<3xi32>
  return %old, %longer : i32, memref<3xi32>
}
// -----
// A transposing read pads what lies past the end.
// inputs: 2x2xi32=1,2,3,4
// results: 3x2xi32=1,3,2,4,-1,-1
func.func @main(%m: memref<2x2xi32>) -> vector<3x2xi32> {
  %c0 = arith.constant 0 : index
  %padding = arith.constant -1 : i32
  %r = vector.transfer_read %m[%c0, %c0], %padding {permutation_map = affine_map<(i, j) -> (j, i)>}
    : memref<2x2xi32>, vector<3x2xi32>
  return %r : vector<3x2xi32>
}
// -----
// A gather's offsets go on into the next row, and a masked lane reads nothing.
// inputs: 2x2xi32=1,2,3,4 3xi32=3,99,1 3xbool=1,0,1 3xi32=7,8,9
// results: 3xi32=4,8,2
func.func @main(%t: tensor<2x2xi32>, %offsets: vector<3xi32>, %mask: vector<3xi1>, %other: vector<3xi32>) -> vector<3xi32> {
  %c0 = arith.constant 0 : index
  %r = vector.gather %t[%c0, %c0] [%offsets], %mask, %other
    : tensor<2x2xi32>, vector<3xi32>, vector<3xi1>, vector<3xi32> into vector<3xi32>
  return %r : vector<3xi32>
}
// -----
// inputs: 2x3xi32=1,2,3,4,5,6 2xi32=10,20
// results: 2x3xi32=10,11,13,20,24,29
func.func @main(%v: vector<2x3xi32>, %start: vector<2xi32>) -> vector<2x3xi32> {
  %r, %last = vector.scan <add>, %v, %start {inclusive = false, reduction_dim = 1} : vector<2x3xi32>, vector<2xi32>
  return %r : vector<2x3xi32>
}
// -----
// (3 + 4i) / 2i, and the modulus of the dividend.
// inputs: 2xf64=3,4 2xf64=0,2
// results: 2xf64=2,-1.5 f64=5
func.func @main(%a: complex<f64>, %b: complex<f64>) -> (complex<f64>, f64) {
  %quotient = complex.div %a, %b : complex<f64>
  %size = complex.abs %a : complex<f64>
  return %quotient, %size : complex<f64>, f64
}
// -----
// The high half of a product of 128 bits.
// inputs: i64=-1
// results: i64=-2
func.func @main(%x: i64) -> i64 {
  %wide = arith.extui %x : i64 to i128
  %square = arith.muli %wide, %wide : i128
  %half = arith.constant 64 : i128
  %high = arith.shrui %square, %half : i128
  %r = arith.trunci %high : i128 to i64
  return %r : i64
}
// -----
// results: 2x2xi32=0,10,0,0
ml_program.global private mutable @state(sparse<[[0, 1]], [5]> : tensor<2x2xi32>) : tensor<2x2xi32>
func.func @main() -> tensor<2x2xi32> {
  %old = ml_program.global_load @state : tensor<2x2xi32>
  %new = arith.addi %old, %old : tensor<2x2xi32>
  ml_program.global_store @state = %new : tensor<2x2xi32>
  %r = ml_program.global_load @state : tensor<2x2xi32>
  return %r : tensor<2x2xi32>
}
// -----
// A struct's second field is aligned, and so ends where the allocation does.
llvm.func @main() -> i64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %pair = llvm.alloca %one x !llvm.struct<(i8, i64)> : (i64) -> !llvm.ptr
  %second = llvm.getelementptr %pair[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i8, i64)>
  llvm.store %one, %second : i64, !llvm.ptr
  %beyond = llvm.getelementptr %second[1] : (!llvm.ptr) -> !llvm.ptr, i8
  // error: byte 16 is out of bounds for an allocation of 16 bytes
  %r = llvm.load %beyond : !llvm.ptr -> i64
  llvm.return %r : i64
}
