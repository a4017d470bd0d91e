func.func @main(%x: tensor<?xf32>, %c: i1) -> tensor<?xf32> {
  linalg.generic {indexing_maps=[affine_map<(d)->(d)>], iterator_types=["parallel"]} ins(%x: tensor<?xf32>) {
  ^bb0(%a: f32):
    cf.assert %c, "no"
    linalg.yield
  }
  return %x : tensor<?xf32>
}
