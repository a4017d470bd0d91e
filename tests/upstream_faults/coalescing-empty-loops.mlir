// Two negative trip counts are multiplied to a positive one.
// passes: --pass-pipeline=builtin.module(func.func(affine-loop-coalescing))
// right: 0
// upstream: 9
func.func @trips(%from: index, %to: index) -> i32 {
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %r = scf.for %i = %from to %to step %c1 iter_args(%outer = %zero) -> i32 {
    %row = scf.for %j = %from to %to step %c1 iter_args(%n = %outer) -> i32 {
      %next = arith.addi %n, %one : i32
      scf.yield %next : i32
    }
    scf.yield %row : i32
  }
  return %r : i32
}
func.func @main() -> i32 {
  %c2 = arith.constant 2 : index
  %c5 = arith.constant 5 : index
  %r = call @trips(%c5, %c2) : (index, index) -> i32
  return %r : i32
}
