func.func @read_of_movement(%x: tensor<8x6xf32>, %a: tensor<6x8xf32>) -> tensor<2x3xf32> {
  %0 = linalg.transpose ins(%x : tensor<8x6xf32>) outs(%a : tensor<6x8xf32>) permutation = [1, 0]
  %1 = tensor.extract_slice %0[1, 4] [2, 3] [2, 1] : tensor<6x8xf32> to tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// -----

// declines: the slice may be empty, and then out of bounds
func.func @read_of_movement(%x: tensor<?xf32>, %a: tensor<?x?xf32>, %n: index, %i: index) -> tensor<?x2xf32> {
  %0 = linalg.broadcast ins(%x : tensor<?xf32>) outs(%a : tensor<?x?xf32>) dimensions = [0]
  %1 = tensor.extract_slice %0[0, %i] [%n, 2] [1, 1] : tensor<?x?xf32> to tensor<?x2xf32>
  return %1 : tensor<?x2xf32>
}

// -----

// declines: the copy goes to memory that was asked for by name
func.func @read_of_movement(%x: tensor<4xf32>) -> tensor<2xf32> {
  %0 = bufferization.alloc_tensor() : tensor<4xf32>
  %1 = linalg.copy ins(%x : tensor<4xf32>) outs(%0 : tensor<4xf32>) -> tensor<4xf32>
  %2 = tensor.extract_slice %1[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

func.func @read_of_elementwise(%x: tensor<8x6xf32>, %y: tensor<8x6xf32>, %a: tensor<8x6xf32>, %i: index) -> tensor<6xf32> {
  %0 = linalg.add ins(%x, %y : tensor<8x6xf32>, tensor<8x6xf32>) outs(%a : tensor<8x6xf32>) -> tensor<8x6xf32>
  %1 = tensor.extract_slice %0[%i, 0] [1, 6] [1, 1] : tensor<8x6xf32> to tensor<6xf32>
  return %1 : tensor<6xf32>
}

// -----

// declines: the chain of ops is too long
func.func @read_of_elementwise(%x: tensor<4xf32>) -> tensor<2xf32> {
  %0 = math.tanh %x : tensor<4xf32>
  %1 = math.tanh %0 : tensor<4xf32>
  %2 = math.tanh %1 : tensor<4xf32>
  %3 = math.tanh %2 : tensor<4xf32>
  %4 = math.tanh %3 : tensor<4xf32>
  %5 = math.tanh %4 : tensor<4xf32>
  %6 = math.tanh %5 : tensor<4xf32>
  %7 = math.tanh %6 : tensor<4xf32>
  %8 = math.tanh %7 : tensor<4xf32>
  %9 = math.tanh %8 : tensor<4xf32>
  %10 = math.tanh %9 : tensor<4xf32>
  %11 = math.tanh %10 : tensor<4xf32>
  %12 = math.tanh %11 : tensor<4xf32>
  %13 = math.tanh %12 : tensor<4xf32>
  %14 = math.tanh %13 : tensor<4xf32>
  %15 = math.tanh %14 : tensor<4xf32>
  %16 = math.tanh %15 : tensor<4xf32>
  %17 = tensor.extract_slice %16[0] [2] [1] : tensor<4xf32> to tensor<2xf32>
  return %17 : tensor<2xf32>
}
