func.func @trivial_concat(%a: tensor<3xf32>, %none: tensor<0xf32>, %b: tensor<2xf32>) -> tensor<5xf32> {
  %0 = tensor.concat dim(0) %a, %none, %b : (tensor<3xf32>, tensor<0xf32>, tensor<2xf32>) -> tensor<5xf32>
  return %0 : tensor<5xf32>
}

// -----

// declines: the types differ in encoding or contradict each other
func.func @trivial_concat(%a: tensor<3xf32, "banked">) -> tensor<3xf32> {
  %0 = tensor.concat dim(0) %a : (tensor<3xf32, "banked">) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

// -----

func.func @concat_of_slices(%a: tensor<16xf32>, %b: tensor<2xf32>, %i: index) -> tensor<9xf32> {
  %c4 = arith.constant 4 : index
  %0 = arith.addi %i, %c4 : index
  %1 = tensor.extract_slice %a[%i] [4] [1] : tensor<16xf32> to tensor<4xf32>
  %2 = tensor.extract_slice %a[%0] [3] [1] : tensor<16xf32> to tensor<3xf32>
  %3 = tensor.concat dim(0) %1, %2, %b : (tensor<4xf32>, tensor<3xf32>, tensor<2xf32>) -> tensor<9xf32>
  return %3 : tensor<9xf32>
}

// -----

// declines: the slices are not known to be adjacent
func.func @concat_of_slices(%a: tensor<16xf32>) -> tensor<7xf32> {
  %0 = tensor.extract_slice %a[0] [4] [1] : tensor<16xf32> to tensor<4xf32>
  %1 = tensor.extract_slice %a[5] [3] [1] : tensor<16xf32> to tensor<3xf32>
  %2 = tensor.concat dim(0) %0, %1 : (tensor<4xf32>, tensor<3xf32>) -> tensor<7xf32>
  return %2 : tensor<7xf32>
}

// -----

func.func @concat_of_concat(%a: tensor<2xf32>, %b: tensor<3xf32>, %c: tensor<4xf32>) -> tensor<9xf32> {
  %0 = tensor.concat dim(0) %a, %b : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %1 = tensor.concat dim(0) %0, %c : (tensor<5xf32>, tensor<4xf32>) -> tensor<9xf32>
  return %1 : tensor<9xf32>
}

// -----

func.func @read_of_concat(%a: tensor<?xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %0 = tensor.concat dim(0) %a, %b : (tensor<?xf32>, tensor<3xf32>) -> tensor<?xf32>
  %1 = tensor.dim %a, %c0 : tensor<?xf32>
  %2 = tensor.extract_slice %0[%1] [2] [1] : tensor<?xf32> to tensor<2xf32>
  return %2 : tensor<2xf32>
}

// -----

// declines: the read may span several inputs
func.func @read_of_concat(%a: tensor<2xf32>, %b: tensor<3xf32>) -> tensor<2xf32> {
  %0 = tensor.concat dim(0) %a, %b : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
  %1 = tensor.extract_slice %0[1] [2] [1] : tensor<5xf32> to tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_concat(%a: tensor<1xf32>, %b: tensor<2xf32>, %c: tensor<4xf32>) -> tensor<5xf32> {
  %0 = tensor.concat dim(0) %a, %c : (tensor<1xf32>, tensor<4xf32>) -> tensor<5xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<5xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<5xf32>
  return %3 : tensor<5xf32>
}

// -----

func.func @slice_of_inputs(%a: tensor<2xf32>, %b: tensor<3xf32>, %c: tensor<4xf32>) -> tensor<7xf32> {
  %0 = tensor.concat dim(0) %a, %b, %c : (tensor<2xf32>, tensor<3xf32>, tensor<4xf32>) -> tensor<9xf32>
  %1 = tensor.extract_slice %0[2] [7] [1] : tensor<9xf32> to tensor<7xf32>
  return %1 : tensor<7xf32>
}

// -----

// declines: the slice may cut an input
func.func @slice_of_inputs(%a: tensor<2xf32>, %b: tensor<3xf32>, %c: tensor<4xf32>) -> tensor<8xf32> {
  %0 = tensor.concat dim(0) %a, %b, %c : (tensor<2xf32>, tensor<3xf32>, tensor<4xf32>) -> tensor<9xf32>
  %1 = tensor.extract_slice %0[1] [8] [1] : tensor<9xf32> to tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @slice_of_inputs(%a: tensor<2xf32>, %b: tensor<3xf32>, %c: tensor<4xf32>) -> (tensor<9xf32>, tensor<7xf32>) {
  %0 = tensor.concat dim(0) %a, %b, %c : (tensor<2xf32>, tensor<3xf32>, tensor<4xf32>) -> tensor<9xf32>
  %1 = tensor.extract_slice %0[2] [7] [1] : tensor<9xf32> to tensor<7xf32>
  return %0, %1 : tensor<9xf32>, tensor<7xf32>
}
