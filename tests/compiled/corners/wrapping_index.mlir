func.func @main(%x: tensor<?xi8>, %o: tensor<?xi8>) -> tensor<?xi8> {
  %r = linalg.generic {indexing_maps=[affine_map<(d)->(d*4611686018427387904)>, affine_map<(d)->(d)>], iterator_types=["parallel"]} ins(%x: tensor<?xi8>) outs(%o: tensor<?xi8>) {
  ^bb0(%a: i8, %b: i8):
    linalg.yield %a : i8
  } -> tensor<?xi8>
  return %r : tensor<?xi8>
}
