"""Fourier transforms of any length, in one stage for each of its prime factors."""

import math

from .code import Code, Value, Values, replaced, tensor_type


def transform(code: Code, x: Value, kind: str, lengths: list[int]) -> Value:
    """StableHLO's FFT, IFFT, RFFT or IRFFT of the last axes, whose extents are static."""
    *others, last = range(len(x.shape) - len(lengths), len(x.shape))
    if kind == "RFFT":
        real, ty = x, f"complex<{x.element}>"
        x = code.generate(
            x.shape, ty, lambda at: _complex(real[at], code.constant("0.0", real.element))
        )
    is_inverse = kind.startswith("I")
    for axis in others:
        x = _along(code, x, axis, is_inverse)
    if kind == "IRFFT":
        x = _mirrored(code, x, lengths[-1])
    whole = _along(code, x, last, is_inverse)

    def scaled(part: str, at: Values) -> Value:
        number = _part(part, whole[at])
        return number.apply("arith.divf", code.constant(f"{math.prod(lengths)}.0", number.type))

    if kind == "RFFT":
        kept = lengths[-1] // 2 + 1 if lengths[-1] else 0
        return code.generate(replaced(whole.shape, last, kept), whole.element, lambda at: whole[at])
    if kind == "IRFFT":
        return code.generate(whole.shape, _real_type(whole), lambda at: scaled("re", at))
    if kind == "IFFT":
        return code.generate(
            whole.shape, whole.element, lambda at: _complex(scaled("re", at), scaled("im", at))
        )
    return whole


def _real_type(x: Value) -> str:
    return x.element.removeprefix("complex<").removesuffix(">")


def _part(name: str, number: Value) -> Value:
    return number.code.op(f"complex.{name} {number} : {number.type}", _real_type(number))


def _complex(real: Value, imaginary: Value) -> Value:
    ty = f"complex<{real.type}>"
    return real.code.op(f"complex.create {real}, {imaginary} : {ty}", ty)


def _mirrored(code: Code, half: Value, length: int) -> Value:
    """The whole spectrum of a real signal, of its first half."""

    def element(index: Values) -> Value:
        at = index[-1]
        is_mirror = at.compare("ugt", length // 2)
        number = half[[*index[:-1], is_mirror.choose(code.index(length) - at, at)]]
        return is_mirror.choose(
            code.op(f"complex.conj {number} : {number.type}", number.type), number
        )

    return code.generate([*half.shape[:-1], length], half.element, element)


def _roots(code: Code, count: int, ty: str, is_inverse: bool) -> Value:
    """The roots of unity, each rounded once."""

    def root(index: Values) -> Value:
        number = index[0].convert("arith.index_cast", "i64").convert("arith.sitofp", "f64")
        turn = (1 if is_inverse else -1) * 2 * math.pi / count
        angle = number.apply("arith.mulf", code.constant(f"{turn:.17e}", "f64"))
        parts = (code.op(f"math.{name} {angle} : f64", "f64") for name in ("cos", "sin"))
        return _complex(*(part.convert("arith.truncf", ty) for part in parts))

    return code.generate([count], f"complex<{ty}>", root)


def _reshaped(x: Value, shape: list[int]) -> Value:
    extents = x.code.constant(f"dense<{shape}>", f"tensor<{len(shape)}xindex>")
    ty = tensor_type(shape, x.element)
    return x.code.op(f"tensor.reshape {x}({extents}) : ({x.type}, {extents.type}) -> {ty}", ty)


def _along(code: Code, x: Value, axis: int, is_inverse: bool) -> Value:
    shape = [extent for extent in x.shape if isinstance(extent, int)]
    before, length = math.prod(shape[:axis]), shape[axis]
    done, rest, radix = 1, math.prod(shape[axis:]), 2
    while done < length and before * rest > 0:
        while length // done % radix:
            radix += 1
        rest //= radix
        roots = _roots(code, done * radix, _real_type(x), is_inverse)
        x = _stage(code, _reshaped(x, [before, done, radix, rest]), roots, done, radix)
        done *= radix
    return _reshaped(x, shape)


def _stage(code: Code, x: Value, roots: Value, done: int, radix: int) -> Value:
    """Joins each `radix` interleaved transforms of length `done` into one."""

    def element(index: Values) -> Value:
        batch, block, frequency, offset = index

        def add(number: Value, total: Values) -> Values:
            root = roots[[(number + 1) * (block * done + frequency) % (done * radix)]]
            term = root.apply("complex.mul", x[[batch, frequency, number + 1, offset]])
            return [total[0].apply("complex.add", term)]

        return code.loop(radix - 1, [x[[batch, frequency, 0, offset]]], add)[0]

    return code.generate([x.shape[0], radix, done, x.shape[3]], x.element, element)
