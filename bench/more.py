"""Further programs, which the headline figure leaves out. They run as the group `more`."""

from types import ModuleType

import numpy as np
from workloads import Array, convolve, loop, normalized_exp, update, workload


@workload("more", (1, 48, 180, 320))
def pixel_shuffle(xp: ModuleType, x: Array) -> Array:
    return x.reshape(1, 3, 4, 4, 180, 320).transpose(0, 1, 4, 2, 5, 3).reshape(1, 3, 720, 1280)


@workload("more", (1, 64, 128, 128))
def pixel_shuffle_by_2(xp: ModuleType, x: Array) -> Array:
    return x.reshape(1, 16, 2, 2, 128, 128).transpose(0, 1, 4, 2, 5, 3).reshape(1, 16, 256, 256)


@workload("more", (np.uint8, (720, 1280, 3)), (3,))
def hwc_to_chw(xp: ModuleType, x: Array, m: Array) -> Array:
    return (x.astype(np.float32) / 255 - m).transpose(2, 0, 1)


@workload("more", (np.uint8, (3, 1080, 1920)))
def chw_to_hwc_u8(xp: ModuleType, x: Array) -> Array:
    return x.transpose(1, 2, 0)


@workload("more", (np.int8, (1080, 1920, 3)))
def flip_bgr(xp: ModuleType, x: Array) -> Array:
    return x[:, ::-1, ::-1]


@workload("more", (np.int8, (1080, 1920, 3)))
def swap_channels(xp: ModuleType, x: Array) -> Array:
    return x[:, :, ::-1]


@workload("more", (96, 96, 96))
def stencil_3d(xp: ModuleType, g: Array) -> Array:
    def sweep(_: int, g: Array) -> Array:
        c = slice(1, -1)
        return update(
            xp,
            g,
            (g[:-2, c, c] + g[2:, c, c] + g[c, :-2, c] + g[c, 2:, c] + g[c, c, :-2] + g[c, c, 2:])
            / 6,
            (1, 1, 1),
        )

    return loop(xp, 6, sweep, g)


@workload("more", (4096, 1000))
def column_sum(xp: ModuleType, x: Array) -> Array:
    return x.sum(0)


@workload("more", (4096, 512))
def batch_norm(xp: ModuleType, x: Array) -> Array:
    c = x - x.mean(0)
    return c / xp.sqrt((c * c).mean(0) + 1e-5)


@workload("more", (2048, 2048))
def sum_of_squares(xp: ModuleType, x: Array) -> Array:
    return (x * x).sum().reshape(1)


@workload("more", (1500, 1100))
def transpose_odd(xp: ModuleType, x: Array) -> Array:
    return x.T


@workload("more", (512, 768), (640, 768), flops=2 * 512 * 768 * 640)
def matmul_nt(xp: ModuleType, a: Array, b: Array) -> Array:
    return a @ b.T


@workload("more", (8, 2048), (2048, 2048), flops=2 * 8 * 2048 * 2048)
def matmul_skinny(xp: ModuleType, a: Array, b: Array) -> Array:
    return a @ b


@workload("more", (65536, 16), (16, 32), (32,), flops=2 * 65536 * 16 * 32)
def dense_thin(xp: ModuleType, a: Array, b: Array, c: Array) -> Array:
    return xp.maximum(a @ b + c, 0)


@workload("more", (1, 224, 224, 3), (7, 7, 3, 64), flops=2 * 112 * 112 * 7 * 7 * 3 * 64)
def conv_stem(xp: ModuleType, x: Array, w: Array) -> Array:
    return convolve(xp, x, w, 2)


@workload("more", (12, 1024, 64), (12, 1024, 64), (3, 12, 1, 64), np.int32(700))
def decode_step(xp: ModuleType, k: Array, v: Array, n: Array, p: Array) -> Array:
    if xp is np:
        k, v = k.copy(), v.copy()
    k = update(xp, k, n[1], (0, p, 0))
    v = update(xp, v, n[2], (0, p, 0))
    s = n[0] @ k.transpose(0, 2, 1) * 0.125
    s = xp.where(xp.arange(1024) <= p, s, np.float32(-1e9))
    return normalized_exp(xp, s) @ v


@workload("more", (1, 112, 112, 64))
def max_pool(xp: ModuleType, x: Array) -> Array:
    return x.reshape(1, 56, 2, 56, 2, 64).max((2, 4))


@workload("more", (2048, 1000))
def argmax(xp: ModuleType, x: Array) -> Array:
    return x.argmax(1).astype(np.int32)


@workload("more", (30000, 256), (np.int32, (4096,)))
def embedding(xp: ModuleType, t: Array, i: Array) -> Array:
    return t[i] * 2
