// The slow path of a split transfer copies its buffer to the wrong elements.
// passes: --transform-interpreter
// right: 1
// upstream: 3
memref.global "private" @g : memref<3xi32> = dense<0>
func.func @write(%g: memref<?xi32>, %at: index) {
  %v = arith.constant dense<[1, 2, 3, 4]> : vector<4xi32>
  vector.transfer_write %v, %g[%at] : vector<4xi32>, memref<?xi32>
  return
}
func.func @main() -> i32 {
  %c1 = arith.constant 1 : index
  %g = memref.get_global @g : memref<3xi32>
  %any = memref.cast %g : memref<3xi32> to memref<?xi32>
  call @write(%any, %c1) : (memref<?xi32>, index) -> ()
  %r = affine.load %g[1] : memref<3xi32>
  return %r : i32
}
module @script attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %op = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %op {
      transform.apply_patterns.vector.split_transfer_full_partial split_transfer_strategy = "linalg-copy"
    } : !transform.any_op
    transform.yield
  }
}
