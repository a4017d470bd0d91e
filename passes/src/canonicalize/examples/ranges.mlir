func.func @only_number(%x: tensor<64xf32>) -> tensor<64xf32> {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c64 = arith.constant 64 : index
  %0 = scf.for %i = %c0 to %c64 step %c8 iter_args(%t = %x) -> (tensor<64xf32>) {
    %n = affine.min affine_map<(d0) -> (64 - d0, 8)>(%i)
    %1 = tensor.extract_slice %t[%i] [%n] [1] : tensor<64xf32> to tensor<?xf32>
    %2 = linalg.exp ins(%1 : tensor<?xf32>) outs(%1 : tensor<?xf32>) -> tensor<?xf32>
    %3 = tensor.insert_slice %2 into %t[%i] [%n] [1] : tensor<?xf32> into tensor<64xf32>
    scf.yield %3 : tensor<64xf32>
  }
  return %0 : tensor<64xf32>
}

// -----

func.func @ordered_comparison(%x: i8) -> i1 {
  %limit = arith.constant 256 : i32
  %0 = arith.extui %x : i8 to i32
  %1 = arith.cmpi slt, %0, %limit : i32
  return %1 : i1
}

// -----

func.func @ordered_operands(%x: i8) -> i32 {
  %zero = arith.constant 0 : i32
  %0 = arith.extui %x : i8 to i32
  %1 = arith.maxsi %0, %zero : i32
  return %1 : i32
}
