// A `vector.multi_reduction` over no dimension loses its accumulator.
// passes: --canonicalize
// right: 11
// upstream: 1
// documented by: vector.multi_reduction
func.func @f(%v: vector<2xi32>, %start: vector<2xi32>) -> vector<2xi32> {
  %r = vector.multi_reduction <add>, %v, %start [] : vector<2xi32> to vector<2xi32>
  return %r : vector<2xi32>
}
func.func @main() -> i32 {
  %v = arith.constant dense<1> : vector<2xi32>
  %start = arith.constant dense<10> : vector<2xi32>
  %all = call @f(%v, %start) : (vector<2xi32>, vector<2xi32>) -> vector<2xi32>
  %r = vector.extract %all[0] : i32 from vector<2xi32>
  return %r : i32
}
