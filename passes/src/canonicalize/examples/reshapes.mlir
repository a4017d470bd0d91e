func.func @simple_reshape(%a: tensor<2x3x4xf32>) -> tensor<6x4xf32> {
  %0 = arith.constant dense<[6, 4]> : tensor<2xindex>
  %1 = tensor.reshape %a(%0) : (tensor<2x3x4xf32>, tensor<2xindex>) -> tensor<6x4xf32>
  return %1 : tensor<6x4xf32>
}

// -----

// declines: no one collapse or expand is known to give this shape
func.func @simple_reshape(%a: tensor<2x3xf32>) -> tensor<3x2xf32> {
  %0 = arith.constant dense<[3, 2]> : tensor<2xindex>
  %1 = tensor.reshape %a(%0) : (tensor<2x3xf32>, tensor<2xindex>) -> tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// -----

func.func @reshape_of_reshape(%a: tensor<?x4x2xf32>, %n: index) -> tensor<?x8xf32> {
  %0 = tensor.collapse_shape %a [[0, 1, 2]] : tensor<?x4x2xf32> into tensor<?xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%n, 8] : tensor<?xf32> into tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// -----

// declines: no one collapse or expand is known to give this shape
func.func @reshape_of_reshape(%a: tensor<?x?xf32>, %m: index, %n: index) -> tensor<?x?xf32> {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<?x?xf32> into tensor<?xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [%m, %n] : tensor<?xf32> into tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// -----

func.func @reshape_of_slice(%a: tensor<4x8xf32>, %i: index) -> tensor<8xf32> {
  %0 = tensor.extract_slice %a[%i, 0] [1, 8] [1, 1] : tensor<4x8xf32> to tensor<1x8xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<1x8xf32> into tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// declines: the reshape moves more than unit dimensions
func.func @reshape_of_slice(%a: tensor<4x8xf32>) -> tensor<6xf32> {
  %0 = tensor.extract_slice %a[1, 1] [2, 3] [1, 1] : tensor<4x8xf32> to tensor<2x3xf32>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  return %1 : tensor<6xf32>
}

// -----

// declines: the window has no place for the unit dimensions
func.func @reshape_of_slice(%a: tensor<8xf32>) -> tensor<4x1xf32> {
  %0 = tensor.extract_slice %a[1] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [4, 1] : tensor<4xf32> into tensor<4x1xf32>
  return %1 : tensor<4x1xf32>
}

// -----

func.func @insert_of_reshape(%s: tensor<8xf32>, %d: tensor<4x8xf32>, %i: index) -> tensor<4x8xf32> {
  %0 = tensor.expand_shape %s [[0, 1]] output_shape [1, 8] : tensor<8xf32> into tensor<1x8xf32>
  %1 = tensor.insert_slice %0 into %d[%i, 0] [1, 8] [1, 1] : tensor<1x8xf32> into tensor<4x8xf32>
  return %1 : tensor<4x8xf32>
}

// -----

// declines: the window has no place for the unit dimensions
func.func @insert_of_reshape(%s: tensor<8x1xf32>, %d: tensor<4x8xf32>, %i: index) -> tensor<4x8xf32> {
  %0 = tensor.collapse_shape %s [[0, 1]] : tensor<8x1xf32> into tensor<8xf32>
  %1 = tensor.insert_slice %0 into %d[%i, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<4x8xf32>
  return %1 : tensor<4x8xf32>
}

// -----

func.func @read_of_expand(%a: tensor<12xf32>) -> tensor<3xf32> {
  %0 = tensor.expand_shape %a [[0, 1]] output_shape [3, 4] : tensor<12xf32> into tensor<3x4xf32>
  %1 = tensor.extract_slice %0[0, 2] [3, 1] [1, 1] : tensor<3x4xf32> to tensor<3xf32>
  return %1 : tensor<3xf32>
}

// -----

// declines: the slice is no window of the source
func.func @read_of_expand(%a: tensor<12xf32>) -> tensor<3x2xf32> {
  %0 = tensor.expand_shape %a [[0, 1]] output_shape [3, 4] : tensor<12xf32> into tensor<3x4xf32>
  %1 = tensor.extract_slice %0[0, 1] [3, 2] [1, 1] : tensor<3x4xf32> to tensor<3x2xf32>
  return %1 : tensor<3x2xf32>
}

// -----

// declines: the slice is no window of the source
func.func @read_of_expand(%a: tensor<f32>, %n: index) -> tensor<?xf32> {
  %0 = tensor.expand_shape %a [] output_shape [1] : tensor<f32> into tensor<1xf32>
  %1 = tensor.extract_slice %0[0] [%n] [1] : tensor<1xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

// declines: the position would cost more than the reshape
func.func @read_of_expand(%a: tensor<12xf32>, %i: index, %j: index) -> (tensor<3x4xf32>, f32) {
  %0 = tensor.expand_shape %a [[0, 1]] output_shape [3, 4] : tensor<12xf32> into tensor<3x4xf32>
  %1 = tensor.extract %0[%i, %j] : tensor<3x4xf32>
  return %0, %1 : tensor<3x4xf32>, f32
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_expand(%a: tensor<12xf32>, %b: tensor<4xf32>) -> tensor<3x4xf32> {
  %0 = tensor.expand_shape %a [[0, 1]] output_shape [3, 4] : tensor<12xf32> into tensor<3x4xf32>
  %1 = tensor.extract_slice %0[1, 0] [1, 4] [1, 1] : tensor<3x4xf32> to tensor<4xf32>
  %2 = linalg.exp ins(%b : tensor<4xf32>) outs(%1 : tensor<4xf32>) -> tensor<4xf32>
  %3 = tensor.insert_slice %2 into %0[1, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<3x4xf32>
  return %3 : tensor<3x4xf32>
}

// -----

func.func @read_of_collapse(%a: tensor<3x4xf32>, %i: index) -> f32 {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<3x4xf32> into tensor<12xf32>
  %1 = tensor.extract %0[%i] : tensor<12xf32>
  return %1 : f32
}

// -----

// declines: the position would cost more than the reshape
func.func @read_of_collapse(%a: tensor<3x4xf32>) -> tensor<2xf32> {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<3x4xf32> into tensor<12xf32>
  %1 = tensor.extract_slice %0[3] [2] [1] : tensor<12xf32> to tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_collapse(%a: tensor<3x4xf32>, %b: tensor<2xf32>) -> tensor<12xf32> {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<3x4xf32> into tensor<12xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<12xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<12xf32>
  return %3 : tensor<12xf32>
}
