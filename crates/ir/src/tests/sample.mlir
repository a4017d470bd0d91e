// What random_calls.rs starts from: a few ops of each dialect that Kerf compiles.
#id = affine_map<(i, j) -> (i, j)>
func.func @structured(%a: tensor<2x2xf32>, %v: tensor<2xf32>, %x: f32) -> tensor<2x2xf32> {
  %e = tensor.empty() : tensor<2x2xf32>
  %f = linalg.fill ins(%x : f32) outs(%e : tensor<2x2xf32>) -> tensor<2x2xf32>
  %m = linalg.matmul ins(%a, %a : tensor<2x2xf32>, tensor<2x2xf32>) outs(%f : tensor<2x2xf32>) -> tensor<2x2xf32>
  %t = linalg.transpose ins(%m : tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) permutation = [1, 0]
  %r = linalg.reduce { arith.addf } ins(%t : tensor<2x2xf32>) outs(%v : tensor<2xf32>) dimensions = [1]
  %b = linalg.broadcast ins(%r : tensor<2xf32>) outs(%e : tensor<2x2xf32>) dimensions = [0]
  %p = linalg.map { math.exp } ins(%b : tensor<2x2xf32>) outs(%e : tensor<2x2xf32>)
  %s2 = linalg.add ins(%v, %v : tensor<2xf32>, tensor<2xf32>) outs(%v : tensor<2xf32>) -> tensor<2xf32>
  %g = linalg.generic {indexing_maps = [#id, #id], iterator_types = ["parallel", "parallel"]}
      ins(%p : tensor<2x2xf32>) outs(%e : tensor<2x2xf32>) {
  ^bb0(%in: f32, %out: f32):
    %i = linalg.index 0 : index
    %y = tensor.extract %v[%i] : tensor<2xf32>
    linalg.yield %y : f32
  } -> tensor<2x2xf32>
  %s = tosa.abs %g : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return %s : tensor<2x2xf32>
}
func.func @slices(%a: tensor<?x4xf32>, %x: f32) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?x4xf32>
  %s = tensor.extract_slice %a[%c0, 0] [1, 4] [1, 1] : tensor<?x4xf32> to tensor<4xf32>
  %e = tensor.expand_shape %s [[0, 1]] output_shape [2, 2] : tensor<4xf32> into tensor<2x2xf32>
  %c = tensor.collapse_shape %e [[0, 1]] : tensor<2x2xf32> into tensor<4xf32>
  %p = tensor.pad %c low[1] high[%n] {
  ^bb0(%i: index):
    tensor.yield %x : f32
  } : tensor<4xf32> to tensor<?xf32>
  %j = tensor.concat dim(0) %c, %p : (tensor<4xf32>, tensor<?xf32>) -> tensor<?xf32>
  %all = scf.forall (%i) in (%n) shared_outs(%o = %a) -> tensor<?x4xf32> {
    %k = affine.apply affine_map<(i)[n] -> (n - i - 1)>(%i)[%n]
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %c into %o[%k, 0] [1, 4] [1, 1] : tensor<4xf32> into tensor<?x4xf32>
    }
  }
  return %n : index
}
func.func @control(%n: index, %flag: i1, %m: memref<8xf32>) -> index {
  %r = scf.for %i = %n to %n step %n iter_args(%a = %n) -> index {
    %s = scf.if %flag -> index {
      scf.yield %a : index
    } else {
      %c = func.call @control(%i, %flag, %m) : (index, i1, memref<8xf32>) -> index
      scf.yield %c : index
    }
    scf.yield %s : index
  }
  %w = scf.while (%a = %r) : (index) -> index {
    scf.condition(%flag) %a : index
  } do {
  ^bb0(%b: index):
    scf.yield %b : index
  }
  scf.parallel (%i) = (%n) to (%n) step (%n) {
    %view = memref.subview %m[%i] [4] [1] : memref<8xf32> to memref<4xf32, strided<[1], offset: ?>>
    %v = vector.load %m[%i] : memref<8xf32>, vector<4xf32>
    %x = memref.load %m[%i] : memref<8xf32>
  }
  cf.cond_br %flag, ^exit(%w : index), ^other
^other:
  %sum = arith.addi %w, %r : index
  cf.br ^exit(%sum : index)
^exit(%result: index):
  return %result : index
}
