func.func @true_assertion(%n: index) -> index {
  %0 = arith.cmpi eq, %n, %n : index
  cf.assert %0, "the sizes differ"
  return %n : index
}
