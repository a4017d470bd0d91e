func.func @read_of_empty(%n: index) -> tensor<?x4xf32> {
  %0 = tensor.empty() : tensor<8x8xf32>
  %1 = tensor.extract_slice %0[1, 1] [%n, 4] [1, 1] : tensor<8x8xf32> to tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_empty(%b: tensor<2xf32>) -> tensor<8xf32> {
  %0 = tensor.empty() : tensor<8xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

func.func @read_of_fill(%x: f32, %d: tensor<8x8xf32>) -> tensor<2x4xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%d : tensor<8x8xf32>) -> tensor<8x8xf32>
  %1 = tensor.extract_slice %0[1, 1] [2, 4] [1, 1] : tensor<8x8xf32> to tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @read_of_fill(%x: f32) -> (tensor<8xf32>, tensor<2xf32>) {
  %0 = tensor.splat %x : tensor<8xf32>
  %1 = tensor.extract_slice %0[1] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %0, %1 : tensor<8xf32>, tensor<2xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_fill(%b: tensor<2xf32>) -> tensor<8xf32> {
  %0 = arith.constant dense<1.0> : tensor<8xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

func.func @read_of_generate(%n: index, %i: index) -> f32 {
  %0 = tensor.generate %n {
  ^bb0(%p: index):
    %int = arith.index_cast %p : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<?xf32>
  %1 = tensor.extract %0[%i] : tensor<?xf32>
  return %1 : f32
}

// -----

// declines: the body has side effects or reads memory
func.func @read_of_generate(%x: f32, %m: memref<f32>, %i: index) -> f32 {
  %0 = tensor.generate {
  ^bb0(%p: index):
    memref.store %x, %m[] : memref<f32>
    tensor.yield %x : f32
  } : tensor<4xf32>
  %1 = tensor.extract %0[%i] : tensor<4xf32>
  return %1 : f32
}

// -----

// declines: the body is too long to repeat
func.func @read_of_generate(%x: f32, %y: f32, %take: i1, %i: index) -> (tensor<4xf32>, f32) {
  %0 = tensor.generate {
  ^bb0(%p: index):
    %either = scf.if %take -> f32 {
      %opposite = arith.negf %x : f32
      scf.yield %opposite : f32
    } else {
      scf.yield %y : f32
    }
    tensor.yield %either : f32
  } : tensor<4xf32>
  %1 = tensor.extract %0[%i] : tensor<4xf32>
  return %0, %1 : tensor<4xf32>, f32
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @read_of_generate() -> (tensor<8xf32>, tensor<2xf32>) {
  %0 = tensor.generate {
  ^bb0(%p: index):
    %int = arith.index_cast %p : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<8xf32>
  %1 = tensor.extract_slice %0[1] [2] [1] : tensor<8xf32> to tensor<2xf32>
  return %0, %1 : tensor<8xf32>, tensor<2xf32>
}

// -----

// declines: the slice may run more often than its source
func.func @read_of_generate(%b: tensor<2xf32>, %n: index) -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = tensor.generate {
  ^bb0(%p: index):
    %int = arith.index_cast %p : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<8xf32>
  %1 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %b) -> (tensor<2xf32>) {
    %2 = tensor.extract_slice %0[%i] [2] [1] : tensor<8xf32> to tensor<2xf32>
    %3 = arith.addf %2, %t : tensor<2xf32>
    scf.yield %3 : tensor<2xf32>
  }
  return %1 : tensor<2xf32>
}

// -----

func.func @read_of_elements(%x: f32, %y: f32, %z: f32) -> tensor<2xf32> {
  %0 = tensor.from_elements %x, %y, %z : tensor<3xf32>
  %1 = tensor.extract_slice %0[2] [2] [-2] : tensor<3xf32> to tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// declines: the positions are not constants within the tensor
func.func @read_of_elements(%x: f32, %y: f32) -> f32 {
  %c2 = arith.constant 2 : index
  %0 = tensor.from_elements %x, %y : tensor<2xf32>
  %1 = tensor.extract %0[%c2] : tensor<2xf32>
  return %1 : f32
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @read_of_elements(%x: f32, %y: f32, %z: f32) -> (tensor<3xf32>, tensor<2xf32>) {
  %0 = tensor.from_elements %x, %y, %z : tensor<3xf32>
  %1 = tensor.extract_slice %0[0] [2] [1] : tensor<3xf32> to tensor<2xf32>
  return %0, %1 : tensor<3xf32>, tensor<2xf32>
}

// -----

func.func @element_of_computation(%a: tensor<4xi32>, %i: index) -> index {
  %0 = arith.index_cast %a : tensor<4xi32> to tensor<4xindex>
  %1 = tensor.extract %0[%i] : tensor<4xindex>
  return %1 : index
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @element_of_computation(%a: tensor<f32>) -> (tensor<f32>, f32) {
  %0 = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%a : tensor<f32>) {
  ^bb0(%x: f32):
    %y = arith.mulf %x, %x : f32
    linalg.yield %y : f32
  } -> tensor<f32>
  %1 = tensor.extract %0[] : tensor<f32>
  return %0, %1 : tensor<f32>, f32
}

// -----

// declines: the body has side effects or reads memory
func.func @element_of_computation(%a: tensor<f32>, %m: memref<f32>) -> f32 {
  %0 = linalg.generic {indexing_maps = [affine_map<() -> ()>], iterator_types = []} outs(%a : tensor<f32>) {
  ^bb0(%x: f32):
    memref.store %x, %m[] : memref<f32>
    %y = arith.mulf %x, %x : f32
    linalg.yield %y : f32
  } -> tensor<f32>
  %1 = tensor.extract %0[] : tensor<f32>
  return %1 : f32
}

// -----

func.func @reshape_of_new(%x: f32) -> tensor<8xf32> {
  %0 = tensor.splat %x : tensor<2x4xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @reshape_of_new(%x: f32) -> (tensor<2x4xf32>, tensor<8xf32>) {
  %0 = tensor.splat %x : tensor<2x4xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<2x4xf32> into tensor<8xf32>
  return %0, %1 : tensor<2x4xf32>, tensor<8xf32>
}

// -----

// declines: the new extents would have to be computed
func.func @reshape_of_new(%m: index, %n: index) -> tensor<?xf32> {
  %0 = tensor.empty(%m, %n) : tensor<?x?xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @uniform_generate(%x: f32, %n: index) -> tensor<?xf32> {
  %0 = tensor.generate %n {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// declines: the body has side effects or reads memory
func.func @uniform_generate(%x: f32, %m: memref<f32>) -> tensor<4xf32> {
  %0 = tensor.generate {
  ^bb0(%p: index):
    memref.store %x, %m[] : memref<f32>
    tensor.yield %x : f32
  } : tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @elements_of_tensor(%a: tensor<2xf32>) -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = tensor.extract %a[%c0] : tensor<2xf32>
  %1 = tensor.extract %a[%c1] : tensor<2xf32>
  %2 = tensor.from_elements %0, %1 : tensor<2xf32>
  return %2 : tensor<2xf32>
}
