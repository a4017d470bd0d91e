// The checks in this file are generated; refresh them with --update-checks.
// RUN: kerf-opt %s -split-input-file -verify-diagnostics --stable-names \
// RUN:   -pass-pipeline='builtin.module(inline{default-pipeline=},func.func(kerf-canonicalize),symbol-dce)' \
// RUN:   | FileCheck %s

// Upstream's inliner exposes a chain of casts, and Kerf folds it.
func.func private @forget(%v: tensor<4xf32>) -> tensor<?xf32> {
  %any = tensor.cast %v : tensor<4xf32> to tensor<?xf32>
  return %any : tensor<?xf32>
}

// CHECK-LABEL: func.func @round_trip(%v: tensor<4xf32>) -> tensor<4xf32> {
// CHECK-NEXT:    return %v : tensor<4xf32>
// CHECK-NEXT:  }
func.func @round_trip(%v: tensor<4xf32>) -> tensor<4xf32> {
  %any = call @forget(%v) : (tensor<4xf32>) -> tensor<?xf32>
  %four = tensor.cast %any : tensor<?xf32> to tensor<4xf32>
  return %four : tensor<4xf32>
}

// -----

func.func @wraps_around(%v: tensor<8xf32>) -> tensor<5xf32> {
  // expected-error-re @below {{size 5 with stride {{[0-9]+}} overflows}}
  %s = tensor.extract_slice %v[0] [5] [4611686018427387904] : tensor<8xf32> to tensor<5xf32>
  return %s : tensor<5xf32>
}
