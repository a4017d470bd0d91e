func.func @constant_if(%a: tensor<4xf32>, %b: tensor<4xf32>) -> tensor<4xf32> {
  %true = arith.constant true
  %0 = scf.if %true -> tensor<4xf32> {
    %1 = linalg.exp ins(%a : tensor<4xf32>) outs(%b : tensor<4xf32>) -> tensor<4xf32>
    scf.yield %1 : tensor<4xf32>
  } else {
    scf.yield %b : tensor<4xf32>
  }
  return %0 : tensor<4xf32>
}

// -----

func.func @plain_region(%x: f32) -> f32 {
  %0 = scf.execute_region -> f32 {
    %1 = arith.negf %x : f32
    scf.yield %1 : f32
  }
  return %0 : f32
}

// -----

// declines: the region asks to stay
func.func @plain_region(%x: f32) -> f32 {
  %0 = scf.execute_region -> f32 no_inline {
    %1 = arith.negf %x : f32
    scf.yield %1 : f32
  }
  return %0 : f32
}

// -----

func.func @implied_condition(%take: i1, %a: f32, %b: f32) -> f32 {
  %0 = scf.if %take -> f32 {
    %1 = arith.select %take, %a, %b : f32
    %2 = arith.negf %1 : f32
    scf.yield %2 : f32
  } else {
    scf.yield %b : f32
  }
  return %0 : f32
}

// -----

func.func @negated_if(%take: i1, %x: f32) -> f32 {
  %true = arith.constant true
  %0 = arith.xori %take, %true : i1
  %1 = scf.if %0 -> f32 {
    %2 = arith.negf %x : f32
    scf.yield %2 : f32
  } else {
    scf.yield %x : f32
  }
  return %1 : f32
}

// -----

func.func @if_to_select(%take: i1, %a: f32, %b: f32) -> f32 {
  %0 = scf.if %take -> f32 {
    scf.yield %a : f32
  } else {
    scf.yield %b : f32
  }
  return %0 : f32
}

// -----

func.func @empty_else(%take: i1, %x: f32, %m: memref<f32>) {
  scf.if %take {
    memref.store %x, %m[] : memref<f32>
  } else {
  }
  return
}

// -----

func.func @nested_ifs(%a: i1, %b: i1, %x: f32, %m: memref<f32>) {
  scf.if %a {
    scf.if %b {
      memref.store %x, %m[] : memref<f32>
    }
  }
  return
}

// -----

func.func @adjacent_ifs(%take: i1, %x: f32) -> f32 {
  %0 = scf.if %take -> f32 {
    %1 = arith.negf %x : f32
    scf.yield %1 : f32
  } else {
    scf.yield %x : f32
  }
  %2 = scf.if %take -> f32 {
    scf.yield %0 : f32
  } else {
    %3 = math.absf %0 : f32
    scf.yield %3 : f32
  }
  return %2 : f32
}

// -----

func.func @straight_branch(%x: f32) -> f32 {
  cf.br ^next(%x : f32)
^next(%y: f32):
  %0 = arith.negf %y : f32
  return %0 : f32
}
