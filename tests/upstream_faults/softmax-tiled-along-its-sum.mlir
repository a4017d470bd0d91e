// `linalg.softmax` is tiled along the dimension that it normalizes.
// passes: --transform-interpreter
// right: 25
// upstream: 50
// documented by: linalg.softmax
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %v = arith.constant dense<0.0> : tensor<4xf32>
  %empty = tensor.empty() : tensor<4xf32>
  %shares = linalg.softmax dimension(0) ins(%v : tensor<4xf32>) outs(%empty : tensor<4xf32>) -> tensor<4xf32>
  %first = tensor.extract %shares[%c0] : tensor<4xf32>
  %hundred = arith.constant 101.0 : f32
  %scaled = arith.mulf %first, %hundred : f32
  %r = arith.fptosi %scaled : f32 to i32
  return %r : i32
}
module @script attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %loop = transform.structured.tile_using_for %op tile_sizes [2] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %parts = transform.structured.decompose_interface %tiled : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
