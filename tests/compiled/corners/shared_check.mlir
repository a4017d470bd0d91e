// Both inserts check that the stride is not 0, so the task's comparison is the one outside it.
func.func @main(%pair: tensor<2xf32>, %row: tensor<?xf32>, %stride: index, %n: index) -> tensor<?xf32> {
  %first = tensor.insert_slice %pair into %row[0] [2] [%stride] : tensor<2xf32> into tensor<?xf32>
  %r = scf.forall (%i) in (%n) shared_outs(%out = %first) -> tensor<?xf32> {
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %pair into %out[%i] [2] [%stride] : tensor<2xf32> into tensor<?xf32>
    }
  }
  return %r : tensor<?xf32>
}
