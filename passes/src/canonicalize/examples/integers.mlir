func.func @conversion_of_conversion(%x: i8) -> i16 {
  %0 = arith.extsi %x : i8 to i32
  %1 = arith.trunci %0 : i32 to i16
  return %1 : i16
}

// -----

// declines: the number may not fit the narrower type
func.func @conversion_of_conversion(%i: index) -> index {
  %0 = arith.index_cast %i : index to i32
  %1 = arith.index_cast %0 : i32 to index
  return %1 : index
}

// -----

func.func @narrower_operands(%a: i8, %b: i8) -> i1 {
  %0 = arith.extsi %a : i8 to i32
  %1 = arith.extsi %b : i8 to i32
  %2 = arith.cmpi slt, %0, %1 : i32
  return %2 : i1
}

// -----

func.func @undone_operand(%a: i32, %b: i32) -> i32 {
  %0 = arith.addi %a, %b : i32
  %1 = arith.subi %0, %b : i32
  return %1 : i32
}

// -----

func.func @merged_constants(%x: i32) -> i32 {
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %0 = arith.muli %x, %three : i32
  %1 = arith.muli %0, %five : i32
  return %1 : i32
}

// -----

func.func @negated_comparison(%a: i32, %b: i32) -> i1 {
  %true = arith.constant true
  %0 = arith.cmpi slt, %a, %b : i32
  %1 = arith.xori %0, %true : i1
  return %1 : i1
}

// -----

func.func @simple_select(%a: i32, %b: i32) -> i32 {
  %0 = arith.cmpi eq, %a, %b : i32
  %1 = arith.select %0, %a, %b : i32
  return %1 : i32
}
