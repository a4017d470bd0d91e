// Peeling gives an iteration to a loop whose end lies before its start.
// passes: --scf-for-loop-peeling
// right: 0
// upstream: 1
func.func @trips(%from: index, %to: index) -> i32 {
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r = scf.for %i = %from to %to step %c4 iter_args(%n = %zero) -> i32 {
    %next = arith.addi %n, %one : i32
    scf.yield %next : i32
  }
  return %r : i32
}
func.func @main() -> i32 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %r = call @trips(%c2, %c1) : (index, index) -> i32
  return %r : i32
}
