// RUN: kerf-opt %s --kerf-canonicalize | FileCheck %s --check-prefix=FOLDED
// RUN: kerf-opt %s --pass-pipeline='builtin.module(func.func(kerf-canonicalize))' | FileCheck %s --check-prefix=FOLDED
// RUN: kerf-opt %s --kerf-canonicalize=max-constant-elements=1 | FileCheck %s --check-prefix=KEPT
// RUN: kerf-opt %s --kerf-canonicalize=disable-patterns=cast_of_cast,slice_of_constant | FileCheck %s --check-prefix=KEPT
// RUN: not kerf-opt %s --kerf-canonicalize=disable-patterns=slice_of_constants 2>&1 | FileCheck %s --check-prefix=TYPO

// FOLDED: arith.constant dense<[2, 4]>
// KEPT: tensor.extract_slice
// TYPO: unknown name `slice_of_constants`{{.*}}`slice_of_constant`
func.func @main() -> tensor<2xi32> {
  %0 = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %1 = tensor.extract_slice %0[1] [2] [2] : tensor<4xi32> to tensor<2xi32>
  return %1 : tensor<2xi32>
}
