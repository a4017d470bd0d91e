// Each division rounds its own way.
// inputs: 4xi8=7,-7,7,-7 4xi8=2,2,-2,-2
// results: 4xi8=3,-3,-3,3 4xi8=3,-4,-4,3 4xi8=4,-3,-3,4 4xi8=1,-1,1,-1 4xi8=3,124,0,0 4xi8=4,125,1,1
!t = tensor<4xi8>
func.func @main(%a: !t, %b: !t) -> (!t, !t, !t, !t, !t, !t) {
  %0 = arith.divsi %a, %b : !t
  %1 = arith.floordivsi %a, %b : !t
  %2 = arith.ceildivsi %a, %b : !t
  %3 = arith.remsi %a, %b : !t
  %4 = arith.divui %a, %b : !t
  %5 = arith.ceildivui %a, %b : !t
  return %0, %1, %2, %3, %4, %5 : !t, !t, !t, !t, !t, !t
}
// -----
// inputs: i32=-2147483648 i32=-1
// results: i32=0
func.func @main(%a: i32, %b: i32) -> i32 {
  %0 = arith.remsi %a, %b : i32
  return %0 : i32
}
// -----
// inputs: i32=-2147483648 i32=-1
func.func @main(%a: i32, %b: i32) -> i32 {
  // error: overflow
  %0 = arith.divsi %a, %b : i32
  return %0 : i32
}
// -----
// inputs: 2xi64=1,2 2xi64=1,0
func.func @main(%a: tensor<2xi64>, %b: tensor<2xi64>) -> tensor<2xi64> {
  // error: by zero
  %0 = arith.remui %a, %b : tensor<2xi64>
  return %0 : tensor<2xi64>
}
// -----
// An odd width wraps at its own size: 13 + 13 is -6 in five bits.
// inputs: i32=45
// results: i32=-6 i32=26 i32=1
func.func @main(%a: i32) -> (i32, i32, i32) {
  %x = arith.trunci %a : i32 to i5
  %sum = arith.addi %x, %x : i5
  %zeros = math.ctlz %x : i5
  %0 = arith.extsi %sum : i5 to i32
  %1 = arith.extui %sum : i5 to i32
  %2 = arith.extui %zeros : i5 to i32
  return %0, %1, %2 : i32, i32, i32
}
// -----
// inputs: i64=-1 i64=3
// results: i64=2 bool=true i64=2 i64=-1 i64=27
func.func @main(%a: i64, %b: i64) -> (i64, i1, i64, i64, i64) {
  %sum, %carry = arith.addui_extended %a, %b : i64, i1
  %low, %unsigned = arith.mului_extended %a, %b : i64
  %same, %signed = arith.mulsi_extended %a, %b : i64
  %power = math.ipowi %b, %b : i64
  return %sum, %carry, %unsigned, %signed, %power : i64, i1, i64, i64, i64
}
// -----
// Broken promises give poison, which `select` can leave behind.
// inputs: i8=100 f32=300
// results: i8=0 i8=-56 i8=0 i8=0 i8=100
// undefined: 3
func.func @main(%a: i8, %x: f32) -> (i8, i8, i8, i8, i8) {
  %0 = arith.addi %a, %a overflow<nsw> : i8
  %1 = arith.addi %a, %a overflow<nuw> : i8
  %2 = arith.shli %a, %a : i8
  %3 = arith.fptosi %x : f32 to i8
  %yes = arith.constant true
  %4 = arith.select %yes, %a, %0 : i8
  return %0, %1, %2, %3, %4 : i8, i8, i8, i8, i8
}
// -----
// inputs: i64=-7 i64=2
// results: i64=-4 i64=1 bool=false i64=-3 i64=1
func.func @main(%a: index, %b: index) -> (index, index, i1, index, index) {
  %0 = index.floordivs %a, %b
  %1 = affine.apply affine_map<(d0) -> (d0 mod 2)>(%a)
  %2 = index.cmp ult(%a, %b)
  %3 = affine.min affine_map<(d0)[s0] -> (d0 ceildiv 2, s0)>(%a)[%b]
  %4 = index.shru %b, %1
  return %0, %1, %2, %3, %4 : index, index, i1, index, index
}
// -----
// inputs: 3xf32=nan,-0,2.5 3xf32=1,0,-3
// results: 3xf32=nan,0,2.5 3xf32=nan,-0,-3 3xbool=1,0,0 3xbool=0,0,1 3xf32=nan,-0,3 3xf32=nan,-0,2
!t = tensor<3xf32>
func.func @main(%a: !t, %b: !t) -> (!t, !t, tensor<3xi1>, tensor<3xi1>, !t, !t) {
  %0 = arith.maximumf %a, %b : !t
  %1 = arith.minimumf %a, %b : !t
  %2 = arith.cmpf ult, %a, %b : !t
  %3 = arith.cmpf one, %a, %b : !t
  %4 = math.round %a : !t
  %5 = math.roundeven %a : !t
  return %0, %1, %2, %3, %4, %5 : !t, !t, tensor<3xi1>, tensor<3xi1>, !t, !t
}
// -----
// (1 + 2^-12)² - 1 keeps its last term only if it is fused.
// inputs: f32=1.000244140625 f32=-1
// results: f32=0.00048834085464477539 f32=0.00048828125
func.func @main(%a: f32, %b: f32) -> (f32, f32) {
  %0 = math.fma %a, %a, %b : f32
  %square = arith.mulf %a, %a : f32
  %1 = arith.addf %square, %b : f32
  return %0, %1 : f32, f32
}
// -----
// inputs: 4xf32=0.3,-2.5,464,500
// results: 4xf32=0.3125,-2.5,448,nan 4xf32=0.5,-2,6,6
!t = tensor<4xf32>
func.func @main(%a: !t) -> (!t, !t) {
  %eight = arith.truncf %a : !t to tensor<4xf8E4M3FN>
  %four = arith.truncf %a : !t to tensor<4xf4E2M1FN>
  %0 = arith.extf %eight : tensor<4xf8E4M3FN> to !t
  %1 = arith.extf %four : tensor<4xf4E2M1FN> to !t
  return %0, %1 : !t, !t
}
// -----
// Quantizing rounds ties to even, clamps, and takes NaN to the zero point.
// inputs: 5xf32=0.25,0.75,100,-100,nan
// results: 5xi8=2,2,7,-7,1 5xf32=0.5,0.5,3,-4,0
!q = tensor<5x!quant.uniform<i8<-7:7>:f32, 0.5:1>>
func.func @main(%a: tensor<5xf32>) -> (tensor<5xi8>, tensor<5xf32>) {
  %q = quant.qcast %a : tensor<5xf32> to !q
  %0 = quant.scast %q : !q to tensor<5xi8>
  %1 = quant.dcast %q : !q to tensor<5xf32>
  return %0, %1 : tensor<5xi8>, tensor<5xf32>
}
// -----
// The zero point of an unsigned block may have its top bit set.
// inputs: 4xi8=-56,-54,3,4
// results: 4xf32=0,1,0,2
!q = tensor<4x!quant.uniform<u8:f32:{0:2}, {0.5:200, 2.0:3}>>
func.func @main(%codes: tensor<4xi8>) -> tensor<4xf32> {
  %q = quant.scast %codes : tensor<4xi8> to !q
  %0 = quant.dcast %q : !q to tensor<4xf32>
  return %0 : tensor<4xf32>
}
// -----
// inputs: 2x2xu8=200,200,10,10
// results: 2x2xf32=100,380,5,0
!q = tensor<2x2x!quant.uniform<u8:f32:1, {0.5, 2.0:10}>>
func.func @main(%a: tensor<2x2xui8>) -> tensor<2x2xf32> {
  %codes = builtin.unrealized_conversion_cast %a : tensor<2x2xui8> to tensor<2x2xi8>
  %q = quant.scast %codes : tensor<2x2xi8> to !q
  %0 = quant.dcast %q : !q to tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
// -----
// `disjoint` promises that no index spills into the one before it.
// inputs: i64=1 i64=5
func.func @main(%row: index, %column: index) -> index {
  // error: index 5 is out of bounds for dimension 1 of extent 4
  %0 = affine.linearize_index disjoint [%row, %column] by (3, 4) : index
  return %0 : index
}
// -----
// The dividend might be the least number, which overflows.
// inputs: i32=-1
func.func @main(%b: i32) -> i32 {
  %a = ub.poison : i32
  // error: overflow
  %0 = arith.divsi %a, %b : i32
  return %0 : i32
}
