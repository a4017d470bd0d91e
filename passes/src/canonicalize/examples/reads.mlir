func.func @trivial_slice(%a: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %0 = tensor.dim %a, %c0 : tensor<?x8xf32>
  %1 = tensor.extract_slice %a[0, 0] [%0, 8] [1, 1] : tensor<?x8xf32> to tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// -----

// declines: the types differ in encoding or contradict each other
func.func @trivial_slice(%a: tensor<4xf32, "banked">) -> tensor<4xf32> {
  %0 = tensor.extract_slice %a[0] [4] [1] : tensor<4xf32, "banked"> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @read_of_slice(%a: tensor<4x16x16xf32>, %i: index) -> tensor<2x3xf32> {
  %0 = tensor.extract_slice %a[%i, 1, 2] [1, 7, 6] [1, 2, 2] : tensor<4x16x16xf32> to tensor<7x6xf32>
  %1 = tensor.extract_slice %0[1, 5] [2, 3] [3, -2] : tensor<7x6xf32> to tensor<2x3xf32>
  return %1 : tensor<2x3xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_slice(%a: tensor<16xf32>, %b: tensor<2xf32>) -> tensor<8xf32> {
  %0 = tensor.extract_slice %a[4] [8] [1] : tensor<16xf32> to tensor<8xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

func.func @read_of_insert(%a: tensor<4xf32>, %b: tensor<4xf32>, %d: tensor<16xf32>, %i: index) -> tensor<2xf32> {
  %c4 = arith.constant 4 : index
  %0 = arith.addi %i, %c4 : index
  %1 = tensor.insert_slice %a into %d[%i] [4] [1] : tensor<4xf32> into tensor<16xf32>
  %2 = tensor.insert_slice %b into %1[%0] [4] [1] : tensor<4xf32> into tensor<16xf32>
  %3 = tensor.extract_slice %2[%i] [2] [1] : tensor<16xf32> to tensor<2xf32>
  return %3 : tensor<2xf32>
}

// -----

// declines: the insert may write a part of what is read
func.func @read_of_insert(%a: tensor<4xf32>, %d: tensor<16xf32>, %i: index) -> tensor<2xf32> {
  %c3 = arith.constant 3 : index
  %0 = arith.addi %i, %c3 : index
  %1 = tensor.insert_slice %a into %d[%i] [4] [1] : tensor<4xf32> into tensor<16xf32>
  %2 = tensor.extract_slice %1[%0] [2] [1] : tensor<16xf32> to tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_insert(%a: tensor<2xf32>, %b: tensor<2xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.insert_slice %a into %d[6] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_insert(%a: tensor<6xf32>, %b: tensor<2xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.insert_slice %a into %d[0] [6] [1] : tensor<6xf32> into tensor<8xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

// declines: the encoding may not suit another rank
func.func @read_of_insert(%row: tensor<4xf32>, %m: tensor<2x4xf32, "tiled">) -> tensor<1x2xf32, "tiled"> {
  %0 = tensor.insert_slice %row into %m[1, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<2x4xf32, "tiled">
  %1 = tensor.extract_slice %0[1, 0] [1, 2] [1, 1] : tensor<2x4xf32, "tiled"> to tensor<1x2xf32, "tiled">
  return %1 : tensor<1x2xf32, "tiled">
}
