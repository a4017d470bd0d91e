"""`kerf.jit`, and through it the ops of StableHLO that Kerf writes out itself. JAX is the reference."""

import jax
import jax.numpy as jnp
import kerf
import numpy as np
import pytest
from jax import lax

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape, np.float32)


def assert_agrees(function, *arguments):
    def close(found, wanted):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)

    jax.tree.map(close, kerf.jit(function)(*arguments), jax.jit(function)(*arguments))


def test_pytrees_and_one_compile_for_each_shape():
    traces = []

    def scale(tree, *, by, unused=None):
        traces.append(tree["x"].shape)
        return {"y": [tree["x"] * by]}

    compiled = kerf.jit(scale)
    for size in (2, 3, 2):
        assert compiled({"x": np.ones(size)}, by=2.0, unused=1)["y"][0].tolist() == [2] * size
    assert traces == [(2,), (3,)]


def test_sorting_is_stable_and_puts_nan_last():
    x = np.round(normal(3, 37))
    x[1, 5] = np.nan
    small = random.integers(0, 255, 9, np.uint8)
    assert_agrees(
        lambda x, s: (jnp.argsort(x), jnp.sort(x, 0), lax.top_k(x, 4), lax.top_k(s, 3)), x, small
    )


def test_an_image_of_bytes_is_flipped():
    assert_agrees(lambda x: (x[::-1, :, ::-1],), random.integers(0, 255, (4, 5, 3), np.uint8))


def test_scatter_adds_repeats_and_drops_what_is_outside():
    def update(x, rows, new):
        each = jax.vmap(lambda line, at: line.at[at].set(7.0, mode="drop"))(x[:4], rows)
        return x.at[rows, 1:3].add(new, mode="drop"), each

    assert_agrees(update, normal(5, 4), np.array([1, 9, 1, 3], np.int32), normal(4, 2))


def test_scans_and_the_gradient_of_pooling():
    def pooled(x):
        return lax.reduce_window(x, -jnp.inf, lax.max, (2, 3), (2, 2), "SAME").sum()

    assert_agrees(
        lambda x: (jnp.cumsum(x, 1), lax.cummax(x, 0, reverse=True), jax.grad(pooled)(x)),
        normal(5, 7),
    )


def test_edges_of_types_and_of_tables():
    def function(small, x, at):
        casts = [x.astype(ty) for ty in (np.uint8, np.int32)]
        sums = jnp.cumsum(jnp.ones(1000, np.float16) * small[0, 0].astype(np.float16) / 8)
        return small @ jnp.ones(2), casts, x[at], jnp.take(x, at), sums[-1] > 24000

    x = np.array([300, -5, 3e9, np.nan, 7.9], np.float32)
    assert_agrees(function, np.array([[200, 255]], np.uint8), x, np.array([9, -9, 1], np.int32))


def test_fourier_transforms_of_any_length():
    def transforms(x, z):
        return jnp.fft.rfft2(x), jnp.fft.irfft(z, 9), jnp.fft.irfft(z), jnp.fft.ifft(z, axis=0)

    assert_agrees(transforms, normal(7, 12), normal(6, 5) + 1j * normal(6, 5))


def test_random_keys_and_captured_weights():
    weights = normal(100, 50)

    def draw(key):
        key, other = jax.random.split(key)
        return key, jax.random.normal(other, (100,)) @ weights

    (key, found), (wanted_key, wanted) = kerf.jit(draw)(jax.random.key(1)), draw(jax.random.key(1))
    assert key == wanted_key
    np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.parametrize(
    ("left", "lower", "how"),
    [(True, True, "NO_TRANSPOSE"), (False, True, "ADJOINT"), (False, False, "NO_TRANSPOSE")],
)
def test_triangular_systems(left, lower, how):
    ty = "tensor<4x4xcomplex<f32>>"
    solve = kerf.compile(f"""func.func @main(%a: {ty}, %b: {ty}) -> {ty} {{
      %x = "stablehlo.triangular_solve"(%a, %b) <{{left_side = {str(left).lower()}, lower = {str(lower).lower()},
        transpose_a = #stablehlo<transpose {how}>, unit_diagonal = false}}> : ({ty}, {ty}) -> {ty}
      return %x : {ty}
    }}""")
    a, b = (normal(4, 4) + 1j * normal(4, 4) + 4 * np.eye(4, dtype=np.float32) for _ in "ab")
    triangle = np.tril(a) if lower else np.triu(a)
    triangle, x = triangle.conj().T if how == "ADJOINT" else triangle, solve(a, b)
    np.testing.assert_allclose(triangle @ x if left else x @ triangle, b, atol=1e-4)


def test_an_op_that_cannot_be_compiled_is_named():
    with pytest.raises(kerf.Error, match="`stablehlo.custom_call` of lapack_.* can't be compiled"):
        kerf.jit(jnp.linalg.eigh)(np.eye(3))
