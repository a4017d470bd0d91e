// inputs: i64=3 i64=2 i64=-2
// inputs: i64=1 i64=2 i64=-2
// inputs: i64=2 i64=2 i64=2
// inputs: i64=4 i64=0 i64=1
// inputs: i64=0 i64=-1 i64=1
// inputs: i64=1 i64=3 i64=0
func.func @main(%at: index, %size: index, %step: index) -> (tensor<?xi8>, tensor<4xi8>) {
  %v = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi8>
  %0 = tensor.extract_slice %v[%at] [%size] [%step] : tensor<4xi8> to tensor<?xi8>
  %1 = tensor.insert_slice %0 into %v[1] [%size] [1] : tensor<?xi8> into tensor<4xi8>
  return %0, %1 : tensor<?xi8>, tensor<4xi8>
}
// -----
// inputs: 4xi8=1,2,3,4 i64=2 i64=3
// inputs: 4xi8=1,2,3,4 i64=2 i64=4
// inputs: 4xi8=1,2,3,4 i64=3 i64=0
// inputs: 6xi8=1,2,3,4,5,6 i64=3 i64=0
func.func @main(%v: tensor<?xi8>, %rows: index, %at: index) -> (tensor<2x2xi8>, i8) {
  %0 = tensor.expand_shape %v [[0, 1]] output_shape [%rows, 2] : tensor<?xi8> into tensor<?x2xi8>
  %1 = tensor.cast %0 : tensor<?x2xi8> to tensor<2x2xi8>
  %2 = tensor.extract %v[%at] : tensor<?xi8>
  return %1, %2 : tensor<2x2xi8>, i8
}
// -----
// inputs: 2xi8=1,2 3xi8=3,4,5
// inputs: 2xi8=1,2 2xi8=3,4
// inputs: 2xi8=1,2 2xi8=3,0
func.func @main(%a: tensor<?xi8>, %b: tensor<?xi8>) -> tensor<?xi8> {
  %0 = linalg.div ins(%a, %b : tensor<?xi8>, tensor<?xi8>) outs(%a : tensor<?xi8>) -> tensor<?xi8>
  return %0 : tensor<?xi8>
}
// -----
// inputs: i64=2 i64=0
// inputs: i64=2 i64=1
// inputs: i64=-1 i64=0
func.func @main(%size: index, %at: index) -> i8 {
  %zero = arith.constant 0 : index
  %x = arith.constant 5 : i8
  %0 = tensor.empty(%size) : tensor<?xi8>
  %1 = tensor.insert %x into %0[%zero] : tensor<?xi8>
  %2 = tensor.extract %1[%at] : tensor<?xi8>
  return %2 : i8
}
// -----
// inputs: i64=5 i64=1
// inputs: i64=0 i64=1
// inputs: i64=7 i64=1
func.func @main(%flat: index, %step: index) -> (index, index, index) {
  %0:2 = affine.delinearize_index %flat into (3) : index, index
  %1 = affine.linearize_index [%0#1, %0#0] by (3, 2) : index
  return %0#0, %0#1, %1 : index, index, index
}
// -----
// inputs: i64=1 i64=3 bool=false
// inputs: i64=1 i64=2 bool=false
// inputs: i64=2 i64=3 bool=false
// inputs: i64=1 i64=4 bool=false
// inputs: i64=1 i64=3 bool=true
func.func @main(%write: index, %read: index, %is_freed: i1) -> (i8, index) {
  %x = arith.constant 5 : i8
  %zero = arith.constant 0 : index
  %all = memref.alloc() : memref<4xi8>
  %odd = memref.subview %all[1] [2] [2] : memref<4xi8> to memref<2xi8, strided<[2], offset: 1>>
  memref.store %x, %odd[%write] : memref<2xi8, strided<[2], offset: 1>>
  scf.if %is_freed {
    memref.dealloc %all : memref<4xi8>
  }
  %any = memref.cast %all : memref<4xi8> to memref<?xi8>
  %0 = memref.load %any[%read] : memref<?xi8>
  %1 = memref.dim %any, %zero : memref<?xi8>
  return %0, %1 : i8, index
}
// -----
// inputs: i64=1 i64=0
// inputs: i64=0 i64=1
// inputs: i64=2 i64=0
memref.global "private" constant @table : memref<4xi8> = dense<[1, 2, 3, 4]>
func.func @main(%row: index, %column: index) -> (i8, i8) {
  %table = memref.get_global @table : memref<4xi8>
  %copy = memref.alloc() : memref<4xi8>
  memref.copy %table, %copy : memref<4xi8> to memref<4xi8>
  %square = memref.expand_shape %copy [[0, 1]] output_shape [2, 2] : memref<4xi8> into memref<2x2xi8>
  %0 = affine.load %square[%row, %column] : memref<2x2xi8>
  affine.store %0, %square[1, 1] : memref<2x2xi8>
  %flat = memref.collapse_shape %square [[0, 1]] : memref<2x2xi8> into memref<4xi8>
  %1 = affine.load %flat[3] : memref<4xi8>
  return %0, %1 : i8, i8
}
