// A product with a negative number moves into the bounds of a loop, which then never runs.
// passes: --scf-for-loop-range-folding
// right: 6
// upstream: 0
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %minus = arith.constant -2 : index
  %sum = scf.for %i = %c0 to %c3 step %c1 iter_args(%total = %c0) -> index {
    %term = arith.muli %i, %minus : index
    %next = arith.subi %total, %term : index
    scf.yield %next : index
  }
  %r = arith.index_cast %sum : index to i32
  return %r : i32
}
