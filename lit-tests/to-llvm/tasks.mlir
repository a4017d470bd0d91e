// RUN: kerf-opt %s --kerf-pipeline=vector-bytes=32 -o %t
// RUN: FileCheck %s < %t
// RUN: mlir-translate --mlir-to-llvmir %t | llc -mtriple=x86_64 -mcpu=haswell | FileCheck %s --check-prefix=ASM

// The check is listed with its line, and the two equal kernels share their code.
// CHECK:       kerf.failures = {{.*}}slice out of bounds in dimension 0
// CHECK:       llvm.func @kernel0(
// CHECK:         llvm.fmul {{.*}} vector<32xf32>
// CHECK-NOT:   llvm.func @kernel
// CHECK:       llvm.func @kerf.main(
// CHECK-COUNT-2: llvm.mlir.addressof @kernel0

// ASM: vmulps {{.*}}%ymm
func.func @main(%x: tensor<?xf32>, %y: tensor<65536xf32>, %at: index) -> (tensor<65536xf32>, tensor<65536xf32>) {
  %part = tensor.extract_slice %x[%at] [65536] [1] : tensor<?xf32> to tensor<65536xf32>
  %a = arith.mulf %part, %part : tensor<65536xf32>
  %b = arith.mulf %y, %y : tensor<65536xf32>
  return %a, %b : tensor<65536xf32>, tensor<65536xf32>
}
