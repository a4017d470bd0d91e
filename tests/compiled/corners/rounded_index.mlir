func.func @main(%x: tensor<?xf32>, %o: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %e = tensor.empty(%n) : tensor<?xf32>
  %p = linalg.generic {indexing_maps=[affine_map<(i)->(i floordiv 2)>, affine_map<(i)->(i)>], iterator_types=["parallel"]} ins(%x: tensor<?xf32>) outs(%e: tensor<?xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<?xf32>
  %r = linalg.generic {indexing_maps=[affine_map<(i,j)->(i*2)>, affine_map<(i,j)->(i,j)>], iterator_types=["parallel","parallel"]} ins(%p: tensor<?xf32>) outs(%o: tensor<?x?xf32>) {
  ^bb0(%a: f32, %b: f32):
    linalg.yield %a : f32
  } -> tensor<?x?xf32>
  return %r : tensor<?x?xf32>
}
