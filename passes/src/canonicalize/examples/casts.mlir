func.func @identity_cast(%a: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @cast_of_cast(%a: tensor<4x?xf32>) -> tensor<?x8xf32> {
  %0 = tensor.cast %a : tensor<4x?xf32> to tensor<?x?xf32>
  %1 = tensor.cast %0 : tensor<?x?xf32> to tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// -----

// declines: the outer types differ in encoding or contradict
func.func @cast_of_cast(%a: tensor<4xf32>) -> tensor<8xf32> {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<8xf32>
  return %1 : tensor<8xf32>
}

// -----

// declines: the middle type asserts more than the outer two
func.func @cast_of_cast(%a: tensor<?x?xf32>) -> tensor<?x8xf32> {
  %0 = tensor.cast %a : tensor<?x?xf32> to tensor<4x?xf32>
  %1 = tensor.cast %0 : tensor<4x?xf32> to tensor<?x8xf32>
  return %1 : tensor<?x8xf32>
}

// -----

func.func @bitcast_of_bitcast(%a: tensor<4xi32>) -> tensor<4xf32> {
  %0 = tensor.bitcast %a : tensor<4xi32> to tensor<4xui32>
  %1 = tensor.bitcast %0 : tensor<4xui32> to tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func @cast_into_consumer(%a: tensor<4xf32>, %i: index) -> f32 {
  %0 = tensor.cast %a : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.extract %0[%i] : tensor<?xf32>
  return %1 : f32
}

// -----

// declines: the op would not verify
func.func @cast_into_consumer(%a: tensor<f32>, %i: index) -> index {
  %0 = tensor.cast %a : tensor<f32> to tensor<*xf32>
  %1 = tensor.dim %0, %i : tensor<*xf32>
  return %1 : index
}

// -----

func.func @cast_into_producer(%a: tensor<16xf32>, %n: index) -> tensor<4xf32> {
  %0 = tensor.extract_slice %a[2] [%n] [1] : tensor<16xf32> to tensor<?xf32>
  %1 = tensor.cast %0 : tensor<?xf32> to tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

// declines: the cast does not always run when its source does
func.func @cast_into_producer(%a: tensor<16xf32>, %b: tensor<4xf32>, %n: index, %take: i1) -> tensor<4xf32> {
  %0 = tensor.extract_slice %a[2] [%n] [1] : tensor<16xf32> to tensor<?xf32>
  %1 = scf.if %take -> tensor<4xf32> {
    %2 = tensor.cast %0 : tensor<?xf32> to tensor<4xf32>
    scf.yield %2 : tensor<4xf32>
  } else {
    scf.yield %b : tensor<4xf32>
  }
  return %1 : tensor<4xf32>
}

// -----

// declines: an assertion on the real extents could come true
func.func @cast_into_producer(%c: i1, %a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %0 = scf.if %c -> tensor<?xf32> {
    scf.yield %a : tensor<?xf32>
  } else {
    scf.yield %b : tensor<?xf32>
  }
  %1 = tensor.dim %0, %c0 : tensor<?xf32>
  %2 = arith.cmpi eq, %1, %c4 : index
  cf.assert %2, "expected four elements"
  %3 = tensor.cast %0 : tensor<?xf32> to tensor<4xf32>
  return %3 : tensor<4xf32>
}
