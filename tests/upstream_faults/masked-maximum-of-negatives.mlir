// Masked lanes of a `maximumf` reduction become the negative number next to zero, not minus infinity.
// passes: --convert-vector-to-llvm
// right: -5
// upstream: 0
// documented by: vector.mask
func.func @f(%v: vector<2xf32>, %mask: vector<2xi1>) -> f32 {
  %r = vector.mask %mask { vector.reduction <maximumf>, %v : vector<2xf32> into f32 } : vector<2xi1> -> f32
  return %r : f32
}
func.func @main() -> i32 {
  %v = arith.constant dense<[-5.0, -6.0]> : vector<2xf32>
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %greatest = call @f(%v, %mask) : (vector<2xf32>, vector<2xi1>) -> f32
  %r = arith.fptosi %greatest : f32 to i32
  return %r : i32
}
