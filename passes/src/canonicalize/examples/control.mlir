func.func @static_if(%a: tensor<4x2xf32>, %b: tensor<4x3xf32>, %take: i1) -> tensor<?x?xf32> {
  %0 = scf.if %take -> tensor<?x?xf32> {
    %1 = tensor.cast %a : tensor<4x2xf32> to tensor<?x?xf32>
    scf.yield %1 : tensor<?x?xf32>
  } else {
    %1 = tensor.cast %b : tensor<4x3xf32> to tensor<?x?xf32>
    scf.yield %1 : tensor<?x?xf32>
  }
  return %0 : tensor<?x?xf32>
}

// -----

func.func @static_for(%a: tensor<8xf32>, %x: f32, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = tensor.cast %a : tensor<8xf32> to tensor<?xf32>
  %1 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %0) -> (tensor<?xf32>) {
    %2 = tensor.insert %x into %t[%i] : tensor<?xf32>
    scf.yield %2 : tensor<?xf32>
  }
  return %1 : tensor<?xf32>
}

// -----

// declines: the shape may change from one trip to the next
func.func @static_for(%a: tensor<8xf32>, %n: index) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = tensor.cast %a : tensor<8xf32> to tensor<?xf32>
  %1 = scf.for %i = %c0 to %n step %c1 iter_args(%t = %0) -> (tensor<?xf32>) {
    %2 = tensor.dim %t, %c0 : tensor<?xf32>
    %3 = arith.subi %2, %c1 : index
    %4 = tensor.extract_slice %t[1] [%3] [1] : tensor<?xf32> to tensor<?xf32>
    scf.yield %4 : tensor<?xf32>
  }
  return %1 : tensor<?xf32>
}

// -----

func.func @static_forall(%a: tensor<8xf32>, %s: tensor<1xf32>) -> tensor<?xf32> {
  %0 = tensor.cast %a : tensor<8xf32> to tensor<?xf32>
  %1 = scf.forall (%i) in (4) shared_outs(%t = %0) -> (tensor<?xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %s into %t[%i] [1] [1] : tensor<1xf32> into tensor<?xf32>
    }
  }
  return %1 : tensor<?xf32>
}

// -----

// declines: a write would be out of bounds
func.func @static_forall(%a: tensor<8xf32>, %s: tensor<1xf32>, %n: index) -> tensor<?xf32> {
  %0 = tensor.cast %a : tensor<8xf32> to tensor<?xf32>
  %1 = scf.forall (%i) in (%n) shared_outs(%t = %0) -> (tensor<?xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %s into %t[9] [1] [1] : tensor<1xf32> into tensor<?xf32>
    }
  }
  return %1 : tensor<?xf32>
}

// -----

func.func @constant_bounds(%row: tensor<2xf32>, %a: tensor<8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c8 = arith.constant 8 : index
  %0 = scf.forall (%i) = (%c0) to (%c8) step (%c2) shared_outs(%out = %a) -> tensor<8xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %out[%i] [2] [1] : tensor<2xf32> into tensor<8xf32>
    }
  }
  return %0 : tensor<8xf32>
}
