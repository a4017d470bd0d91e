// verdict: proved
func.func @before(%v: tensor<?xf32>, %a: index, %b: index, %n: index, %m: index, %s: index) -> tensor<?xf32> {
  %0 = tensor.extract_slice %v[%a] [%n] [%s] : tensor<?xf32> to tensor<?xf32>
  %1 = tensor.extract_slice %0[%b] [%m] [1] : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}
func.func @after(%v: tensor<?xf32>, %a: index, %b: index, %n: index, %m: index, %s: index) -> tensor<?xf32> {
  %skipped = arith.muli %b, %s : index
  %at = arith.addi %a, %skipped : index
  %1 = tensor.extract_slice %v[%at] [%m] [%s] : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}
// -----
// The windows overlap for few offsets.
// verdict: refuted
func.func @before(%v: tensor<?xi8>, %w: tensor<2xi8>, %at: index) -> tensor<2xi8> {
  %0 = tensor.insert_slice %w into %v[%at] [2] [1] : tensor<2xi8> into tensor<?xi8>
  %1 = tensor.extract_slice %0[50021] [2] [1] : tensor<?xi8> to tensor<2xi8>
  return %1 : tensor<2xi8>
}
func.func @after(%v: tensor<?xi8>, %w: tensor<2xi8>, %at: index) -> tensor<2xi8> {
  %1 = tensor.extract_slice %v[50021] [2] [1] : tensor<?xi8> to tensor<2xi8>
  return %1 : tensor<2xi8>
}
// -----
// A new error is no refinement, even if the value is unused.
// verdict: refuted
func.func @before(%v: tensor<?xi8>) -> tensor<?xi8> {
  return %v : tensor<?xi8>
}
func.func @after(%v: tensor<?xi8>) -> tensor<?xi8> {
  %0 = tensor.extract_slice %v[0] [1] [1] : tensor<?xi8> to tensor<1xi8>
  return %v : tensor<?xi8>
}
// -----
// The sum of -0 and 0 is 0.
// verdict: refuted
func.func @before(%x: f32) -> f32 {
  %zero = arith.constant 0.0 : f32
  %0 = arith.addf %x, %zero : f32
  return %0 : f32
}
func.func @after(%x: f32) -> f32 {
  return %x : f32
}
// -----
// It takes exact floats.
// verdict: proved
func.func @before(%x: f16) -> f16 {
  %two = arith.constant 2.0 : f16
  %0 = arith.mulf %x, %two : f16
  return %0 : f16
}
func.func @after(%x: f16) -> f16 {
  %0 = arith.addf %x, %x : f16
  return %0 : f16
}
// -----
// verdict: proved
func.func @before(%m: memref<?xi8>, %i: index, %x: i8) -> i8 {
  memref.store %x, %m[%i] : memref<?xi8>
  %0 = memref.load %m[%i] : memref<?xi8>
  return %0 : i8
}
func.func @after(%m: memref<?xi8>, %i: index, %x: i8) -> i8 {
  memref.store %x, %m[%i] : memref<?xi8>
  return %x : i8
}
// -----
// The arguments may be one buffer.
// verdict: result 0 may differ
func.func @before(%m: memref<i8>, %n: memref<i8>, %x: i8, %y: i8) -> i8 {
  memref.store %x, %m[] : memref<i8>
  memref.store %y, %n[] : memref<i8>
  %0 = memref.load %m[] : memref<i8>
  return %0 : i8
}
func.func @after(%m: memref<i8>, %n: memref<i8>, %x: i8, %y: i8) -> i8 {
  memref.store %x, %m[] : memref<i8>
  memref.store %y, %n[] : memref<i8>
  return %x : i8
}
// -----
// A loop that keeps its shape is proved for any number of trips.
// verdict: proved
func.func @before(%n: index, %x: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %0 = scf.for %i = %zero to %n step %one iter_args(%sum = %x) -> index {
    %1 = arith.addi %sum, %sum : index
    scf.yield %1 : index
  }
  return %0 : index
}
func.func @after(%n: index, %x: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %0 = scf.for %i = %zero to %n step %one iter_args(%sum = %x) -> index {
    %1 = arith.shli %sum, %one : index
    scf.yield %1 : index
  }
  return %0 : index
}
// -----
// They differ from 100 trips on.
// verdict: it holds where no loop or reduction of unknown length has more than 4 trips
func.func @before(%n: index) -> index {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %0 = scf.for %i = %zero to %n step %one iter_args(%sum = %zero) -> index {
    %1 = arith.addi %sum, %one : index
    scf.yield %1 : index
  }
  return %0 : index
}
func.func @after(%n: index) -> index {
  %zero = arith.constant 0 : index
  %most = arith.constant 99 : index
  %0 = arith.maxsi %n, %zero : index
  %1 = arith.minsi %0, %most : index
  return %1 : index
}
