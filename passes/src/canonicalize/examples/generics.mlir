func.func @passed_through(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = tensor.empty() : tensor<4xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%x : tensor<4xf32>) outs(%0 : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    linalg.yield %in : f32
  } -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

// declines: the types differ in encoding or contradict each other
func.func @passed_through(%x: tensor<4xf32, "packed">, %y: tensor<4xf32>) -> tensor<4xf32> {
  %0 = linalg.copy ins(%x : tensor<4xf32, "packed">) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// declines: the copy goes to memory that was asked for by name
func.func @passed_through(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = bufferization.alloc_tensor() : tensor<4xf32>
  %1 = linalg.copy ins(%x : tensor<4xf32>) outs(%0 : tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func @uniform_input(%x: tensor<4xf32>, %scale: f32) -> tensor<4xf32> {
  %0 = tensor.splat %scale : tensor<4xf32>
  %1 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%0 : tensor<4xf32>) outs(%x : tensor<4xf32>) {
  ^bb0(%in: f32, %out: f32):
    %2 = arith.mulf %in, %out : f32
    linalg.yield %2 : f32
  } -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func @idle_operands(%x: tensor<4xi32>, %y: tensor<4xi32>) -> tensor<4xi32> {
  %0:2 = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%x, %x : tensor<4xi32>, tensor<4xi32>) outs(%x, %y : tensor<4xi32>, tensor<4xi32>) {
  ^bb0(%a: i32, %b: i32, %c: i32, %d: i32):
    %1 = arith.muli %a, %b : i32
    %2 = arith.addi %a, %d : i32
    linalg.yield %1, %2 : i32, i32
  } -> (tensor<4xi32>, tensor<4xi32>)
  return %0#0 : tensor<4xi32>
}

// -----

// declines: the operand is all that gives a loop its extent
func.func @idle_operands(%x: tensor<6xi32>, %window: tensor<3xi32>, %y: tensor<4xi32>) -> tensor<4xi32> {
  %0 = linalg.generic {indexing_maps = [affine_map<(i, k) -> (i + k)>, affine_map<(i, k) -> (k)>, affine_map<(i, k) -> (i)>], iterator_types = ["parallel", "reduction"]} ins(%x, %window : tensor<6xi32>, tensor<3xi32>) outs(%y : tensor<4xi32>) {
  ^bb0(%a: i32, %b: i32, %sum: i32):
    %1 = arith.addi %a, %sum : i32
    linalg.yield %1 : i32
  } -> tensor<4xi32>
  return %0 : tensor<4xi32>
}

// -----

func.func @idle_destination(%x: tensor<4xf32>, %y: tensor<4xf32>, %s: f32) -> tensor<4xf32> {
  %0 = linalg.fill ins(%s : f32) outs(%y : tensor<4xf32>) -> tensor<4xf32>
  %1 = linalg.exp ins(%x : tensor<4xf32>) outs(%0 : tensor<4xf32>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

func.func @idle_operands(%a: tensor<?xi32>, %b: tensor<?x?xi32>, %c: tensor<?xi32>) -> tensor<?xi32> {
  %r:3 = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>], iterator_types = ["parallel", "reduction"]} outs(%a, %b, %c : tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>) {
  ^bb0(%x: i32, %y: i32, %z: i32):
    %s = arith.muli %x, %x : i32
    %t = arith.addi %y, %z : i32
    %u = arith.muli %z, %z : i32
    linalg.yield %s, %t, %u : i32, i32, i32
  } -> (tensor<?xi32>, tensor<?x?xi32>, tensor<?xi32>)
  return %r#0 : tensor<?xi32>
}
