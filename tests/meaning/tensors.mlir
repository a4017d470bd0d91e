// inputs: 3x4xi32=0,1,2,3,4,5,6,7,8,9,10,11 i64=1
// results: 2xi32=7,5 3x4xi32=0,1,5,3,4,5,6,7,8,9,7,11
func.func @main(%m: tensor<3x4xi32>, %row: index) -> (tensor<2xi32>, tensor<3x4xi32>) {
  %0 = tensor.extract_slice %m[%row, 3] [1, 2] [1, -2] : tensor<3x4xi32> to tensor<2xi32>
  %1 = tensor.insert_slice %0 into %m[2, 2] [2, 1] [-2, 1] : tensor<2xi32> into tensor<3x4xi32>
  return %0, %1 : tensor<2xi32>, tensor<3x4xi32>
}
// -----
// An empty window may start anywhere.
// inputs: 3xi32=1,2,3 i64=3 i64=4
// results: 0xi32= 0xi32=
func.func @main(%v: tensor<3xi32>, %end: index, %beyond: index) -> (tensor<0xi32>, tensor<0xi32>) {
  %0 = tensor.extract_slice %v[%end] [0] [1] : tensor<3xi32> to tensor<0xi32>
  %1 = tensor.extract_slice %v[%beyond] [0] [1] : tensor<3xi32> to tensor<0xi32>
  return %0, %1 : tensor<0xi32>, tensor<0xi32>
}
// -----
// inputs: 2x3xf32=0
func.func @main(%m: tensor<*xf32>) -> tensor<?x2xf32> {
  // error: dimension 1 is 3
  %0 = tensor.cast %m : tensor<*xf32> to tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}
// -----
// inputs: 6xi32=0 i64=4
func.func @main(%v: tensor<?xi32>, %n: index) -> tensor<?x2xi32> {
  // error: 8
  %0 = tensor.expand_shape %v [[0, 1]] output_shape [%n, 2] : tensor<?xi32> into tensor<?x2xi32>
  return %0 : tensor<?x2xi32>
}
// -----
// What is computed from an undefined element is undefined.
// inputs: i32=5 i64=1
// results: 3xi32=0,10,0
// undefined: 2
func.func @main(%x: i32, %at: index) -> tensor<3xi32> {
  %empty = tensor.empty() : tensor<3xi32>
  %one = tensor.insert %x into %empty[%at] : tensor<3xi32>
  %0 = arith.addi %one, %one : tensor<3xi32>
  return %0 : tensor<3xi32>
}
// -----
// inputs: 2xi64=7,8 1xi32=7
// results: 7xi64=0,1,7,8,4,7,8
func.func @main(%v: tensor<2xindex>, %shape: tensor<1xi32>) -> tensor<?xindex> {
  %padded = tensor.pad %v low[2] high[1] {
  ^bb0(%i: index):
    tensor.yield %i : index
  } : tensor<2xindex> to tensor<5xindex>
  %all = tensor.concat dim(0) %padded, %v : (tensor<5xindex>, tensor<2xindex>) -> tensor<7xindex>
  %0 = tensor.reshape %all(%shape) : (tensor<7xindex>, tensor<1xi32>) -> tensor<?xindex>
  return %0 : tensor<?xindex>
}
// -----
// inputs: 2x3xi32=1,2,3,4,5,6 2x1xi32=2,0 2x1xi32=1,2
// results: 2x2xi32=3,6,1,4 2x3xi32=1,3,1,4,6,4
func.func @main(%m: tensor<2x3xi32>, %from: tensor<2x1xi32>, %to: tensor<2x1xi32>)
    -> (tensor<2x2xi32>, tensor<2x3xi32>) {
  %0 = tensor.gather %m[%from] gather_dims([1]) : (tensor<2x3xi32>, tensor<2x1xi32>) -> tensor<2x2xi32>
  %1 = tensor.scatter %0 into %m[%to] scatter_dims([1]) unique
    : (tensor<2x2xi32>, tensor<2x3xi32>, tensor<2x1xi32>) -> tensor<2x3xi32>
  return %0, %1 : tensor<2x2xi32>, tensor<2x3xi32>
}
// -----
// inputs: 2x3xi32=1,2,3,4,5,6 i32=-1
// results: 2x2x2xi32=1,2,4,5,3,-1,6,-1 2x3xi32=1,2,3,4,5,6
func.func @main(%m: tensor<2x3xi32>, %pad: i32) -> (tensor<2x2x2xi32>, tensor<2x3xi32>) {
  %tiles = tensor.empty() : tensor<2x2x2xi32>
  %0 = linalg.pack %m padding_value(%pad : i32) outer_dims_perm = [1, 0] inner_dims_pos = [1]
    inner_tiles = [2] into %tiles : tensor<2x3xi32> -> tensor<2x2x2xi32>
  %plain = tensor.empty() : tensor<2x3xi32>
  %1 = linalg.unpack %0 outer_dims_perm = [1, 0] inner_dims_pos = [1] inner_tiles = [2]
    into %plain : tensor<2x2x2xi32> -> tensor<2x3xi32>
  return %0, %1 : tensor<2x2x2xi32>, tensor<2x3xi32>
}
// -----
// inputs: 1x6x1xi8=1,2,3,4,5,100 2x1x1xi8=1,100 1x2x1xi32=1000,2000
// results: 1x2x1xi32=1401,12003
func.func @main(%image: tensor<1x6x1xi8>, %kernel: tensor<2x1x1xi8>, %sum: tensor<1x2x1xi32>)
    -> tensor<1x2x1xi32> {
  %0 = linalg.conv_1d_nwc_wcf {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
    ins(%image, %kernel : tensor<1x6x1xi8>, tensor<2x1x1xi8>)
    outs(%sum : tensor<1x2x1xi32>) -> tensor<1x2x1xi32>
  return %0 : tensor<1x2x1xi32>
}
// -----
// inputs: 2x3xf32=0 2x2xf32=0
!t = tensor<?x?xf32>
func.func @main(%a: !t, %b: !t) -> !t {
  // error: but must be
  %0 = linalg.matmul ins(%a, %b : !t, !t) outs(%b : !t) -> !t
  return %0 : !t
}
// -----
// inputs: 2x2xf32=1000,-inf,1000,5
// results: 2x2xf32=0.5,0,0.5,1
!t = tensor<2x2xf32>
func.func @main(%a: !t) -> !t {
  %0 = linalg.softmax dimension(0) ins(%a : !t) outs(%a : !t) -> !t
  return %0 : !t
}
// -----
// results: 2xf16=1,-2
func.func @main() -> tensor<2xf16> {
  %0 = arith.constant dense_resource<weights> : tensor<2xf16>
  return %0 : tensor<2xf16>
}
{-# dialect_resources: { builtin: { weights: "0x02000000003C00C0" } } #-}
// -----
// inputs: 2xi32=1,2 3xi32=3,4,5
func.func @main(%a: tensor<?xi32>, %b: tensor<?xi32>) -> tensor<?xi32> {
  %which = ub.poison : i1
  // error: the condition is poison
  %0 = arith.select %which, %a, %b : tensor<?xi32>
  return %0 : tensor<?xi32>
}
