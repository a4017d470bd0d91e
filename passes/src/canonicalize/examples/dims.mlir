func.func @known_dim(%a: tensor<?xf32>, %b: tensor<?xf32>, %x: f32) -> index {
  %c0 = arith.constant 0 : index
  %0 = linalg.exp ins(%a : tensor<?xf32>) outs(%b : tensor<?xf32>) -> tensor<?xf32>
  %1 = tensor.pad %0 low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  %2 = tensor.dim %1, %c0 : tensor<?xf32>
  return %2 : index
}

// -----

func.func @dim_of_reshape(%a: tensor<12xf32>, %shape: tensor<2xi32>) -> index {
  %c1 = arith.constant 1 : index
  %0 = tensor.reshape %a(%shape) : (tensor<12xf32>, tensor<2xi32>) -> tensor<?x?xf32>
  %1 = tensor.dim %0, %c1 : tensor<?x?xf32>
  return %1 : index
}

// -----

func.func @known_rank(%a: tensor<4x?xf32>) -> index {
  %0 = tensor.rank %a : tensor<4x?xf32>
  return %0 : index
}

// -----

// declines: the extent may have to stay an affine symbol
func.func @dim_of_reshape(%a: tensor<?xf32>, %shape: tensor<2xindex>, %m: memref<?xf32>, %x: f32) {
  %c0 = arith.constant 0 : index
  %0 = tensor.reshape %a(%shape) : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
  affine.for %i = 0 to 4 {
    %n = tensor.dim %0, %c0 : tensor<?x?xf32>
    affine.for %j = 0 to %n {
      affine.store %x, %m[%j] : memref<?xf32>
    }
  }
  return
}
