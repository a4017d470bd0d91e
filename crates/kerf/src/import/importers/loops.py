"""Sorting, scanning and solving, as loops over elements."""

import re
from collections.abc import Callable
from functools import partial

from .code import Code, Value, Values, replaced
from .set_aside import Region

# Whether the elements at one place of some tensors go before those at another.
Order = Callable[[Values, Values], Value]


def sorted_places(code: Code, keys: Values, axis: int, precedes: Order) -> Value:
    """For each place in the sorted tensors, the position along `axis` that its elements come from.

    It merges runs, so it is stable, and gives a permutation even if `precedes` is no order.
    """
    shape = keys[0].shape
    length, rows = code.index(shape[axis]), replaced(shape, axis, 1)

    def merge_runs(number: Value, carried: Values) -> Values:
        old, spare = carried
        width = code.index(1).apply("arith.shli", number)

        def merge(row: Values, new: Values) -> Values:
            def keys_at(at: Value) -> Values:
                return [key[replaced(row, axis, old[replaced(row, axis, at)])] for key in keys]

            def step(at: Value, state: Values) -> Values:
                start = at - at.apply("arith.andi", width * 2 - 1)
                middle = (start + width).apply("arith.minui", length)
                end = (middle + width).apply("arith.minui", length)
                left = at.compare("eq", start).choose(start, state[0])
                right = middle + (at - left)
                has_left, has_right = left.compare("ult", middle), right.compare("ult", end)

                def overtakes() -> Values:
                    first, second = keys_at(left), keys_at(right)
                    return [precedes(second, first) & ~precedes(first, second)]

                [takes_right] = code.when(has_left & has_right, overtakes, [has_right])
                place = old[replaced(row, axis, takes_right.choose(right, left))]
                return [
                    takes_right.choose(left, left + 1),
                    state[1].updated(replaced(row, axis, at), place),
                ]

            return code.loop(length, [code.index(0), *new], step)[1:]

        return [*code.loops(rows, [spare], merge), old]

    places = code.generate(shape, "index", lambda index: index[axis])
    spare = code.generate(shape, "index", lambda _: code.index(0))
    return code.loop(_doublings(code, length), [places, spare], merge_runs)[0]


def take(code: Code, tensor: Value, places: Value, axis: int, count: Value | int) -> Value:
    """The first `count` elements of `tensor` along `axis`, in the order of `places`."""
    shape = replaced(tensor.shape, axis, count)
    return code.generate(shape, tensor.element, lambda at: tensor[replaced(at, axis, places[at])])


def sort(code: Code, tensors: Values, axis: int, comparator: Region) -> Values:
    def precedes(first: Values, second: Values) -> Value:
        return comparator([it for pair in zip(first, second, strict=True) for it in pair])[0]

    places = sorted_places(code, tensors, axis, precedes)
    return [take(code, tensor, places, axis, tensor.shape[axis]) for tensor in tensors]


def scan(
    code: Code, tensors: Values, axis: int, combine: Region, is_reversed: bool = False
) -> Values:
    """Each element combined with all before it along `axis`."""
    shape = tensors[0].shape
    if any(re.fullmatch(r"b?f16", tensor.element) for tensor in tensors):
        return _scan_by_doubling(code, tensors, axis, combine, is_reversed)
    steps = code.index(shape[axis]).apply("arith.maxui", 1) - 1

    def step(index: Values, totals: Values) -> Values:
        done = steps - index[axis] if is_reversed else index[axis]
        before, here = (
            replaced(index, axis, at) for at in (done, done + (-1 if is_reversed else 1))
        )
        elements = combine([total[at] for at in (before, here) for total in totals])
        return [total.updated(here, it) for total, it in zip(totals, elements, strict=True)]

    return code.loops(replaced(shape, axis, steps), tensors, step)


def _scan_by_doubling(
    code: Code, tensors: Values, axis: int, combine: Region, is_reversed: bool
) -> Values:
    """Combines in a tree, since a running sum of so few digits would soon stop growing."""
    shape = tensors[0].shape

    def double(number: Value, totals: Values) -> Values:
        width = code.index(1).apply("arith.shli", number)

        def element(result: int, index: Values) -> Value:
            at = index[axis] + width if is_reversed else index[axis] - width
            own = [total[index] for total in totals]

            def combined() -> Values:
                return combine([total[replaced(index, axis, at)] for total in totals] + own)

            return code.when(at.compare("ult", shape[axis]), combined, own)[result]

        return [
            code.generate(shape, it.element, partial(element, at)) for at, it in enumerate(totals)
        ]

    return code.loop(_doublings(code, shape[axis]), tensors, double)


def _doublings(code: Code, length: Value | int) -> Value:
    """How often 1 must be doubled to reach `length`."""
    last = (code.index(length).apply("arith.maxui", 1) - 1).convert("arith.index_cast", "i64")
    return code.index(64) - code.op(f"math.ctlz {last} : i64", "i64").convert(
        "arith.index_cast", "index"
    )


def arithmetic(name: str, a: Value, b: Value) -> Value:
    return a.apply(f"complex.{name}" if a.type.startswith("complex") else f"arith.{name}f", b)


def conjugate(number: Value) -> Value:
    if not number.type.startswith("complex"):
        return number
    return number.code.op(f"complex.conj {number} : {number.type}", number.type)


def substitute(
    code: Code,
    matrix: Callable[[Values, Value, Value], Value],
    known: Value,
    axis: int,
    *,
    is_lower: bool,
    has_unit_diagonal: bool,
) -> Value:
    """Solves a triangular system for each line of `known` along `axis`, one of its last two.

    `matrix` gives the coefficient at a batch index, a row and a column.
    """
    shape = known.shape
    last = code.index(shape[axis]) - 1

    def solve(index: Values, carried: Values) -> Values:
        [x], batch = carried, index[:-2]
        row = index[axis] if is_lower else last - index[axis]

        def subtract(number: Value, rest: Values) -> Values:
            column = number if is_lower else last - number
            term = arithmetic("mul", matrix(batch, row, column), x[replaced(index, axis, column)])
            return [arithmetic("sub", rest[0], term)]

        [value] = code.loop(index[axis], [x[replaced(index, axis, row)]], subtract)
        if not has_unit_diagonal:
            value = arithmetic("div", value, matrix(batch, row, row))
        return [x.updated(replaced(index, axis, row), value)]

    return code.loops(shape, [known], solve)[0]
