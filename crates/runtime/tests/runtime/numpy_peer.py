"""Checks the files that numpy.rs wrote to this folder, and writes each array in other forms."""

import json
import math
from pathlib import Path

import numpy as np


def expected(name):
    *extents, kind = name.split("-")[1].split("x")
    if kind == "string":
        return np.array([["", "größe"], ["", ""]])
    shape = [int(extent) for extent in extents]
    dtype = "?" if kind == "bool" else f"{kind[0]}{int(kind[1:]) // 8}"
    return (np.arange(math.prod(shape)) % 256 % 100).astype(dtype).reshape(shape)


def check(found, wanted):
    assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), (found, wanted)
    assert np.array_equal(found, wanted), (found, wanted)


archive = np.load("ours.npz")
safetensors = Path("ours.safetensors").read_bytes()
data_start = 8 + int.from_bytes(safetensors[:8], "little")
table = json.loads(safetensors[8:data_start])
assert len(table) == len(archive.files) - 1

for name in archive.files:
    array = expected(name)
    check(archive[name], array)
    check(np.load(f"{name}.npy"), array)
    if name in table:
        start, end = table[name]["data_offsets"]
        data = safetensors[data_start + start : data_start + end]
        assert table[name]["dtype"] == name.split("-")[1].split("x")[-1].upper()
        check(np.frombuffer(data, array.dtype).reshape(table[name]["shape"]), array)

    fortran = array.copy(order="F")
    big_endian = fortran.astype(array.dtype.newbyteorder(">"))
    for version, form in enumerate([fortran, big_endian, big_endian.copy(order="C")], 1):
        with open(f"{name}.v{version}.npy", "wb") as file:
            np.lib.format.write_array(file, form, (version, 0))
    np.savez(f"{name}.stored.npz", array)
    np.savez_compressed(f"{name}.deflated.npz", x=big_endian)
