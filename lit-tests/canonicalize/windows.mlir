// RUN: kerf-opt %s --kerf-canonicalize --check-semantics | FileCheck %s

// CHECK-LABEL: @dynamic_halves_joined
// CHECK-NEXT: return %arg0
func.func @dynamic_halves_joined(%a: tensor<?x8xf32>, %n: index) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %d = tensor.dim %a, %c0 : tensor<?x8xf32>
  %r = arith.subi %d, %n : index
  %0 = tensor.extract_slice %a[0, 0] [%n, 8] [1, 1] : tensor<?x8xf32> to tensor<?x8xf32>
  %1 = tensor.extract_slice %a[%n, 0] [%r, 8] [1, 1] : tensor<?x8xf32> to tensor<?x8xf32>
  %2 = tensor.concat dim(0) %0, %1 : (tensor<?x8xf32>, tensor<?x8xf32>) -> tensor<?x8xf32>
  return %2 : tensor<?x8xf32>
}

// CHECK-LABEL: @dynamic_halves_copied
// CHECK-NEXT: return %arg0
func.func @dynamic_halves_copied(%a: tensor<?x8xf32>, %n: index) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %d = tensor.dim %a, %c0 : tensor<?x8xf32>
  %r = arith.subi %d, %n : index
  %e = tensor.empty(%d) : tensor<?x8xf32>
  %0 = tensor.extract_slice %a[0, 0] [%n, 8] [1, 1] : tensor<?x8xf32> to tensor<?x8xf32>
  %1 = tensor.extract_slice %a[%n, 0] [%r, 8] [1, 1] : tensor<?x8xf32> to tensor<?x8xf32>
  %2 = tensor.insert_slice %0 into %e[0, 0] [%n, 8] [1, 1] : tensor<?x8xf32> into tensor<?x8xf32>
  %3 = tensor.insert_slice %1 into %2[%n, 0] [%r, 8] [1, 1] : tensor<?x8xf32> into tensor<?x8xf32>
  return %3 : tensor<?x8xf32>
}

// CHECK-LABEL: @quarters_joined
// CHECK-NEXT: return %arg0
func.func @quarters_joined(%a: tensor<4x4xf32>) -> tensor<4x4xf32> {
  %0 = tensor.extract_slice %a[0, 0] [2, 2] [1, 1] : tensor<4x4xf32> to tensor<2x2xf32>
  %1 = tensor.extract_slice %a[0, 2] [2, 2] [1, 1] : tensor<4x4xf32> to tensor<2x2xf32>
  %2 = tensor.extract_slice %a[2, 0] [2, 2] [1, 1] : tensor<4x4xf32> to tensor<2x2xf32>
  %3 = tensor.extract_slice %a[2, 2] [2, 2] [1, 1] : tensor<4x4xf32> to tensor<2x2xf32>
  %4 = tensor.concat dim(1) %0, %1 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x4xf32>
  %5 = tensor.concat dim(1) %2, %3 : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x4xf32>
  %6 = tensor.concat dim(0) %4, %5 : (tensor<2x4xf32>, tensor<2x4xf32>) -> tensor<4x4xf32>
  return %6 : tensor<4x4xf32>
}

// CHECK-LABEL: @reversed_twice
// CHECK-NEXT: return %arg0
func.func @reversed_twice(%a: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.extract_slice %a[7] [8] [-1] : tensor<8xf32> to tensor<8xf32>
  %1 = tensor.extract_slice %0[7] [8] [-1] : tensor<8xf32> to tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @dynamic_padding_stripped
// CHECK-NEXT: return %arg0
func.func @dynamic_padding_stripped(%a: tensor<?xf32>, %x: f32, %low: index, %high: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %0 = tensor.pad %a low[%low] high[%high] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  %d = tensor.dim %a, %c0 : tensor<?xf32>
  %1 = tensor.extract_slice %0[%low] [%d] [1] : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @next_dynamic_window
// CHECK-NOT: insert_slice
// CHECK: tensor.extract_slice %arg1
func.func @next_dynamic_window(%s: tensor<?xf32>, %d: tensor<?xf32>, %i: index, %n: index, %m: index) -> tensor<?xf32> {
  %0 = tensor.insert_slice %s into %d[%i] [%n] [1] : tensor<?xf32> into tensor<?xf32>
  %j = arith.addi %i, %n : index
  %1 = tensor.extract_slice %0[%j] [%m] [1] : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @between_strides
// CHECK-NEXT: tensor.extract_slice %arg1[1] [%arg2] [2]
func.func @between_strides(%s: tensor<?xf32>, %d: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %0 = tensor.insert_slice %s into %d[0] [%n] [2] : tensor<?xf32> into tensor<?xf32>
  %1 = tensor.extract_slice %0[1] [%n] [2] : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @row_read_with_its_unit_dimension
// CHECK-NEXT: tensor.expand_shape %arg0
// CHECK-NEXT: return
func.func @row_read_with_its_unit_dimension(%a: tensor<8xf32>, %d: tensor<4x8xf32>) -> tensor<1x8xf32> {
  %0 = tensor.insert_slice %a into %d[2, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
  %1 = tensor.extract_slice %0[2, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<1x8xf32>
  return %1 : tensor<1x8xf32>
}

// CHECK-LABEL: @overwritten_by_two
// CHECK-NEXT: tensor.insert_slice %arg1 into %arg2[2] [2] [2]
// CHECK-NEXT: tensor.insert_slice %arg1 into %{{.*}}[3] [2] [2]
func.func @overwritten_by_two(%a: tensor<4xf32>, %b: tensor<2xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.insert_slice %a into %d[2] [4] [1] : tensor<4xf32> into tensor<8xf32>
  %1 = tensor.insert_slice %b into %0[2] [2] [2] : tensor<2xf32> into tensor<8xf32>
  %2 = tensor.insert_slice %b into %1[3] [2] [2] : tensor<2xf32> into tensor<8xf32>
  return %2 : tensor<8xf32>
}

// CHECK-LABEL: @empty_at_the_very_end
// CHECK-NEXT: tensor.empty() : tensor<0x2xf32>
func.func @empty_at_the_very_end(%a: tensor<3x2xf32>) -> tensor<?x2xf32> {
  %c0 = arith.constant 0 : index
  %c3 = arith.constant 3 : index
  %0 = tensor.extract_slice %a[%c3, 0] [%c0, 2] [1, 1] : tensor<3x2xf32> to tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}
