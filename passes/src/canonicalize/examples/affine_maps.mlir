func.func @beaten_result(%t: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %t, %c0 : tensor<?xf32>
  %0 = affine.min affine_map<(d0) -> (d0 + 4, d0 + 1, 16)>(%n)
  return %0 : index
}

// -----

func.func @composed_map(%i: index, %j: index) -> index {
  %c3 = arith.constant 3 : index
  %0 = affine.apply affine_map<(d0) -> (d0 * 8)>(%i)
  %1 = affine.min affine_map<(d0, d1, d2) -> (d0 + d1, 30)>(%0, %c3, %j)
  return %1 : index
}

// -----

// declines: the map would be too long, or be simplified wrongly
func.func @composed_map(%i: index, %j: index) -> index {
  %0 = affine.apply affine_map<(d0, d1) -> (d0 * 3 + d1 * 5 + 7)>(%i, %j)
  %1 = affine.apply affine_map<(d0) -> (d0 mod 3 + d0 mod 5 + d0 mod 7 + d0 mod 11 + d0 mod 13)>(%0)
  return %1 : index
}

// -----

func.func @known_coordinates(%i: index, %j: index) -> (index, index) {
  %0 = affine.linearize_index disjoint [%i, %j] by (4, 8) : index
  %1:2 = affine.delinearize_index %0 into (4, 8) : index, index
  return %1#0, %1#1 : index, index
}

// -----

// declines: a coordinate may exceed its extent
func.func @known_coordinates(%i: index, %j: index) -> (index, index) {
  %0 = affine.linearize_index [%i, %j] by (4, 8) : index
  %1:2 = affine.delinearize_index %0 into (4, 8) : index, index
  return %1#0, %1#1 : index, index
}

// -----

func.func @known_position(%at: index) -> index {
  %0:2 = affine.delinearize_index %at into (4, 8) : index, index
  %1 = affine.linearize_index [%0#0, %0#1] by (4, 8) : index
  return %1 : index
}
