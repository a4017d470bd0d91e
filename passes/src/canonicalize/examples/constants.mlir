func.func @element_of_constant() -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = arith.constant dense<[[1.0, 2.0], [3.0, 4.0]]> : tensor<2x2xf32>
  %1 = tensor.extract %0[%c1, %c0] : tensor<2x2xf32>
  return %1 : f32
}

// -----

// declines: the position is out of bounds, or the data is a resource
func.func @element_of_constant() -> f32 {
  %c2 = arith.constant 2 : index
  %0 = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %1 = tensor.extract %0[%c2] : tensor<2xf32>
  return %1 : f32
}

// -----

func.func @slice_of_constant() -> tensor<2xf32> {
  %0 = arith.constant dense<[1.0, 2.0, 3.0, 4.0]> : tensor<4xf32>
  %1 = tensor.extract_slice %0[3] [2] [-2] : tensor<4xf32> to tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// declines: the new constant would be too large
func.func @slice_of_constant() -> tensor<5xi32> {
  %0 = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %1 = tensor.extract_slice %0[1] [5] [1] : tensor<6xi32> to tensor<5xi32>
  return %1 : tensor<5xi32>
}

// -----

// declines: the positions are not constants within the tensor
func.func @slice_of_constant(%i: index) -> tensor<2xi32> {
  %0 = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %1 = tensor.extract_slice %0[%i] [2] [1] : tensor<6xi32> to tensor<2xi32>
  return %1 : tensor<2xi32>
}

// -----

func.func @reshape_of_constant() -> tensor<2x2xi32> {
  %0 = arith.constant dense<[1, 2, 3, 4]> : tensor<4xi32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [2, 2] : tensor<4xi32> into tensor<2x2xi32>
  return %1 : tensor<2x2xi32>
}

// -----

// declines: the new constant would be too large
func.func @reshape_of_constant() -> tensor<2x3xi32> {
  %0 = arith.constant dense<[1, 2, 3, 4, 5, 6]> : tensor<6xi32>
  %1 = tensor.expand_shape %0 [[0, 1]] output_shape [2, 3] : tensor<6xi32> into tensor<2x3xi32>
  return %1 : tensor<2x3xi32>
}

// -----

func.func @constant_splat() -> tensor<64x64xf32> {
  %zero = arith.constant 0.0 : f32
  %0 = tensor.splat %zero : tensor<64x64xf32>
  return %0 : tensor<64x64xf32>
}

// -----

func.func @constant_elements() -> tensor<3xindex> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %0 = tensor.from_elements %c1, %c2, %c1 : tensor<3xindex>
  return %0 : tensor<3xindex>
}

// -----

// declines: the new constant would be too large
func.func @constant_elements() -> tensor<5xindex> {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %0 = tensor.from_elements %c1, %c2, %c1, %c2, %c1 : tensor<5xindex>
  return %0 : tensor<5xindex>
}
