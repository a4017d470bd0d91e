// The bounds of an `i8` loop are read as the loop says.
// inputs: i8=0 i8=-1 i8=100
// results: i8=0 i8=44
func.func @main(%zero: i8, %end: i8, %step: i8) -> (i8, i8) {
  %0 = scf.for %i = %zero to %end step %step iter_args(%sum = %zero) -> i8 : i8 {
    %next = arith.addi %sum, %i : i8
    scf.yield %next : i8
  }
  %1 = scf.for unsigned %i = %zero to %end step %step iter_args(%sum = %zero) -> i8 : i8 {
    %next = arith.addi %sum, %i : i8
    scf.yield %next : i8
  }
  return %0, %1 : i8, i8
}
// -----
// inputs: i64=0 i64=5
func.func @main(%zero: index, %end: index) {
  // error: step
  scf.for %i = %zero to %end step %zero {}
  return
}
// -----
// Euclid's algorithm, on blocks.
// inputs: i32=84 i32=36
// results: i32=12
func.func @main(%x: i32, %y: i32) -> i32 {
  cf.br ^test(%x, %y : i32, i32)
^test(%a: i32, %b: i32):
  cf.switch %b : i32, [default: ^step, 0: ^done(%a : i32)]
^step:
  %rest = arith.remui %a, %b : i32
  cf.br ^test(%b, %rest : i32, i32)
^done(%0: i32):
  return %0 : i32
}
// -----
// inputs: i64=5
// results: i64=120
func.func @main(%n: index) -> index {
  %one = arith.constant 1 : index
  %0 = scf.index_switch %n -> index
  case 0 {
    scf.yield %one : index
  }
  default {
    %less = arith.subi %n, %one : index
    %rest = func.call @main(%less) : (index) -> index
    %product = arith.muli %n, %rest : index
    scf.yield %product : index
  }
  return %0 : index
}
// -----
// Every iteration reads the output as it was before the loop.
// inputs: 3xi32=1,2,3
// results: 3xi32=3,2,1
func.func @main(%v: tensor<3xi32>) -> tensor<3xi32> {
  %0 = scf.forall (%i) in (3) shared_outs(%out = %v) -> tensor<3xi32> {
    %j = affine.apply affine_map<(d0) -> (2 - d0)>(%i)
    %x = tensor.extract_slice %out[%j] [1] [1] : tensor<3xi32> to tensor<i32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %out[%i] [1] [1] : tensor<i32> into tensor<3xi32>
    }
  }
  return %0 : tensor<3xi32>
}
// -----
// Two iterations race for the middle element.
// inputs: 2xi32=7,8 3xi32=1,2,3
// results: 3xi32=7,0,8
// undefined: 1
func.func @main(%pair: tensor<2xi32>, %v: tensor<3xi32>) -> tensor<3xi32> {
  %0 = scf.forall (%i) in (2) shared_outs(%out = %v) -> tensor<3xi32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %pair into %out[%i] [2] [1] : tensor<2xi32> into tensor<3xi32>
    }
  }
  return %0 : tensor<3xi32>
}
// -----
// inputs: i64=1 i64=8 i64=3
// results: i64=13
func.func @main(%from: index, %to: index, %step: index) -> index {
  %0 = scf.parallel (%i) = (%from) to (%to) step (%step) init (%from) -> index {
    scf.reduce(%i : index) {
    ^bb0(%a: index, %b: index):
      %sum = arith.addi %a, %b : index
      scf.reduce.return %sum : index
    }
  }
  return %0 : index
}
// -----
// inputs: bool=false
func.func @main(%holds: i1) {
  // error: too few rows
  cf.assert %holds, "too few rows"
  return
}
// -----
func.func @main() {
  %empty = tensor.empty() : tensor<i1>
  %flag = tensor.extract %empty[] : tensor<i1>
  // error: the condition is undefined
  scf.if %flag {}
  return
}
// -----
func.func @main() {
  // error: --max-steps
  scf.while : () -> () {
    %yes = arith.constant true
    scf.condition(%yes)
  } do {
    scf.yield
  }
  return
}
// -----
func.func @main() {
  // error: depth
  func.call @main() : () -> ()
  return
}
// -----
// inputs: i64=1
func.func @main(%x: index) -> index {
  // error: unreachable
  ub.unreachable
}
// -----
// inputs: i32=5
func.func @main(%x: i32) -> i32 {
  %true = arith.constant true
  // error: the loop never ends
  %0 = scf.while (%y = %x) : (i32) -> i32 {
    scf.condition(%true) %y : i32
  } do {
  ^bb0(%y: i32):
    %twice = arith.addi %y, %y : i32
    scf.yield %twice : i32
  }
  return %0 : i32
}
