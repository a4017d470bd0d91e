func.func @short_for(%tile: tensor<4xf32>, %d: tensor<4xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %0 = scf.for %i = %c0 to %c4 step %c4 iter_args(%t = %d) -> tensor<4xf32> {
    %1 = tensor.insert_slice %tile into %t[%i] [4] [1] : tensor<4xf32> into tensor<4xf32>
    scf.yield %1 : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}

// -----

// declines: the loop may run more than once
func.func @short_for(%tile: tensor<4xf32>, %d: tensor<8xf32>) -> tensor<8xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %0 = scf.for %i = %c0 to %c5 step %c4 iter_args(%t = %d) -> tensor<8xf32> {
    %1 = tensor.insert_slice %tile into %t[%i] [4] [1] : tensor<4xf32> into tensor<8xf32>
    scf.yield %1 : tensor<8xf32>
  }
  return %0 : tensor<8xf32>
}

// -----

func.func @short_parallel_loop(%x: tensor<4xf32>, %t: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %0 = scf.forall (%i, %j) in (1, 1) shared_outs(%out = %t) -> (tensor<8x4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %out[%i, %j] [1, 4] [1, 1] : tensor<4xf32> into tensor<8x4xf32>
    }
  }
  return %0 : tensor<8x4xf32>
}

// -----

// declines: the loop is mapped to a device
func.func @short_parallel_loop(%x: tensor<4xf32>, %t: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %0 = scf.forall (%i, %j) in (1, 1) shared_outs(%out = %t) -> (tensor<8x4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %out[%i, %j] [1, 4] [1, 1] : tensor<4xf32> into tensor<8x4xf32>
    }
  } {mapping = [#gpu.thread<y>, #gpu.thread<x>]}
  return %0 : tensor<8x4xf32>
}

// -----

func.func @short_while(%x: i32) -> i32 {
  %false = arith.constant false
  %0 = scf.while (%a = %x) : (i32) -> i32 {
    %1 = arith.muli %a, %a : i32
    scf.condition(%false) %1 : i32
  } do {
  ^bb0(%b: i32):
    scf.yield %b : i32
  }
  return %0 : i32
}

// -----

func.func @unmoving_counter(%x: tensor<4xf32>, %t: tensor<8x4xf32>) -> tensor<8x4xf32> {
  %0 = scf.forall (%i, %j) in (3, 1) shared_outs(%out = %t) -> (tensor<8x4xf32>) {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %out[%i, %j] [1, 4] [1, 1] : tensor<4xf32> into tensor<8x4xf32>
    }
  }
  return %0 : tensor<8x4xf32>
}

// -----

func.func @last_yield(%a: f32, %b: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = arith.constant 5 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> (f32) {
    scf.yield %b : f32
  }
  return %0 : f32
}

// -----

// declines: the loop may not run
func.func @last_yield(%a: f32, %b: f32, %n: index) -> f32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %0 = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a) -> (f32) {
    scf.yield %b : f32
  }
  return %0 : f32
}
