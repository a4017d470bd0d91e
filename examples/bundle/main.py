"""Calls model.so, the bundle of model.mlir."""

import numpy as np
from kerf_bundle import Bundle

model = Bundle("model.so")
table = np.ones((8, 3), np.float32)
[product] = model(table[::2], 0, 4)
model(table, 4, 4, out=[product])
print(product[0])
