"""Compiling and calling, passes, checks and proofs."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import kerf
import ml_dtypes
import numpy as np
import pytest

ROW = """func.func @main(%m: tensor<?x3xf32> {kerf.name = "m"}, %i: index {kerf.name = "i"}) -> tensor<3xf32> {
  %any = tensor.cast %m : tensor<?x3xf32> to tensor<?x?xf32>
  %row = tensor.extract_slice %any[%i, 0] [1, 3] [1, 1] : tensor<?x?xf32> to tensor<3xf32>
  %r = arith.mulf %row, %row : tensor<3xf32>
  return %r : tensor<3xf32>
}"""
TABLE = np.arange(24, dtype=np.float32).reshape(8, 3)


@pytest.fixture(scope="module")
def row():
    return kerf.compile(ROW)


class Foreign:
    """A tensor that offers DLPack alone."""

    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__


class Legacy(Foreign):
    def __init__(self, array):
        self.__dlpack__ = lambda: array.__dlpack__()


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda it: it[::-1].copy()[::-1],
        lambda it: it.astype(">f4"),
        unaligned,
        Foreign,
        Legacy,
        np.ndarray.tolist,
    ],
)
def test_an_argument_may_take_any_form(row, form):
    np.testing.assert_array_equal(row(form(TABLE), 5), TABLE[5] ** 2)


def test_a_view_is_not_copied(row):
    huge = np.broadcast_to(TABLE[1], (2**40, 3))
    np.testing.assert_array_equal(row(huge, i=2**39), TABLE[1] ** 2)


def test_results_outlive_their_function():
    result = kerf.compile(ROW)(TABLE, 1)
    gc.collect()
    result += 1
    assert result.tolist() == [10, 17, 26]


def test_threads_share_a_function(row):
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda at: row(TABLE, at % 8), range(400)))
    np.testing.assert_array_equal(rows, np.tile(TABLE**2, (50, 1)))


@pytest.mark.parametrize(
    ("arguments", "named", "error", "text"),
    [
        ((TABLE, 8), {}, kerf.Error, "out of bounds"),
        ((TABLE.T, 0), {}, kerf.Error, "found `3x8xf32`"),
        ((TABLE.astype(np.float64), 0), {}, TypeError, "argument m: expected float32"),
        ((TABLE, 0.5), {}, TypeError, "expected int64"),
        ((TABLE, 2**63), {}, TypeError, "argument i"),
        ((None, 0), {}, TypeError, "NoneType"),
        ((TABLE,), {}, TypeError, "takes 2 arguments"),
        ((TABLE,), {"m": TABLE}, TypeError, "given twice"),
    ],
)
def test_a_wrong_call_is_an_error(row, arguments, named, error, text):
    with pytest.raises(error, match=text):
        row(*arguments, **named)


def test_complex_numbers_and_small_floats():
    function = kerf.compile("""func.func @main(%z: tensor<?xcomplex<f32>>, %w: complex<f32>, %x: bf16) -> (tensor<?xcomplex<f32>>, bf16) {
      %r = linalg.map ins(%z : tensor<?xcomplex<f32>>) outs(%z : tensor<?xcomplex<f32>>) (%a: complex<f32>, %unused: complex<f32>) {
        %b = complex.mul %a, %w : complex<f32>
        linalg.yield %b : complex<f32>
      }
      %y = arith.negf %x : bf16
      return %r, %y : tensor<?xcomplex<f32>>, bf16
    }""")
    product, negated = function(np.array([1 + 2j, 9, 3 - 1j], np.complex64)[::2], 2j, 1.5)
    assert (product.tolist(), product.dtype) == ([-4 + 2j, 2 + 6j], np.complex64)
    assert (float(negated), negated.dtype) == (-1.5, ml_dtypes.bfloat16)


def test_a_mutable_global_lasts_from_call_to_call():
    double = kerf.compile("""ml_program.global private mutable @seed(dense<3> : tensor<i64>) : tensor<i64>
    func.func @main() -> tensor<i64> {
      %seed = ml_program.global_load @seed : tensor<i64>
      %next = arith.addi %seed, %seed : tensor<i64>
      ml_program.global_store @seed = %next : tensor<i64>
      return %seed : tensor<i64>
    }""")
    assert [double() for _ in range(3)] == [3, 6, 12]


def test_the_command_writes_a_bundle_that_loads(tmp_path):
    (tmp_path / "row.mlir").write_text(ROW)
    command = [sys.executable, "-c", "import kerf._commands as it; it.kerf()"]
    subprocess.run([*command, "compile", "row.mlir", "-o", "row.so"], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(kerf.load(tmp_path / "row.so")(TABLE, 2), TABLE[2] ** 2)
    with pytest.raises(kerf.Error):
        kerf.load(tmp_path / "row.mlir")


def test_bad_programs_are_errors():
    with pytest.raises(kerf.Error, match=r"input.mlir:4:\d+: error"):
        kerf.compile(ROW.replace("mulf", "muff"))
    with pytest.raises(kerf.Error, match="cannot read nothing.mlir"):
        kerf.compile("nothing.mlir")
    with pytest.raises(TypeError, match="threads"):
        kerf.compile(ROW, threads=0)


def test_passes_return_text():
    folded = kerf.opt(ROW, "kerf-canonicalize,func.func(cse)", stable_names=True)
    assert "%row = tensor.extract_slice %m[" in folded
    with pytest.raises(kerf.Error, match="did you mean"):
        kerf.opt(ROW, "kerf-canonicalise")


def test_a_pass_that_crashes_is_an_error(tmp_path):
    loop = "func.func @loop() { affine.for %i = 0 to 8 {}\n return }"
    with pytest.raises(kerf.Error, match="crashed"):
        kerf.opt(
            loop,
            "func.func(affine-loop-tile{tile-sizes=0})",
            flags=[f"--reproducer-dir={tmp_path}"],
        )


@pytest.mark.parametrize("compare", [kerf.check, kerf.prove])
def test_a_verdict_has_its_counterexample(compare, row):
    assert compare(ROW, kerf.opt(ROW, "kerf-canonicalize")).ok
    wrong = ROW.replace("mulf", "addf")
    verdict = compare(ROW, wrong)
    assert not verdict and verdict.counterexample.function == "main"
    inputs = verdict.counterexample.inputs
    assert not np.array_equal(row(*inputs), kerf.compile(wrong)(*inputs), equal_nan=True)


def test_a_program_that_always_fails_is_undecided():
    fails = ROW.replace("?x3xf32", "0x3xf32")
    verdict = kerf.prove(fails, fails)
    assert not verdict.ok and not verdict.counterexample and "no valid input" in verdict.message
