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

// -----

func.func @slice_between_reshapes(%a: tensor<4x6xf32>) -> tensor<2x6xf32> {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
  %1 = tensor.extract_slice %0[6] [12] [1] : tensor<24xf32> to tensor<12xf32>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [2, 6] : tensor<12xf32> into tensor<2x6xf32>
  return %2 : tensor<2x6xf32>
}

// -----

// declines: the slice of the source has another shape
func.func @slice_between_reshapes(%a: tensor<4x6xf32>) -> tensor<3x4xf32> {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
  %1 = tensor.extract_slice %0[6] [12] [1] : tensor<24xf32> to tensor<12xf32>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [3, 4] : tensor<12xf32> into tensor<3x4xf32>
  return %2 : tensor<3x4xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @slice_between_reshapes(%a: tensor<4x6xf32>, %b: tensor<2x6xf32>) -> tensor<24xf32> {
  %0 = tensor.collapse_shape %a [[0, 1]] : tensor<4x6xf32> into tensor<24xf32>
  %1 = tensor.extract_slice %0[6] [12] [1] : tensor<24xf32> to tensor<12xf32>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [2, 6] : tensor<12xf32> into tensor<2x6xf32>
  %3 = linalg.exp ins(%b : tensor<2x6xf32>) outs(%2 : tensor<2x6xf32>) -> tensor<2x6xf32>
  %4 = tensor.collapse_shape %3 [[0, 1]] : tensor<2x6xf32> into tensor<12xf32>
  %5 = tensor.insert_slice %4 into %0[6] [12] [1] : tensor<12xf32> into tensor<24xf32>
  return %5 : tensor<24xf32>
}
