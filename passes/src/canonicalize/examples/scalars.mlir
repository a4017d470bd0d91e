func.func @constant_integer() -> index {
  %c4 = arith.constant 4 : index
  %c6 = arith.constant 6 : index
  %c7 = arith.constant 7 : index
  %0 = arith.muli %c6, %c7 : index
  %1 = arith.ceildivui %0, %c4 : index
  return %1 : index
}

// -----

// declines: the result is undefined
func.func @constant_integer() -> index {
  %c0 = arith.constant 0 : index
  %c6 = arith.constant 6 : index
  %0 = arith.divsi %c6, %c0 : index
  return %0 : index
}

// -----

func.func @neutral_operand(%i: i32) -> i32 {
  %one = arith.constant 1 : i32
  %0 = arith.muli %i, %one : i32
  return %0 : i32
}

// -----

func.func @linear_index(%i: index, %n: index) -> index {
  %0 = arith.addi %i, %n : index
  %1 = arith.subi %0, %i : index
  return %1 : index
}

// -----

func.func @constant_steps(%i: index) -> index {
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %0 = arith.addi %i, %c4 : index
  %1 = arith.subi %0, %c1 : index
  return %1 : index
}

// -----

func.func @known_comparison(%a: tensor<?xf32>) -> i1 {
  %c0 = arith.constant 0 : index
  %0 = tensor.dim %a, %c0 : tensor<?xf32>
  %1 = arith.cmpi sge, %0, %c0 : index
  return %1 : i1
}

// -----

func.func @known_extreme(%a: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %0 = tensor.dim %a, %c0 : tensor<?xf32>
  %1 = affine.min affine_map<(n) -> (n + 4, n)>(%0)
  return %1 : index
}

// -----

func.func @known_select(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %false = arith.constant false
  %0 = arith.select %false, %a, %b : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// declines: an assertion that fails will quote the operands
func.func @constant_integer() {
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %0 = arith.cmpi eq, %c3, %c4 : index
  cf.assert %0, "the extent is {0}, not {1}" {kerf.quotes_comparison}
  return
}
