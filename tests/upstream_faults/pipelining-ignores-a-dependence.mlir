// Software pipelining reads an element before the iteration that writes it.
// passes: --transform-interpreter
// right: 32
// upstream: 2
memref.global "private" @a : memref<6xi32> = dense<1>
func.func @main() -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c5 = arith.constant 5 : index
  %a = memref.get_global @a : memref<6xi32>
  scf.for %i = %c0 to %c5 step %c1 {
    %x = memref.load %a[%i] : memref<6xi32>
    %twice = arith.addi %x, %x : i32
    %next = arith.addi %i, %c1 : index
    memref.store %twice, %a[%next] : memref<6xi32>
  }
  %r = affine.load %a[5] : memref<6xi32>
  return %r : i32
}
module @script attributes {transform.with_named_sequence, sym_visibility = "private"} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %loop = transform.structured.match ops{["scf.for"]} in %root : (!transform.any_op) -> !transform.op<"scf.for">
    %pipelined = transform.loop.pipeline %loop : (!transform.op<"scf.for">) -> !transform.any_op
    transform.yield
  }
}
