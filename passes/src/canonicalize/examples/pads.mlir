func.func @zero_pad(%a: tensor<4x?xf32>, %x: f32) -> tensor<4x?xf32> {
  %0 = tensor.pad %a low[0, 0] high[0, 0] {
  ^bb0(%p: index, %q: index):
    tensor.yield %x : f32
  } : tensor<4x?xf32> to tensor<4x?xf32>
  return %0 : tensor<4x?xf32>
}

// -----

// declines: the pad is marked `nofold`
func.func @zero_pad(%a: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %0 = tensor.pad %a nofold low[0] high[0] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// declines: the padding is negative
func.func @zero_pad(%a: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %0 = tensor.pad %a low[-1] high[1] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

// declines: the body has side effects or reads memory
func.func @zero_pad(%a: tensor<4xf32>, %x: f32, %m: memref<f32>) -> tensor<4xf32> {
  %0 = tensor.pad %a low[0] high[0] {
  ^bb0(%p: index):
    memref.store %x, %m[] : memref<f32>
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<4xf32>
  return %0 : tensor<4xf32>
}

// -----

func.func @pad_of_pad(%a: tensor<4xf32>, %x: f32) -> tensor<10xf32> {
  %0 = tensor.pad %a low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.pad %0 low[2] high[1] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<7xf32> to tensor<10xf32>
  return %1 : tensor<10xf32>
}

// -----

// declines: the borders differ
func.func @pad_of_pad(%a: tensor<4xf32>, %x: f32, %y: f32) -> tensor<10xf32> {
  %0 = tensor.pad %a low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.pad %0 low[2] high[1] {
  ^bb0(%p: index):
    tensor.yield %y : f32
  } : tensor<7xf32> to tensor<10xf32>
  return %1 : tensor<10xf32>
}

// -----

// declines: the border depends on the position
func.func @pad_of_pad(%a: tensor<4xf32>) -> tensor<10xf32> {
  %0 = tensor.pad %a low[1] high[2] {
  ^bb0(%p: index):
    %int = arith.index_cast %p : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.pad %0 low[2] high[1] {
  ^bb0(%p: index):
    %int = arith.index_cast %p : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<7xf32> to tensor<10xf32>
  return %1 : tensor<10xf32>
}

// -----

// declines: the pad is marked `nofold`
func.func @pad_of_pad(%a: tensor<4xf32>, %x: f32) -> tensor<10xf32> {
  %0 = tensor.pad %a nofold low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.pad %0 low[2] high[1] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<7xf32> to tensor<10xf32>
  return %1 : tensor<10xf32>
}

// -----

func.func @pad_of_fill(%x: f32, %d: tensor<4xf32>) -> tensor<7xf32> {
  %0 = linalg.fill ins(%x : f32) outs(%d : tensor<4xf32>) -> tensor<4xf32>
  %1 = tensor.pad %0 low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %1 : tensor<7xf32>
}

// -----

// declines: the border differs from the fill
func.func @pad_of_fill(%x: f32, %y: f32) -> tensor<7xf32> {
  %0 = tensor.splat %x : tensor<4xf32>
  %1 = tensor.pad %0 low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %y : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %1 : tensor<7xf32>
}

// -----

// declines: the pad is marked `nofold`
func.func @pad_of_fill(%x: f32) -> tensor<7xf32> {
  %0 = tensor.splat %x : tensor<4xf32>
  %1 = tensor.pad %0 nofold low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  return %1 : tensor<7xf32>
}

// -----

// declines: the new extents would have to be computed
func.func @pad_of_fill(%x: f32, %n: index) -> tensor<?xf32> {
  %0 = tensor.splat %x[%n] : tensor<?xf32>
  %1 = tensor.pad %0 low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<?xf32> to tensor<?xf32>
  return %1 : tensor<?xf32>
}

// -----

func.func @read_of_pad(%a: tensor<4xf32>, %x: f32, %low: index) -> tensor<3xf32> {
  %0 = tensor.pad %a low[%low] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<?xf32>
  %1 = tensor.extract_slice %0[%low] [3] [1] : tensor<?xf32> to tensor<3xf32>
  return %1 : tensor<3xf32>
}

// -----

// declines: the read may cross the edge of the source
func.func @read_of_pad(%a: tensor<4xf32>, %x: f32, %i: index) -> f32 {
  %0 = tensor.pad %a low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.extract %0[%i] : tensor<7xf32>
  return %1 : f32
}

// -----

// declines: the pad is marked `nofold`
func.func @read_of_pad(%a: tensor<4xf32>, %x: f32) -> tensor<4xf32> {
  %0 = tensor.pad %a nofold low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.extract_slice %0[1] [4] [1] : tensor<7xf32> to tensor<4xf32>
  return %1 : tensor<4xf32>
}

// -----

// declines: the border depends on the position
func.func @read_of_pad(%a: tensor<4xf32>) -> tensor<2xf32> {
  %0 = tensor.pad %a low[1] high[2] {
  ^bb0(%p: index):
    %int = arith.index_cast %p : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.extract_slice %0[5] [2] [1] : tensor<7xf32> to tensor<2xf32>
  return %1 : tensor<2xf32>
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @read_of_pad(%a: tensor<4xf32>, %x: f32) -> (tensor<7xf32>, tensor<2xf32>) {
  %0 = tensor.pad %a low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.extract_slice %0[5] [2] [1] : tensor<7xf32> to tensor<2xf32>
  return %0, %1 : tensor<7xf32>, tensor<2xf32>
}

// -----

// declines: the slice is updated in place and written back
func.func @read_of_pad(%a: tensor<4xf32>, %b: tensor<2xf32>, %x: f32) -> tensor<7xf32> {
  %0 = tensor.pad %a low[1] high[2] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<7xf32>
  %1 = tensor.extract_slice %0[2] [2] [1] : tensor<7xf32> to tensor<2xf32>
  %2 = linalg.exp ins(%b : tensor<2xf32>) outs(%1 : tensor<2xf32>) -> tensor<2xf32>
  %3 = tensor.insert_slice %2 into %0[2] [2] [1] : tensor<2xf32> into tensor<7xf32>
  return %3 : tensor<7xf32>
}

// -----

func.func @slice_across_pad(%a: tensor<8xf32>, %x: f32) -> tensor<5xf32> {
  %0 = tensor.pad %a low[4] high[4] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<8xf32> to tensor<16xf32>
  %1 = tensor.extract_slice %0[3] [5] [1] : tensor<16xf32> to tensor<5xf32>
  return %1 : tensor<5xf32>
}

// -----

// declines: it is not known how much of the border is read
func.func @slice_across_pad(%a: tensor<8xf32>, %x: f32, %i: index) -> tensor<5xf32> {
  %0 = tensor.pad %a low[4] high[4] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<8xf32> to tensor<16xf32>
  %1 = tensor.extract_slice %0[%i] [5] [1] : tensor<16xf32> to tensor<5xf32>
  return %1 : tensor<5xf32>
}

// -----

// declines: the tensor has other uses, so nothing would be saved
func.func @slice_across_pad(%a: tensor<8xf32>, %x: f32) -> (tensor<16xf32>, tensor<5xf32>) {
  %0 = tensor.pad %a low[4] high[4] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<8xf32> to tensor<16xf32>
  %1 = tensor.extract_slice %0[3] [5] [1] : tensor<16xf32> to tensor<5xf32>
  return %0, %1 : tensor<16xf32>, tensor<5xf32>
}

// -----

// declines: the border depends on the position
func.func @slice_across_pad(%a: tensor<8xf32>) -> tensor<5xf32> {
  %0 = tensor.pad %a low[4] high[4] {
  ^bb0(%p: index):
    %int = arith.index_cast %p : index to i32
    %float = arith.sitofp %int : i32 to f32
    tensor.yield %float : f32
  } : tensor<8xf32> to tensor<16xf32>
  %1 = tensor.extract_slice %0[3] [5] [1] : tensor<16xf32> to tensor<5xf32>
  return %1 : tensor<5xf32>
}

// -----

// declines: the pad is marked `nofold`
func.func @slice_across_pad(%a: tensor<8xf32>, %x: f32) -> tensor<5xf32> {
  %0 = tensor.pad %a nofold low[4] high[4] {
  ^bb0(%p: index):
    tensor.yield %x : f32
  } : tensor<8xf32> to tensor<16xf32>
  %1 = tensor.extract_slice %0[3] [5] [1] : tensor<16xf32> to tensor<5xf32>
  return %1 : tensor<5xf32>
}
