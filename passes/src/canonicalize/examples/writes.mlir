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

func.func @adjacent_inserts(%a: tensor<9xf32>, %d: tensor<16xf32>, %i: index) -> tensor<16xf32> {
  %c4 = arith.constant 4 : index
  %0 = tensor.extract_slice %a[0] [4] [1] : tensor<9xf32> to tensor<4xf32>
  %1 = tensor.extract_slice %a[4] [4] [1] : tensor<9xf32> to tensor<4xf32>
  %2 = arith.addi %i, %c4 : index
  %3 = tensor.insert_slice %0 into %d[%i] [4] [1] : tensor<4xf32> into tensor<16xf32>
  %4 = tensor.insert_slice %1 into %3[%2] [4] [1] : tensor<4xf32> into tensor<16xf32>
  return %4 : tensor<16xf32>
}

// -----

// declines: the slices, or their places, are not known to be adjacent
func.func @adjacent_inserts(%a: tensor<9xf32>, %d: tensor<16xf32>) -> tensor<16xf32> {
  %0 = tensor.extract_slice %a[0] [4] [1] : tensor<9xf32> to tensor<4xf32>
  %1 = tensor.extract_slice %a[4] [4] [1] : tensor<9xf32> to tensor<4xf32>
  %2 = tensor.insert_slice %0 into %d[4] [4] [1] : tensor<4xf32> into tensor<16xf32>
  %3 = tensor.insert_slice %1 into %2[0] [4] [1] : tensor<4xf32> into tensor<16xf32>
  return %3 : tensor<16xf32>
}

// -----

func.func @pad_into_fill(%a: tensor<2xf32>, %x: f32) -> tensor<10xf32> {
  %0 = tensor.splat %x : tensor<10xf32>
  %1 = tensor.pad %a low[1] high[0] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<2xf32> to tensor<3xf32>
  %2 = tensor.insert_slice %1 into %0[1] [3] [3] : tensor<3xf32> into tensor<10xf32>
  return %2 : tensor<10xf32>
}

// -----

// declines: the border differs from the fill
func.func @pad_into_fill(%a: tensor<2xf32>, %x: f32, %y: f32) -> tensor<10xf32> {
  %0 = tensor.splat %x : tensor<10xf32>
  %1 = tensor.pad %a low[1] high[0] {
  ^bb0(%p: index):
    tensor.yield %y : f32
  } : tensor<2xf32> to tensor<3xf32>
  %2 = tensor.insert_slice %1 into %0[1] [3] [1] : tensor<3xf32> into tensor<10xf32>
  return %2 : tensor<10xf32>
}

// -----

// declines: the pad is marked `nofold`
func.func @pad_into_fill(%a: tensor<2xf32>, %x: f32) -> tensor<10xf32> {
  %0 = tensor.splat %x : tensor<10xf32>
  %1 = tensor.pad %a nofold low[1] high[0] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<2xf32> to tensor<3xf32>
  %2 = tensor.insert_slice %1 into %0[1] [3] [1] : tensor<3xf32> into tensor<10xf32>
  return %2 : tensor<10xf32>
}
