func.func @main(%x: tensor<?xf32>, %t: tensor<4xf32>, %i: index, %o: tensor<f32>) -> tensor<f32> {
  %r = linalg.generic {indexing_maps=[affine_map<(d)->(d)>, affine_map<(d)->()>], iterator_types=["reduction"]} ins(%x: tensor<?xf32>) outs(%o: tensor<f32>) {
  ^bb0(%a: f32, %b: f32):
    %e = tensor.extract %t[%i] : tensor<4xf32>
    %m = arith.mulf %a, %e : f32
    %s = arith.addf %b, %m : f32
    linalg.yield %s : f32
  } -> tensor<f32>
  return %r : tensor<f32>
}
