// RUN: kerf-opt %s --kerf-insert-checks --kerf-canonicalize --check-semantics | FileCheck %s

// The two slices become one, and the bounds of the inner one are still asserted.
// CHECK-LABEL: func @slice_of_slice
// CHECK:       tensor.extract_slice %arg0[%arg1] [2] [1]
// CHECK-NOT:   tensor.extract_slice
// CHECK-COUNT-2: cf.assert {{.*}} "slice out of bounds in dimension 0
func.func @slice_of_slice(%a: tensor<8xf32>, %i: index) -> tensor<2xf32> {
  %s = tensor.extract_slice %a[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %r = tensor.extract_slice %s[%i] [2] [1] : tensor<4xf32> to tensor<2xf32>
  return %r : tensor<2xf32>
}

// What is known to hold needs no assertion, and nothing is asserted twice.
// CHECK-LABEL: func @same_shapes
// CHECK:       cf.assert {{.*}} "shapes differ
// CHECK-NOT:   cf.assert
func.func @same_shapes(%a: tensor<?x4xf32>, %b: tensor<?x4xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %sum = arith.addf %a, %b : tensor<?x4xf32>
  %product = arith.mulf %sum, %b : tensor<?x4xf32>
  %rows = tensor.dim %product, %c0 : tensor<?x4xf32>
  %r = tensor.extract_slice %product[0, 1] [%rows, 2] [1, 2] : tensor<?x4xf32> to tensor<?x2xf32>
  return %r : tensor<?x2xf32>
}

// In a kernel an assertion would cost time for each element, so the read keeps its slice instead.
// CHECK-LABEL: func @read_in_a_body
// CHECK:       %[[SLICE:.*]] = tensor.extract_slice
// CHECK:       tensor.extract %[[SLICE]][%{{.*}}] {kerf.keeps_checks}
func.func @read_in_a_body(%a: tensor<8xf32>, %at: tensor<3xindex>) -> tensor<3xf32> {
  %s = tensor.extract_slice %a[2] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %r = tensor.generate {
  ^bb0(%i: index):
    %position = tensor.extract %at[%i] : tensor<3xindex>
    %x = tensor.extract %s[%position] : tensor<4xf32>
    tensor.yield %x : f32
  } : tensor<3xf32>
  return %r : tensor<3xf32>
}
