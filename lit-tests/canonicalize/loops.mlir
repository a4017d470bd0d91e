// RUN: kerf-opt %s --kerf-canonicalize --check-semantics --require-checked | FileCheck %s

// CHECK-LABEL: @nested
// CHECK: %[[C4:.*]] = arith.constant 4 : index
// CHECK-COUNT-2: scf.for {{.*}} -> (tensor<4x8xf32>)
// CHECK: return %{{.*}}, %[[C4]]
func.func @nested(%a: tensor<4x8xf32>, %x: f32, %n: index) -> (tensor<?x?xf32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %any = tensor.cast %a : tensor<4x8xf32> to tensor<?x?xf32>
  %r = scf.for %i = %c0 to %c4 step %c1 iter_args(%s = %any) -> tensor<?x?xf32> {
    %row = scf.for %j = %c0 to %n step %c1 iter_args(%t = %s) -> tensor<?x?xf32> {
      %next = tensor.insert %x into %t[%i, %j] : tensor<?x?xf32>
      scf.yield %next : tensor<?x?xf32>
    }
    scf.yield %row : tensor<?x?xf32>
  }
  %rows = tensor.dim %r, %c0 : tensor<?x?xf32>
  return %r, %rows : tensor<?x?xf32>, index
}

// The rows shrink on every trip and the columns never do.
// CHECK-LABEL: @one_extent_holds
// CHECK: iter_args(%[[T:.*]] = %{{.*}}) -> (tensor<?x8xf32>)
// CHECK-NEXT: tensor.dim %[[T]]
func.func @one_extent_holds(%a: tensor<4x8xf32>, %n: index) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %any = tensor.cast %a : tensor<4x8xf32> to tensor<?x?xf32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %any) -> tensor<?x?xf32> {
    %rows = tensor.dim %t, %c0 : tensor<?x?xf32>
    %columns = tensor.dim %t, %c1 : tensor<?x?xf32>
    %fewer = arith.subi %rows, %c1 : index
    %rest = tensor.extract_slice %t[1, 0] [%fewer, %columns] [1, 1] : tensor<?x?xf32> to tensor<?x?xf32>
    scf.yield %rest : tensor<?x?xf32>
  }
  return %r : tensor<?x?xf32>
}

// CHECK-LABEL: @swapped
// CHECK: scf.for {{.*}} -> (tensor<?xf32>, tensor<?xf32>)
func.func @swapped(%a: tensor<2xf32>, %b: tensor<3xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = tensor.cast %a : tensor<2xf32> to tensor<?xf32>
  %1 = tensor.cast %b : tensor<3xf32> to tensor<?xf32>
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %0, %t = %1) -> (tensor<?xf32>, tensor<?xf32>) {
    scf.yield %t, %s : tensor<?xf32>, tensor<?xf32>
  }
  return %r#0 : tensor<?xf32>
}

// CHECK-LABEL: @parallel
// CHECK: scf.forall {{.*}} shared_outs(%[[OUT:.*]] = %{{.*}}) -> (tensor<4x2xf32>)
// CHECK: tensor.parallel_insert_slice %arg1 into %[[OUT]][%{{.*}}, 0] [1, 2] [1, 1] : tensor<2xf32>
func.func @parallel(%d: tensor<?x?xf32>, %row: tensor<2xf32>) -> tensor<4x2xf32> {
  %c1 = arith.constant 1 : index
  %r:2 = scf.forall (%i) in (4) shared_outs(%idle = %d, %out = %d) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
    %0 = tensor.expand_shape %row [[0, 1]] output_shape [1, 2] : tensor<2xf32> into tensor<1x2xf32>
    %1 = tensor.cast %0 : tensor<1x2xf32> to tensor<?x2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %1 into %out[%i, 0] [%c1, 2] [1, 1] : tensor<?x2xf32> into tensor<?x?xf32>
    }
  }
  %known = tensor.cast %r#1 : tensor<?x?xf32> to tensor<4x2xf32>
  return %known : tensor<4x2xf32>
}
