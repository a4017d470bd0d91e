"""ONNX models. The reference implementation of ONNX says what each op gives."""

import math
import subprocess
import sys

import kerf
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def model(graph, opset=21, **weights):
    parsed = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {graph}')
    parsed.graph.initializer.extend(
        onnx.numpy_helper.from_array(it, name) for name, it in weights.items()
    )
    return parsed


def assert_agrees(graph, opset=21, **inputs):
    parsed = model(graph, opset)
    found = kerf.compile(parsed.SerializeToString())(**inputs)
    found = found if isinstance(found, tuple) else (found,)
    for own, wanted in zip(found, ReferenceEvaluator(parsed).run(None, inputs), strict=True):
        assert (own.dtype, own.shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(own, wanted, rtol=2e-3, atol=1e-5)


def test_external_data_named_dimensions_and_inputs_by_name(tmp_path):
    w, x, bias = normal(40, 50), normal(3, 40), normal(50)
    graph = "layer (float[N, 40] x, float[50] bias) => (float[N, 50] y) { p = MatMul(x, w) y = Add(p, bias) }"
    onnx.save(
        model(graph, 13, w=w), tmp_path / "m.onnx", save_as_external_data=True, location="m.data"
    )
    np.testing.assert_allclose(
        kerf.compile(tmp_path / "m.onnx")(bias=bias, x=x), x @ w + bias, atol=1e-4
    )

    np.savez(tmp_path / "all.npz", bias=bias, x=x)
    np.save(tmp_path / "y.npy", x @ w + bias)
    command = [sys.executable, "-c", "import kerf._commands as it; it.kerf()", "run", "m.onnx"]
    subprocess.run(
        [*command, "--input=all.npz", "--expect=y.npy", "--engine=interp"], cwd=tmp_path, check=True
    )

    (tmp_path / "m.data").unlink()
    with pytest.raises(kerf.Error, match="m.data"):
        kerf.compile(tmp_path / "m.onnx")


def test_unsigned_and_quantized_numbers():
    assert_agrees(
        """g (uint8[2, 3] a, uint8[3, 2] b, int8[2, 3] c, int8[3, 2] d) => (uint8[2, 3] q, uint8[2, 2] u, int8[2, 2] s, uint8[2, 2] top, int64[2, 2] at)
        <uint8 three = {3}, uint8 uz = {118}, int8 sz = {-9}, float scale = {0.0066}, float out = {0.004}, int64[1] k = {2}> {
          q = Div(a, three)
          u = QLinearMatMul(a, scale, uz, b, scale, uz, out, uz)
          s = QLinearMatMul(c, scale, sz, d, scale, sz, out, sz)
          top, at = TopK(a, k)
        }""",
        a=np.array([[208, 36, 250], [3, 214, 255]], np.uint8),
        b=np.array([[152, 251], [60, 26], [0, 227]], np.uint8),
        c=np.array([[81, -19, -127], [-24, 87, 12]], np.int8),
        d=np.array([[25, -76], [-67, -101], [27, 0]], np.int8),
    )


def test_a_quantized_convolution_with_a_scale_for_each_channel():
    assert_agrees(
        """g (uint8[1, 2, 4, 5] x, int8[3, 2, 2, 2] w) => (uint8[1, 3, 2, 3] y)
        <float scale = {0.03125}, uint8 zero = {131}, float[3] scales = {0.001, 0.004, 0.007}, int8 none = {0}, int32[3] bias = {900, 0, -700}> {
          y = QLinearConv<strides = [2, 2], pads = [0, 0, 0, 1]>(x, scale, zero, w, scales, none, scale, zero, bias)
        }""",
        x=(np.arange(40) * 37).astype(np.uint8).reshape(1, 2, 4, 5),
        w=(np.arange(24) * 59).astype(np.int8).reshape(3, 2, 2, 2),
    )


def test_ops_that_overflow_or_are_functions():
    assert_agrees(
        """g (float[3, 4] x, int64[3] labels) => (float loss, float[3, 4] norm, float[3, 4] unit) <float[4] one = {1, 1, 1, 1}> {
          loss = SoftmaxCrossEntropyLoss<ignore_index = -1>(x, labels)
          norm = RMSNormalization(x, one)
          unit = LpNormalization(x)
        }""",
        23,
        x=normal(3, 4),
        labels=np.array([2, -1, 0]),
    )
    graph = "g (float16[1, 3, 1, 1] h, float[2] x) => (float16[1, 3, 1, 1] n, float[2] s) { n = LRN<size = 3>(h) s = Softplus(x) }"
    norm, soft = kerf.compile(model(graph).SerializeToString())(
        np.full((1, 3, 1, 1), 300, np.float16), [200.0, 0.0]
    )
    np.testing.assert_allclose(
        norm.ravel(), 300 / (1 + np.array([2, 3, 2]) * 3.0) ** 0.75, rtol=1e-3
    )
    np.testing.assert_allclose(soft, [200, np.log(2)], rtol=1e-6)


def test_windows_and_sequences():
    assert_agrees(
        """g (float[1, 2, 5, 7] x, float[4, 1, 3] s, float[2, 6, 3] w, float[2, 6, 2] r, float[1, 2, 3, 2] grid)
        => (float[1, 2, 3, 4] mean, float[1, 2, 5, 11] mirror, float[1, 2, 5, 7] sums, float[4, 2, 1, 2] y, float[1, 2, 2, 3] sampled)
        <int64[8] pads = {0, 0, 0, 3, 0, 0, 0, 1}, int64 axis = {-1}> {
          mean = AveragePool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = 1>(x)
          mirror = Pad<mode = "reflect">(x, pads)
          sums = CumSum<exclusive = 1, reverse = 1>(x, axis)
          y = GRU<hidden_size = 2, direction = "bidirectional">(s, w, r)
          sampled = GridSample(x, grid)
        }""",
        x=normal(1, 2, 5, 7),
        s=normal(4, 1, 3),
        w=normal(2, 6, 3),
        r=normal(2, 6, 2),
        grid=normal(1, 2, 3, 2),
    )


def test_ops_on_named_dimensions():
    assert_agrees(
        """g (float[N, 3, H, W] x, float[3] scale, float[N, H, 4] rows, float[ONE, W] line)
        => (float[N, 3, H, W] norm, int64[N, 3, 1, W] last, float[N, 3, H, W] top, float[N, 3, H, ?] back, float[?, 4] flat, float[W] bare)
        <int64[1] far = {99}, int64[1] zero = {0}, int64[1] axis = {3}, int64[1] step = {-2}, int64[2] shape = {-1, 4}> {
          norm = InstanceNormalization(x, scale, scale)
          signs = Sign(x)
          last = ArgMax<axis = 2, select_last_index = 1>(signs)
          top = MaxPool<kernel_shape = [2, 3], auto_pad = "SAME_UPPER">(x)
          back = Slice(x, far, zero, axis, step)
          flat = Reshape(rows, shape)
          bare = Squeeze(line, zero)
        }""",
        x=normal(2, 3, 5, 7),
        scale=normal(3),
        rows=normal(2, 5, 4),
        line=normal(1, 7),
    )


def test_upsampling_and_powers():
    assert_agrees(
        """g (float[1, 12, 2, 5] x, float[1, 2, 5] line, float[2, 1, 4] w, int32[3] n)
        => (float[1, 3, 4, 10] shuffled, float[1, 2, 12] stretched, float[1, 12, 3, 7] picked, float[1, 2, 10] spread, int32[3] power)
        <float[3] scales = {1, 1, 2.4}, int64[2] sizes = {7, 3}, int32 five = {5}> {
          shuffled = DepthToSpace<blocksize = 2, mode = "CRD">(x)
          stretched = Resize<mode = "linear">(line, , scales)
          picked = Resize<axes = [3, 2], nearest_mode = "ceil">(x, , , sizes)
          spread = ConvTranspose<group = 2, strides = [2], pads = [2, 0]>(line, w)
          power = Pow(n, five)
        }""",
        x=normal(1, 12, 2, 5),
        line=normal(1, 2, 5),
        w=normal(2, 1, 4),
        n=np.array([-3, 0, 71], np.int32),
    )


def test_gelu_keeps_the_digits_of_small_results():
    graph = """g (float[N] x) => (float[N] exact, float[N] near) {
      exact = Gelu(x) near = Gelu<approximate = "tanh">(x) }"""
    x = np.linspace(-8, 8, 257)
    exact, near = kerf.compile(model(graph).SerializeToString())(x.astype(np.float32))
    np.testing.assert_allclose(exact, [it * math.erfc(-it / 2**0.5) / 2 for it in x], rtol=1e-5)
    inner = np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)
    np.testing.assert_allclose(near, x / (1 + np.exp(-2 * inner)), rtol=1e-4)


def test_random_numbers_differ_from_call_to_call():
    draw = kerf.compile(
        model(
            "g (float[2000] x) => (float[2000] y) { y = RandomNormalLike(x) }"
        ).SerializeToString()
    )
    first, second = (draw(np.zeros(2000, np.float32)) for _ in range(2))
    assert abs(first.std() - 1) < 0.1 and abs(np.corrcoef(first, second)[0, 1]) < 0.1


@pytest.mark.parametrize("op", ["Det", "BitCast<to = 6>", "Frobnicate"])
def test_an_op_that_cannot_be_compiled_is_named(op):
    graph = f"g (float[2, 2] x) => (int32[2, 2] z) {{ y = Relu(x) z = {op}(y) }}"
    with pytest.raises(kerf.Error, match=rf"`{op.split('<')[0]}` \(node `z`\) can't be compiled"):
        kerf.compile(model(graph, 26).SerializeToString())


def test_a_missing_importer_is_named(tmp_path, monkeypatch):
    (tmp_path / "onnx.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(kerf.Error, match="pip install onnx"):
        kerf.compile(b"\x08\x0a")
