// Looks rows up in a `ui8fused` table, and dequantizes them. The table is passed as its bytes:
// each row is its codes, then a scale and an offset as little-endian f32.

// The f32 whose bytes start at %at.
func.func private @read_f32(%row: tensor<?xi8>, %at: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %eight = arith.constant 8 : i32
  %bytes = tensor.extract_slice %row[%at] [4] [1] : tensor<?xi8> to tensor<4xi8>
  %bits = scf.for %i = %c0 to %c4 step %c1 iter_args(%low = %zero) -> i32 {
    %byte = tensor.extract %bytes[%i] : tensor<4xi8>
    %wide = arith.extui %byte : i8 to i32
    %place = arith.index_cast %i : index to i32
    %shift = arith.muli %place, %eight : i32
    %high = arith.shli %wide, %shift : i32
    %both = arith.ori %low, %high : i32
    scf.yield %both : i32
  }
  %value = arith.bitcast %bits : i32 to f32
  return %value : f32
}

func.func @main(%table: tensor<?x?xi8>, %rows: tensor<?xindex>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %count = tensor.dim %rows, %c0 : tensor<?xindex>
  %row_bytes = tensor.dim %table, %c1 : tensor<?x?xi8>
  %offset_at = arith.subi %row_bytes, %c4 : index
  %width = arith.subi %offset_at, %c4 : index
  %empty = tensor.empty(%count, %width) : tensor<?x?xf32>
  %result = scf.for %i = %c0 to %count step %c1 iter_args(%done = %empty) -> tensor<?x?xf32> {
    %number = tensor.extract %rows[%i] : tensor<?xindex>
    %row = tensor.extract_slice %table[%number, 0] [1, %row_bytes] [1, 1] : tensor<?x?xi8> to tensor<?xi8>
    %scale = func.call @read_f32(%row, %width) : (tensor<?xi8>, index) -> f32
    %offset = func.call @read_f32(%row, %offset_at) : (tensor<?xi8>, index) -> f32
    %codes = tensor.extract_slice %row[0] [%width] [1] : tensor<?xi8> to tensor<?xi8>
    %place = tensor.extract_slice %done[%i, 0] [1, %width] [1, 1] : tensor<?x?xf32> to tensor<?xf32>
    %reals = linalg.generic {indexing_maps = [affine_map<(j) -> (j)>, affine_map<(j) -> (j)>], iterator_types = ["parallel"]}
        ins(%codes : tensor<?xi8>) outs(%place : tensor<?xf32>) {
    ^bb0(%code: i8, %unused: f32):
      %steps = arith.uitofp %code : i8 to f32
      %scaled = arith.mulf %steps, %scale : f32
      %real = arith.addf %scaled, %offset : f32
      linalg.yield %real : f32
    } -> tensor<?xf32>
    %next = tensor.insert_slice %reals into %done[%i, 0] [1, %width] [1, 1] : tensor<?xf32> into tensor<?x?xf32>
    scf.yield %next : tensor<?x?xf32>
  }
  return %result : tensor<?x?xf32>
}
