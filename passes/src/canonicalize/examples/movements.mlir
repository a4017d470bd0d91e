func.func @movement_of_fill(%s: f32, %a: tensor<2x3xf32>, %b: tensor<3x2xf32>) -> tensor<3x2xf32> {
  %0 = linalg.fill ins(%s : f32) outs(%a : tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = linalg.transpose ins(%0 : tensor<2x3xf32>) outs(%b : tensor<3x2xf32>) permutation = [1, 0]
  return %1 : tensor<3x2xf32>
}

// -----

func.func @movement_of_movement(%x: tensor<?xf32>, %a: tensor<?x3xf32>, %b: tensor<3x?xf32>) -> tensor<3x?xf32> {
  %0 = linalg.broadcast ins(%x : tensor<?xf32>) outs(%a : tensor<?x3xf32>) dimensions = [1]
  %1 = linalg.transpose ins(%0 : tensor<?x3xf32>) outs(%b : tensor<3x?xf32>) permutation = [1, 0]
  return %1 : tensor<3x?xf32>
}

// -----

// declines: no named op does both
func.func @movement_of_movement(%x: tensor<2x3xf32>, %a: tensor<3x2xf32>, %b: tensor<4x3x2xf32>) -> tensor<4x3x2xf32> {
  %0 = linalg.transpose ins(%x : tensor<2x3xf32>) outs(%a : tensor<3x2xf32>) permutation = [1, 0]
  %1 = linalg.broadcast ins(%0 : tensor<3x2xf32>) outs(%b : tensor<4x3x2xf32>) dimensions = [0]
  return %1 : tensor<4x3x2xf32>
}

// -----

func.func @transposition_of_broadcast(%x: tensor<2x3xf32>, %a: tensor<4x2x3xf32>, %b: tensor<3x4x2xf32>) -> tensor<3x4x2xf32> {
  %0 = linalg.broadcast ins(%x : tensor<2x3xf32>) outs(%a : tensor<4x2x3xf32>) dimensions = [0]
  %1 = linalg.transpose ins(%0 : tensor<4x2x3xf32>) outs(%b : tensor<3x4x2xf32>) permutation = [2, 0, 1]
  return %1 : tensor<3x4x2xf32>
}

// -----

func.func @reshape_of_fill(%s: f32) -> tensor<6xf32> {
  %0 = tensor.empty() : tensor<2x3xf32>
  %1 = linalg.fill ins(%s : f32) outs(%0 : tensor<2x3xf32>) -> tensor<2x3xf32>
  %2 = tensor.collapse_shape %1 [[0, 1]] : tensor<2x3xf32> into tensor<6xf32>
  return %2 : tensor<6xf32>
}

// -----

func.func @concat_of_fills(%s: f32, %a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<5xf32> {
  %0 = linalg.fill ins(%s : f32) outs(%a : tensor<2xf32>) -> tensor<2xf32>
  %1 = linalg.fill ins(%s : f32) outs(%b : tensor<3xf32>) -> tensor<3xf32>
  %2 = tensor.concat dim(0) %0, %1 : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  return %2 : tensor<5xf32>
}
