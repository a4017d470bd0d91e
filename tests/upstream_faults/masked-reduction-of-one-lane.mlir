// Where its only lane is masked off, a reduction gives that lane and not its accumulator.
// passes: --canonicalize
// right: 10
// upstream: 1
func.func @f(%v: vector<1xi32>, %start: i32, %mask: vector<1xi1>) -> i32 {
  %r = vector.mask %mask { vector.multi_reduction <add>, %v, %start [0] : vector<1xi32> to i32 } : vector<1xi1> -> i32
  return %r : i32
}
func.func @main() -> i32 {
  %v = arith.constant dense<1> : vector<1xi32>
  %start = arith.constant 10 : i32
  %mask = arith.constant dense<false> : vector<1xi1>
  %r = call @f(%v, %start, %mask) : (vector<1xi32>, i32, vector<1xi1>) -> i32
  return %r : i32
}
