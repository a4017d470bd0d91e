// The expansion of `math.ceil` gives 0 where the result is -0.
// passes: --math-expand-ops
// right: -2147483648
// upstream: 0
func.func @up(%x: f32) -> f32 {
  %r = math.ceil %x : f32
  return %r : f32
}
func.func @main() -> i32 {
  %x = arith.constant -0.25 : f32
  %up = call @up(%x) : (f32) -> f32
  %r = arith.bitcast %up : f32 to i32
  return %r : i32
}
