"""Calls model.so, the bundle of bundles/layer.mlir, on arrays of many layouts."""

import os

import numpy as np
from kerf_bundle import Bundle, BundleError

model = Bundle("model.so", threads=2)
random = np.random.default_rng(0)
big = random.integers(-4, 5, (400, 400)).astype(np.float32)
weight = big[:96, :96].copy()

for x in [
    big[:70, :96].copy(),
    big[3:203, 5:101],
    big[::-2, 96:0:-1],
    big[:96, :50].T,
    np.broadcast_to(big[0, :96], (9, 96)),
    big[:0, :96],
]:
    expected = [x @ weight, x + x]
    dense = [np.full(x.shape, np.nan, np.float32) for _ in expected]
    strided = [np.full(x.shape[::-1], np.nan, np.float32).T[::-1] for _ in expected]
    for out in [(), dense, strided]:
        for result, wanted in zip(model(x, weight, out=out), expected, strict=True):
            np.testing.assert_array_equal(result, wanted)

# A result may overwrite an argument.
x = big[:70, :96].copy()
expected = [x @ weight, x + x]
np.testing.assert_array_equal(model(x, weight, out=[x, np.empty_like(x)]), expected)

try:
    model(x.astype(np.float64), weight)
    raise AssertionError("f64 passed for f32")
except BundleError as error:
    assert error.status == 3 and "argument 0 must be tensor<?x96xf32>" in str(error)

# A forked child has none of the instance's threads, and still calls and closes it.
if not (child := os.fork()):
    is_right = np.array_equal(
        model(big[:, :96], weight)[0], np.einsum("ik,kj", big[:, :96], weight)
    )
    del model
    os._exit(not is_right)
assert os.waitpid(child, 0)[1] == 0

# Results outlive the instance.
kept, _ = model(weight, weight)
del model
np.testing.assert_array_equal(kept, weight @ weight)
