// After a pad of an accumulator is hoisted, the padded tile is sliced at the offset of the whole.
// passes: --transform-interpreter
// right: 1
// upstream: 0
func.func @product(%a: tensor<3x4xi32>, %b: tensor<4x2xi32>, %c: tensor<3x2xi32>) -> tensor<3x2xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<3x4xi32>, tensor<4x2xi32>) outs(%c : tensor<3x2xi32>) -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %a = arith.constant dense<11> : tensor<3x4xi32>
  %b = arith.constant dense<101> : tensor<4x2xi32>
  %c = arith.constant dense<0> : tensor<3x2xi32>
  %all = call @product(%a, %b, %c) : (tensor<3x4xi32>, tensor<4x2xi32>, tensor<3x2xi32>) -> tensor<3x2xi32>
  %x = tensor.extract %all[%c2, %c0] : tensor<3x2xi32>
  %sum = arith.constant 4444 : i32
  %is_right = arith.cmpi eq, %x, %sum : i32
  %r = arith.extui %is_right : i1 to i32
  return %r : i32
}
module @script attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %tiled, %rows, %terms = transform.structured.tile_using_for %op tile_sizes [2, 0, 2]
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %padded, %pads, %copy = transform.structured.pad %tiled {copy_back_op = "none", padding_dimensions = [0, 1, 2], padding_values = [0 : i32, 0 : i32, 0 : i32]}
      : (!transform.any_op) -> (!transform.any_op, !transform.any_op, !transform.any_op)
    %pad = transform.get_producer_of_operand %padded[2] : (!transform.any_op) -> !transform.any_op
    transform.apply_licm to %terms : !transform.any_op
    %hoisted = transform.structured.hoist_pad %pad by 1 loops : (!transform.any_op) -> !transform.any_op
    transform.yield
  }
}
