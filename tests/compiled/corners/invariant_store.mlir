func.func @main(%x: tensor<?xf32>, %o: tensor<?xf32>) -> tensor<?xf32> {
  %r = linalg.generic {indexing_maps=[affine_map<(d)->(d)>, affine_map<(d)->(100000000000)>], iterator_types=["reduction"]} ins(%x: tensor<?xf32>) outs(%o: tensor<?xf32>) {
  ^bb0(%a: f32, %b: f32):
    %s = arith.addf %b, %a : f32
    linalg.yield %s : f32
  } -> tensor<?xf32>
  return %r : tensor<?xf32>
}
