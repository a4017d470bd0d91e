func.func @idle_if_results(%a: tensor<4xf32>, %b: tensor<4xf32>, %take: i1) -> (tensor<4xf32>, tensor<4xf32>) {
  %0:2 = scf.if %take -> (tensor<4xf32>, tensor<4xf32>) {
    scf.yield %a, %a : tensor<4xf32>, tensor<4xf32>
  } else {
    scf.yield %a, %b : tensor<4xf32>, tensor<4xf32>
  }
  return %0#0, %0#1 : tensor<4xf32>, tensor<4xf32>
}

// -----

func.func @idle_loop_results(%a: tensor<4xf32>, %b: tensor<4xf32>, %n: index) -> (tensor<4xf32>, tensor<4xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a, %t = %b) -> (tensor<4xf32>, tensor<4xf32>) {
    %1 = arith.addf %s, %t : tensor<4xf32>
    scf.yield %s, %1 : tensor<4xf32>, tensor<4xf32>
  }
  return %0#0, %0#1 : tensor<4xf32>, tensor<4xf32>
}

// -----

func.func @repeated_carried(%x: i32, %n: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %x) -> (i32, i32) {
    %1 = arith.addi %a, %b : i32
    scf.yield %1, %1 : i32, i32
  }
  return %0#0, %0#1 : i32, i32
}

// -----

func.func @unread_carried(%x: i32, %y: i32, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0:2 = scf.for %i = %c0 to %n step %c1 iter_args(%a = %x, %b = %y) -> (i32, i32) {
    %1 = arith.addi %a, %x : i32
    %2 = arith.muli %a, %b : i32
    scf.yield %1, %2 : i32, i32
  }
  return %0#0 : i32
}

// -----

func.func @idle_while_values(%x: i8, %limit: i8) -> i8 {
  %one = arith.constant 1 : i8
  %0:2 = scf.while (%a = %x, %b = %limit) : (i8, i8) -> (i8, i8) {
    %1 = arith.cmpi slt, %a, %b : i8
    scf.condition(%1) %a, %b : i8, i8
  } do {
  ^bb0(%c: i8, %d: i8):
    %2 = arith.addi %c, %one : i8
    scf.yield %2, %d : i8, i8
  }
  return %0#0 : i8
}

// -----

func.func @known_while_test(%x: i8, %limit: i8) -> i8 {
  %0 = scf.while (%a = %x) : (i8) -> i8 {
    %1 = arith.cmpi slt, %a, %limit : i8
    scf.condition(%1) %a : i8
  } do {
  ^bb0(%b: i8):
    %2 = arith.cmpi slt, %b, %limit : i8
    %3 = arith.extui %2 : i1 to i8
    %4 = arith.addi %b, %3 : i8
    scf.yield %4 : i8
  }
  return %0 : i8
}
