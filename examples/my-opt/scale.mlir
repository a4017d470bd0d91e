func.func @scale(%x: i32) -> i32 {
  %eight = arith.constant 8 : i32
  %ten = arith.constant 10 : i32
  %wide = arith.muli %x, %eight : i32
  %wider = arith.muli %wide, %ten : i32
  %share = arith.divsi %x, %eight : i32
  %sum = arith.addi %wider, %share : i32
  return %sum : i32
}
