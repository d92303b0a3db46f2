"""Seeded scalar loops, whose iterations do not depend on each other, with arguments for them."""

import random

import numpy as np
from synth import selb, syn_range, var, vmax, vmin

DTYPES = [np.int8, np.uint8, np.int16, np.int32, np.int32, np.int64, np.float32, np.float64]
MARGIN = 20


def random_loop(c, seed, modify, irregular=True):
    """Floats hold small whole numbers, for which the SPU's arithmetic is the PPE's."""
    draw = random.Random(seed)
    dtype = draw.choice(DTYPES)
    dtypes = [dtype, dtype, draw.choice([dtype, *DTYPES]), draw.choice([dtype, *DTYPES])]
    out, a, b, spread = (c.array(n, t) for n, t in zip("oabs", dtypes, strict=True))
    order, k = c.array("order", np.int32), c.param("k", np.int16)
    total, largest = var(c, 3), var(c, -9, np.int16)
    shift = draw.randrange(MARGIN)

    def leaf():
        choices = [
            lambda: a[i + draw.randrange(MARGIN)],
            lambda: b[i + draw.randrange(MARGIN)],
            lambda: out[i + shift],
            lambda: k,
            lambda: (i & 15).astype(np.int8),
            lambda: b[2],
        ]
        gathers = [lambda: b[order[i]], lambda: a[order.size - 1 - i]]
        return draw.choice(choices + gathers * irregular)()

    def term(depth):
        if depth == 0:
            return leaf()
        x, y = term(depth - 1), term(draw.randrange(depth))
        shapes = [lambda: x + y, lambda: x - y, lambda: x * 3 + y, lambda: vmin(x, y)]
        return draw.choice([*shapes, lambda: selb(x < y, y, leaf())])()

    def fitted(value, array):
        return (value.astype(np.int64) if value.dtype.kind == "f" else value).astype(array.dtype)

    step = draw.choice([1, 1, 1, 1, 2, -1]) if irregular else 1
    bounds = (draw.randrange(3), order.size) if step > 0 else (order.size - 1, -1)
    for i in modify(syn_range(c, *bounds, step)):
        if draw.random() < 0.4:
            with c.if_(leaf() < leaf()):
                out[i + shift] = fitted(term(2), out)
            if draw.random() < 0.5:
                with c.else_():
                    total += term(1).astype(np.int64)
        else:
            out[i + shift] = fitted(term(2), out)
        if draw.random() < 0.5:
            spread[order[i] if irregular else i + 1] = fitted(term(1), spread)
        if draw.random() < 0.4:
            largest.v = vmax(largest, term(1).astype(np.int64).astype(np.int16))
    c.ret(total + largest)
    return dtypes


def arguments(dtypes, seed, length, overlap=None):
    """With `overlap`, the second array begins that many elements after the first."""
    rng = np.random.default_rng(seed)
    size = length + MARGIN
    arrays = [rng.integers(0, 100, size).astype(dtype) for dtype in dtypes]
    if overlap is not None:
        both = rng.integers(0, 100, size + abs(overlap)).astype(dtypes[0])
        arrays[:2] = both[max(-overlap, 0) :][:size], both[max(overlap, 0) :][:size]
    return [*arrays, rng.permutation(length).astype(np.int32), 7]


def same_outcome(expected, actual, *problem):
    """Both are compiled kernels."""
    first, second = arguments(*problem), arguments(*problem)
    assert expected(*first) == actual(*second)
    for x, y in zip(first, second, strict=True):
        np.testing.assert_array_equal(y, x)
