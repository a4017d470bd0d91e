func.func @full_mask(%x: tensor<?xf32>, %i: index, %s: f32) -> vector<4xf32> {
  %0 = vector.constant_mask [4] : vector<4xi1>
  %1 = vector.mask %0 { vector.transfer_read %x[%i], %s {in_bounds = [true]} : tensor<?xf32>, vector<4xf32> } : vector<4xi1> -> vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @transfer_in_bounds(%x: tensor<8xf32>, %s: f32) -> vector<4xf32> {
  %0 = arith.constant 4 : index
  %1 = vector.transfer_read %x[%0], %s : tensor<8xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

// declines: some lanes may be out of bounds
func.func @transfer_in_bounds(%x: tensor<8xf32>, %i: index, %s: f32) -> vector<4xf32> {
  %0 = vector.transfer_read %x[%i], %s : tensor<8xf32>, vector<4xf32>
  return %0 : vector<4xf32>
}

// -----

func.func @vector_of_fill(%x: tensor<8xf32>, %i: index, %s: f32, %t: f32) -> vector<4xf32> {
  %0 = linalg.fill ins(%t : f32) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  %1 = vector.transfer_read %0[%i], %s {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

// declines: some lanes may be masked off
func.func @vector_of_fill(%x: tensor<8xf32>, %i: index, %s: f32, %t: f32) -> vector<4xf32> {
  %0 = linalg.fill ins(%t : f32) outs(%x : tensor<8xf32>) -> tensor<8xf32>
  %1 = vector.create_mask %i : vector<4xi1>
  %2 = vector.transfer_read %0[%i], %s, %1 {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
  return %2 : vector<4xf32>
}

// -----

func.func @vector_of_write(%v: vector<4xf32>, %x: tensor<?xf32>, %i: index, %s: f32) -> vector<4xf32> {
  %0 = vector.transfer_write %v, %x[%i] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  %1 = vector.transfer_read %0[%i], %s {in_bounds = [true]} : tensor<?xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

// declines: the write may have only some of the lanes
func.func @vector_of_write(%v: vector<4xf32>, %x: tensor<?xf32>, %i: index, %j: index, %s: f32) -> vector<4xf32> {
  %0 = vector.transfer_write %v, %x[%i] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  %1 = vector.transfer_read %0[%j], %s {in_bounds = [true]} : tensor<?xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @vector_of_slice(%x: tensor<8x16xf32>, %i: index, %j: index, %s: f32) -> vector<4xf32> {
  %0 = tensor.extract_slice %x[%j, 2] [1, 8] [1, 1] : tensor<8x16xf32> to tensor<8xf32>
  %1 = vector.transfer_read %0[%i], %s {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

// declines: the slice has gaps
func.func @vector_of_slice(%x: tensor<16xf32>, %i: index, %s: f32) -> vector<4xf32> {
  %0 = tensor.extract_slice %x[0] [8] [2] : tensor<16xf32> to tensor<8xf32>
  %1 = vector.transfer_read %0[%i], %s {in_bounds = [true]} : tensor<8xf32>, vector<4xf32>
  return %1 : vector<4xf32>
}

// -----

func.func @vector_written_back(%x: tensor<?xf32>, %i: index, %s: f32) -> tensor<?xf32> {
  %0 = vector.transfer_read %x[%i], %s : tensor<?xf32>, vector<4xf32>
  %1 = vector.transfer_write %0, %x[%i] : vector<4xf32>, tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @overwritten_vector(%v: vector<4xf32>, %w: vector<4xf32>, %x: tensor<?xf32>, %i: index) -> tensor<?xf32> {
  %0 = vector.transfer_write %v, %x[%i] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  %1 = vector.transfer_write %w, %0[%i] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

// declines: the earlier write may be read
func.func @overwritten_vector(%v: vector<4xf32>, %x: tensor<?xf32>, %i: index, %j: index, %s: f32) -> tensor<?xf32> {
  %0 = vector.transfer_write %v, %x[%i] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  %1 = vector.transfer_read %0[%j], %s {in_bounds = [true]} : tensor<?xf32>, vector<4xf32>
  %2 = vector.transfer_write %1, %0[%i] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  return %2 : tensor<?xf32>
}

// -----

func.func @insert_of_vector(%v: vector<4xf32>, %a: tensor<4xf32>, %x: tensor<16xf32>, %i: index) -> tensor<16xf32> {
  %0 = arith.constant 0 : index
  %1 = vector.transfer_write %v, %a[%0] {in_bounds = [true]} : vector<4xf32>, tensor<4xf32>
  %2 = tensor.insert_slice %1 into %x[%i] [4] [1] : tensor<4xf32> into tensor<16xf32>
  return %2 : tensor<16xf32>
}

// -----

// declines: the vector is only a part of the tile
func.func @insert_of_vector(%v: vector<4xf32>, %a: tensor<6xf32>, %x: tensor<16xf32>, %i: index) -> tensor<16xf32> {
  %0 = arith.constant 0 : index
  %1 = vector.transfer_write %v, %a[%0] {in_bounds = [true]} : vector<4xf32>, tensor<6xf32>
  %2 = tensor.insert_slice %1 into %x[%i] [6] [1] : tensor<6xf32> into tensor<16xf32>
  return %2 : tensor<16xf32>
}
