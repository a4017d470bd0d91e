func.func @overwritten_inserts(%a: tensor<2xf32>, %b: tensor<2xf32>, %c: tensor<4xf32>, %d: tensor<16xf32>) -> tensor<16xf32> {
  %0 = tensor.insert_slice %a into %d[3] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %1 = tensor.insert_slice %b into %0[9] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %2 = tensor.insert_slice %c into %1[2] [4] [1] : tensor<4xf32> into tensor<16xf32>
  return %2 : tensor<16xf32>
}

// -----

// declines: no insert is known to be overwritten completely
func.func @overwritten_inserts(%a: tensor<2xf32>, %b: tensor<4xf32>, %d: tensor<16xf32>) -> tensor<16xf32> {
  %0 = tensor.insert_slice %a into %d[3] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %1 = tensor.insert_slice %b into %0[0] [4] [1] : tensor<4xf32> into tensor<16xf32>
  return %1 : tensor<16xf32>
}

// -----

func.func @inserts_rebuild_source(%a: tensor<8xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.extract_slice %a[0] [4] [2] : tensor<8xf32> to tensor<4xf32>
  %1 = tensor.extract_slice %a[1] [4] [2] : tensor<8xf32> to tensor<4xf32>
  %2 = tensor.insert_slice %0 into %d[0] [4] [2] : tensor<4xf32> into tensor<8xf32>
  %3 = tensor.insert_slice %1 into %2[1] [4] [2] : tensor<4xf32> into tensor<8xf32>
  return %3 : tensor<8xf32>
}

// -----

// declines: the two tensors may differ in shape
func.func @inserts_rebuild_source(%a: tensor<9xf32>) -> tensor<8xf32> {
  %0 = tensor.extract_slice %a[0] [4] [1] : tensor<9xf32> to tensor<4xf32>
  %1 = tensor.empty() : tensor<8xf32>
  %2 = tensor.insert_slice %0 into %1[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %2 : tensor<8xf32>
}

// -----

// declines: the pieces may leave a gap
func.func @inserts_rebuild_source(%a: tensor<8xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.extract_slice %a[0] [4] [1] : tensor<8xf32> to tensor<4xf32>
  %1 = tensor.insert_slice %0 into %d[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

func.func @inserts_cover_destination(%even: tensor<?xf32>, %odd: tensor<?xf32>, %n: index) -> tensor<?xf32> {
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %0 = arith.muli %n, %c2 : index
  %1 = tensor.empty(%0) : tensor<?xf32>
  %2 = linalg.fill ins(%zero : f32) outs(%1 : tensor<?xf32>) -> tensor<?xf32>
  %3 = tensor.insert_slice %even into %2[0] [%n] [2] : tensor<?xf32> into tensor<?xf32>
  %4 = tensor.insert_slice %odd into %3[1] [%n] [2] : tensor<?xf32> into tensor<?xf32>
  return %4 : tensor<?xf32>
}

// -----

// declines: the inserts may leave a gap
func.func @inserts_cover_destination(%a: tensor<3xf32>, %b: tensor<4xf32>, %x: f32) -> tensor<8xf32> {
  %0 = tensor.splat %x : tensor<8xf32>
  %1 = tensor.insert_slice %a into %0[0] [3] [1] : tensor<3xf32> into tensor<8xf32>
  %2 = tensor.insert_slice %b into %1[4] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %2 : tensor<8xf32>
}

// -----

// declines: the destination is needed anyway
func.func @inserts_cover_destination(%a: tensor<4xf32>, %b: tensor<4xf32>, %x: f32) -> (tensor<8xf32>, tensor<8xf32>) {
  %0 = tensor.splat %x : tensor<8xf32>
  %1 = tensor.insert_slice %a into %0[0] [4] [1] : tensor<4xf32> into tensor<8xf32>
  %2 = tensor.insert_slice %b into %1[4] [4] [1] : tensor<4xf32> into tensor<8xf32>
  return %0, %2 : tensor<8xf32>, tensor<8xf32>
}

// -----

func.func @unread_inserts(%a: tensor<2xf32>, %b: tensor<2xf32>, %d: tensor<16xf32>) -> tensor<8xf32> {
  %0 = tensor.insert_slice %b into %d[12] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %1 = tensor.insert_slice %a into %0[4] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %2 = tensor.extract_slice %1[2] [8] [1] : tensor<16xf32> to tensor<8xf32>
  return %2 : tensor<8xf32>
}

// -----

// declines: the tensor is needed elsewhere too
func.func @unread_inserts(%a: tensor<2xf32>, %b: tensor<2xf32>, %d: tensor<16xf32>) -> (tensor<8xf32>, tensor<16xf32>) {
  %0 = tensor.insert_slice %b into %d[12] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %1 = tensor.insert_slice %a into %0[4] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %2 = tensor.extract_slice %1[2] [8] [1] : tensor<16xf32> to tensor<8xf32>
  return %2, %1 : tensor<8xf32>, tensor<16xf32>
}

// -----

// declines: each insert may write a part of what is read
func.func @unread_inserts(%a: tensor<2xf32>, %b: tensor<2xf32>, %d: tensor<16xf32>) -> tensor<8xf32> {
  %0 = tensor.insert_slice %b into %d[9] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %1 = tensor.insert_slice %a into %0[4] [2] [1] : tensor<2xf32> into tensor<16xf32>
  %2 = tensor.extract_slice %1[2] [8] [1] : tensor<16xf32> to tensor<8xf32>
  return %2 : tensor<8xf32>
}
