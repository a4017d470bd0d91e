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
