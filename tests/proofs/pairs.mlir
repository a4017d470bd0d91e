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
// -----
// The prover can't follow the select, so the caller may see either buffer.
// verdict: refuted
func.func @before(%x: i8, %which: i1) -> memref<i8> {
  %a = memref.alloc() : memref<i8>
  %b = memref.alloc() : memref<i8>
  %0 = arith.select %which, %a, %b : memref<i8>
  memref.store %x, %a[] : memref<i8>
  memref.store %x, %b[] : memref<i8>
  return %0 : memref<i8>
}
func.func @after(%x: i8, %which: i1) -> memref<i8> {
  %a = memref.alloc() : memref<i8>
  %b = memref.alloc() : memref<i8>
  %0 = arith.select %which, %a, %b : memref<i8>
  %other = arith.constant 77 : i8
  memref.store %other, %a[] : memref<i8>
  memref.store %other, %b[] : memref<i8>
  return %0 : memref<i8>
}
// -----
// The elements that a transfer leaves keep all their bits.
// verdict: `vector.transfer_write` has changed
func.func @before(%x: i32, %v: vector<2xi16>, %i: index) -> tensor<4xi32> {
  %all = tensor.splat %x : tensor<4xi32>
  %0 = vector.transfer_write %v, %all[%i] : vector<2xi16>, tensor<4xi32>
  return %0 : tensor<4xi32>
}
func.func @after(%x: i32, %v: vector<2xi16>, %i: index) -> tensor<4xi32> {
  %low = arith.trunci %x : i32 to i16
  %cut = arith.extsi %low : i16 to i32
  %all = tensor.splat %cut : tensor<4xi32>
  %0 = vector.transfer_write %v, %all[%i] : vector<2xi16>, tensor<4xi32>
  return %0 : tensor<4xi32>
}
// -----
// The loop never ends.
// verdict: no valid input was found
func.func @before() -> i8 {
  %zero = arith.constant 0 : i8
  %two = arith.constant 2 : i8
  %seven = arith.constant 7 : i8
  %0 = scf.while (%i = %zero) : (i8) -> i8 {
    %goes_on = arith.cmpi ne, %i, %seven : i8
    scf.condition(%goes_on) %i : i8
  } do {
  ^bb0(%i: i8):
    %next = arith.addi %i, %two : i8
    scf.yield %next : i8
  }
  return %0 : i8
}
func.func @after() -> i8 {
  %seven = arith.constant 7 : i8
  return %seven : i8
}
// -----
// Two steps write one element, so they may not run at once.
// verdict: `linalg.generic` may fail afterwards
func.func @before(%a: memref<2x2xi8> {llvm.noalias}, %b: memref<3xi8> {llvm.noalias}) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>], iterator_types = ["reduction", "reduction"]} ins(%a : memref<2x2xi8>) outs(%b : memref<3xi8>) {
  ^bb0(%x: i8, %old: i8):
    linalg.yield %x : i8
  }
  return
}
func.func @after(%a: memref<2x2xi8> {llvm.noalias}, %b: memref<3xi8> {llvm.noalias}) {
  linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i + j)>], iterator_types = ["parallel", "parallel"]} ins(%a : memref<2x2xi8>) outs(%b : memref<3xi8>) {
  ^bb0(%x: i8, %old: i8):
    linalg.yield %x : i8
  }
  return
}
