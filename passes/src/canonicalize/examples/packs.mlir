func.func @needless_padding(%x: tensor<8xf32>, %a: tensor<2x4xf32>, %s: f32) -> tensor<2x4xf32> {
  %0 = linalg.pack %x padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<8xf32> -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// -----

// declines: the last tile may not be full
func.func @needless_padding(%x: tensor<7xf32>, %a: tensor<2x4xf32>, %s: f32) -> tensor<2x4xf32> {
  %0 = linalg.pack %x padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<7xf32> -> tensor<2x4xf32>
  return %0 : tensor<2x4xf32>
}

// -----

func.func @packing_of_fill(%x: tensor<7xf32>, %a: tensor<2x4xf32>, %s: f32) -> tensor<2x4xf32> {
  %0 = linalg.fill ins(%s : f32) outs(%x : tensor<7xf32>) -> tensor<7xf32>
  %1 = linalg.pack %0 padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<7xf32> -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

// declines: the padding differs from the fill
func.func @packing_of_fill(%x: tensor<7xf32>, %a: tensor<2x4xf32>, %s: f32, %t: f32) -> tensor<2x4xf32> {
  %0 = linalg.fill ins(%t : f32) outs(%x : tensor<7xf32>) -> tensor<7xf32>
  %1 = linalg.pack %0 padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<7xf32> -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

func.func @packing_undone(%x: tensor<7xf32>, %a: tensor<2x4xf32>, %b: tensor<7xf32>, %s: f32) -> tensor<7xf32> {
  %0 = linalg.pack %x padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<7xf32> -> tensor<2x4xf32>
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<2x4xf32> -> tensor<7xf32>
  return %1 : tensor<7xf32>
}

// -----

// declines: the tiles or their order differ
func.func @packing_undone(%x: tensor<2x4xf32>, %a: tensor<4x2xf32>, %b: tensor<8xf32>) -> tensor<4x2xf32> {
  %0 = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<2x4xf32> -> tensor<8xf32>
  %1 = linalg.pack %0 inner_dims_pos = [0] inner_tiles = [2] into %a : tensor<8xf32> -> tensor<4x2xf32>
  return %1 : tensor<4x2xf32>
}

// -----

// declines: the padding may replace elements
func.func @packing_undone(%x: tensor<2x4xf32>, %a: tensor<2x4xf32>, %b: tensor<7xf32>, %s: f32) -> tensor<2x4xf32> {
  %0 = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<2x4xf32> -> tensor<7xf32>
  %1 = linalg.pack %0 padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<7xf32> -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

// declines: some of the padding may be unpacked too
func.func @packing_undone(%x: tensor<7xf32>, %a: tensor<2x4xf32>, %b: tensor<8xf32>, %s: f32) -> tensor<8xf32> {
  %0 = linalg.pack %x padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<7xf32> -> tensor<2x4xf32>
  %1 = linalg.unpack %0 inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<2x4xf32> -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

func.func @pad_into_pack(%x: tensor<6xf32>, %a: tensor<2x4xf32>, %s: f32) -> tensor<2x4xf32> {
  %0 = tensor.pad %x low[0] high[2] {
  ^bb0(%i: index):
    tensor.yield %s : f32
  } : tensor<6xf32> to tensor<8xf32>
  %1 = linalg.pack %0 inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<8xf32> -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

// declines: the padding differs from the border
func.func @pad_into_pack(%x: tensor<6xf32>, %a: tensor<2x4xf32>, %s: f32, %t: f32) -> tensor<2x4xf32> {
  %0 = tensor.pad %x low[0] high[1] {
  ^bb0(%i: index):
    tensor.yield %t : f32
  } : tensor<6xf32> to tensor<7xf32>
  %1 = linalg.pack %0 padding_value(%s : f32) inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<7xf32> -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

// declines: the number of tiles may change
func.func @pad_into_pack(%x: tensor<3xf32>, %a: tensor<2x4xf32>, %s: f32) -> tensor<2x4xf32> {
  %0 = tensor.pad %x low[0] high[5] {
  ^bb0(%i: index):
    tensor.yield %s : f32
  } : tensor<3xf32> to tensor<8xf32>
  %1 = linalg.pack %0 inner_dims_pos = [0] inner_tiles = [4] into %a : tensor<8xf32> -> tensor<2x4xf32>
  return %1 : tensor<2x4xf32>
}

// -----

func.func @slice_into_unpack(%x: tensor<2x4xf32>, %b: tensor<8xf32>) -> tensor<6xf32> {
  %0 = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<2x4xf32> -> tensor<8xf32>
  %1 = tensor.extract_slice %0[0] [6] [1] : tensor<8xf32> to tensor<6xf32>
  return %1 : tensor<6xf32>
}

// -----

// declines: the number of tiles may change
func.func @slice_into_unpack(%x: tensor<2x4xf32>, %b: tensor<8xf32>) -> tensor<3xf32> {
  %0 = linalg.unpack %x inner_dims_pos = [0] inner_tiles = [4] into %b : tensor<2x4xf32> -> tensor<8xf32>
  %1 = tensor.extract_slice %0[0] [3] [1] : tensor<8xf32> to tensor<3xf32>
  return %1 : tensor<3xf32>
}
