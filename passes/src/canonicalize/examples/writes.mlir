func.func @empty_insert(%s: tensor<0x8xf32>, %d: tensor<4x8xf32>) -> tensor<4x8xf32> {
  %0 = tensor.insert_slice %s into %d[2, 0] [0, 8] [1, 1] : tensor<0x8xf32> into tensor<4x8xf32>
  return %0 : tensor<4x8xf32>
}

// -----

func.func @whole_insert(%s: tensor<8xf32>, %d: tensor<1x8xf32>) -> tensor<1x8xf32> {
  %0 = tensor.insert_slice %s into %d[0, 0] [1, 8] [1, 1] : tensor<8xf32> into tensor<1x8xf32>
  return %0 : tensor<1x8xf32>
}

// -----

// declines: the source has another encoding
func.func @whole_insert(%s: tensor<8xf32, "banked">, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.insert_slice %s into %d[0] [8] [1] : tensor<8xf32, "banked"> into tensor<8xf32>
  return %0 : tensor<8xf32>
}

// -----

func.func @redundant_insert(%s: tensor<2xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tensor.extract_slice %d[0] [2] [1] : tensor<8xf32> to tensor<2xf32>
  %1 = tensor.insert_slice %s into %d[4] [2] [1] : tensor<2xf32> into tensor<8xf32>
  %2 = tensor.insert_slice %0 into %1[0] [2] [1] : tensor<2xf32> into tensor<8xf32>
  return %2 : tensor<8xf32>
}

// -----

func.func @nested_update(%s: tensor<2x2xf32>, %d: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %0 = tensor.extract_slice %d[4, 4] [4, 4] [1, 1] : tensor<8x8xf32> to tensor<4x4xf32>
  %1 = tensor.insert_slice %s into %0[1, 2] [2, 2] [1, 1] : tensor<2x2xf32> into tensor<4x4xf32>
  %2 = tensor.insert_slice %1 into %d[4, 4] [4, 4] [1, 1] : tensor<4x4xf32> into tensor<8x8xf32>
  return %2 : tensor<8x8xf32>
}

// -----

// declines: the rest of the tile may differ from the destination
func.func @nested_update(%s: tensor<2xf32>, %tile: tensor<5xf32>, %d: tensor<9xf32>) -> tensor<9xf32> {
  %0 = tensor.insert_slice %s into %tile[0] [2] [1] : tensor<2xf32> into tensor<5xf32>
  %1 = tensor.insert_slice %0 into %d[3] [5] [1] : tensor<5xf32> into tensor<9xf32>
  return %1 : tensor<9xf32>
}

// -----

// declines: the updated tile is needed too
func.func @nested_update(%s: tensor<2xf32>, %d: tensor<9xf32>) -> (tensor<5xf32>, tensor<9xf32>) {
  %0 = tensor.extract_slice %d[3] [5] [1] : tensor<9xf32> to tensor<5xf32>
  %1 = tensor.insert_slice %s into %0[0] [2] [1] : tensor<2xf32> into tensor<5xf32>
  %2 = tensor.insert_slice %1 into %d[3] [5] [1] : tensor<5xf32> into tensor<9xf32>
  return %1, %2 : tensor<5xf32>, tensor<9xf32>
}

// -----

// declines: if an insert is empty, it could end up out of bounds
func.func @nested_update(%s: tensor<?xf32>, %d: tensor<7xf32>, %i: index, %n: index) -> tensor<7xf32> {
  %0 = tensor.extract_slice %d[0] [3] [3] : tensor<7xf32> to tensor<3xf32>
  %1 = tensor.insert_slice %s into %0[%i] [%n] [1] : tensor<?xf32> into tensor<3xf32>
  %2 = tensor.insert_slice %1 into %d[0] [3] [3] : tensor<3xf32> into tensor<7xf32>
  return %2 : tensor<7xf32>
}

// -----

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
