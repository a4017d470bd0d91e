func.func @main(%n: index, %c: i1) -> index {
  scf.forall (%i, %j) in (%n, %n) {
    cf.assert %c, "no"
  }
  return %n : index
}
