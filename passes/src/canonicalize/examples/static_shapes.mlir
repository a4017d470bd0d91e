func.func @static_slice(%a: tensor<4x8xf32>, %i: index) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %0 = tensor.cast %a : tensor<4x8xf32> to tensor<?x?xf32>
  %1 = tensor.extract_slice %0[%i, %c1] [1, %c3] [1, %c2] : tensor<?x?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

// declines: the op would not verify
func.func @static_slice(%a: tensor<4xf32>) -> tensor<?xf32> {
  %c2 = arith.constant 2 : index
  %c9 = arith.constant 9 : index
  %0 = tensor.extract_slice %a[%c2] [%c9] [1] : tensor<4xf32> to tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

// declines: the op would not verify
func.func @static_slice(%a: tensor<4xf32>) -> tensor<9xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.extract_slice %0[2] [9] [1] : tensor<?xf32> to tensor<9xf32>
  return %1 : tensor<9xf32>
}

// -----

func.func @static_insert(%s: tensor<3xf32>, %d: tensor<8xf32>, %n: index) -> tensor<8xf32> {
  %c2 = arith.constant 2 : index
  %0 = tensor.cast %s : tensor<3xf32> to tensor<?xf32>
  %1 = tensor.insert_slice %0 into %d[%c2] [%n] [1] : tensor<?xf32> into tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// declines: the op would not verify
func.func @static_insert(%s: tensor<3xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %c7 = arith.constant 7 : index
  %0 = tensor.insert_slice %s into %d[%c7] [3] [1] : tensor<3xf32> into tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

// declines: the op would not verify
func.func @static_insert(%s: tensor<3xf32>, %d: tensor<8xf32>) -> tensor<?xf32> {
  %0 = tensor.cast %d : tensor<8xf32> to tensor<?xf32>
  %1 = tensor.insert_slice %s into %0[7] [3] [1] : tensor<3xf32> into tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @static_sizes(%x: f32, %n: index) -> tensor<?x?xf32> {
  %c4 = arith.constant 4 : index
  %0 = tensor.splat %x[%c4, %n] : tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

// declines: the op would not verify
func.func @static_sizes() -> tensor<?xf32> {
  %cm1 = arith.constant -1 : index
  %0 = tensor.empty(%cm1) : tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----

func.func @static_pad(%a: tensor<4xf32>, %x: f32) -> tensor<?xf32> {
  %c1 = arith.constant 1 : index
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.pad %0 low[%c1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

// declines: the op would not verify
func.func @static_pad(%a: tensor<4xf32>, %x: f32) -> tensor<9xf32> {
  %c1 = arith.constant 1 : index
  %0 = tensor.pad %a low[%c1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<9xf32>
  return %0 : tensor<9xf32>
}

// -----

func.func @static_concat(%a: tensor<2x8xf32>, %b: tensor<3x?xf32>) -> tensor<?x?xf32> {
  %0 = tensor.concat dim(0) %a, %b : (tensor<2x8xf32>, tensor<3x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}

// -----

// declines: the op would not verify
func.func @static_concat(%a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<9xf32> {
  %0 = tensor.cast %b : tensor<3xf32> to tensor<?xf32>
  %1 = tensor.concat dim(0) %a, %0 : (tensor<2xf32>, tensor<?xf32>) -> tensor<9xf32>
  return %1 : tensor<9xf32>
}

// -----

func.func @static_reshape(%a: tensor<12xf32>, %n: index) -> tensor<?x4xf32> {
  %0 = tensor.cast %a : tensor<12xf32> to tensor<?xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%n, 4] : tensor<?xf32> into tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// -----

// declines: the op would not verify
func.func @static_reshape(%a: tensor<12xf32>) -> tensor<?x4xf32> {
  %c5 = arith.constant 5 : index
  %0 = tensor.cast %a : tensor<12xf32> to tensor<?xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%c5, 4] : tensor<?xf32> into tensor<?x4xf32>
  return %1 : tensor<?x4xf32>
}

// -----

func.func @static_operands(%a: tensor<4x8xf32>, %b: tensor<?x?xf32>, %c: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %0 = tensor.cast %a : tensor<4x8xf32> to tensor<?x?xf32>
  %1 = linalg.matmul ins(%0, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%c : tensor<?x2xf32>) -> tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}

// -----

// declines: the op would not verify
func.func @static_operands(%a: tensor<4xf32>, %b: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = linalg.exp ins(%0 : tensor<?xf32>) outs(%b : tensor<8xf32>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// declines: the op would not verify
func.func @static_operands(%a: tensor<4xf32>, %filter: tensor<3xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = linalg.conv_1d ins(%0, %filter : tensor<?xf32>, tensor<3xf32>) outs(%b : tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func @static_elementwise(%a: tensor<4xf32>, %b: tensor<?xf32>) -> tensor<?xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = arith.addf %0, %b : tensor<?xf32>
  return %1 : tensor<?xf32>
}
