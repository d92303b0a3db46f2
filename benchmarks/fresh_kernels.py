"""Kernels of other shapes than the suite's, to see how far its tuning carries."""

from typing import Any

import numpy as np
import synth
from suite_kernels import SCALAR, Kernel, Writer, elementwise, inputs, prange, reducing
from synth import var


def distance_loop(a: Any, b: Any, out: Any) -> None:
    for i in prange(len(a)):
        out[i] = np.sqrt(a[i] * a[i] + b[i] * b[i])


def threshold_build(w: Writer, a: Any, out: Any) -> None:
    for x, y in w.each(a, out):
        with w.c.if_(x > 0.5):
            y.v = x * 3


def threshold_loop(a: Any, out: Any) -> None:
    for i in prange(len(a)):
        if a[i] > np.float32(0.5):
            out[i] = a[i] * np.float32(3)


def differences_loop(a: Any, b: Any) -> Any:
    total = np.int64(0)
    for i in prange(len(a)):
        total += abs(np.int32(a[i]) - np.int32(b[i]))
    return total


def scale_loop(a: Any, out: Any) -> None:
    for i in prange(len(a)):
        out[i] = np.float32(a[i]) * np.float32(0.25) - np.float32(1)


def argmax_build(w: Writer, a: Any) -> None:
    best, place = var(w.c, -1, "i4"), var(w.c, 0)
    for i in synth.syn_iter(w.c, a.size):
        x = a[i]
        with w.c.if_(x > best):
            best.v, place.v = x, i
    w.c.ret(place)


def argmax_loop(a: Any) -> Any:
    best, place = np.int32(-1), 0
    for i in range(len(a)):
        if a[i] > best:
            best, place = a[i], i
    return place


def standardise_loop(a: Any, b: Any, out: Any) -> None:
    for i in prange(len(a)):
        out[i] = (a[i] - np.float32(0.5)) / (b[i] + np.float32(1))


def in_range_loop(a: Any) -> Any:
    count = np.int64(0)
    for i in prange(len(a)):
        count += (a[i] > -1000) & (a[i] < 9000)
    return count


def running_sum_build(w: Writer, a: Any, out: Any) -> None:
    total = var(w.c, 0)
    for x, y in w.each(a, out):
        total += x
        y.v = total


def running_sum_loop(a: Any, out: Any) -> None:
    total = 0
    for i in range(len(a)):
        total += a[i]
        out[i] = total


FRESH = [
    Kernel(
        "distance",
        inputs("f8", "f8", out="f8"),
        elementwise(lambda x, y: synth.sqrt(x * x + y * y)),
        distance_loop,
        lambda a, b, out: np.sqrt(a * a + b * b, out=out),
        targets=SCALAR,
    ),
    Kernel(
        "threshold",
        inputs("f4", out="f4"),
        threshold_build,
        threshold_loop,
        lambda a, out: np.copyto(out, a * 3, where=a > 0.5),
        targets=SCALAR,
    ),
    Kernel(
        "differences",
        inputs("u1", "u1"),
        reducing(lambda x, y: abs(x.astype("i4") - y), "i4"),
        differences_loop,
        lambda a, b: (np.maximum(a, b) - np.minimum(a, b)).sum(dtype="i4"),
        targets=SCALAR,
    ),
    Kernel(
        "scale",
        inputs("i2", out="f4"),
        elementwise(lambda x: x.astype("f4") * 0.25 - 1),
        scale_loop,
        lambda a, out: np.subtract(np.multiply(a, np.float32(0.25), out=out), 1, out=out),
    ),
    Kernel(
        "argmax", inputs("i4"), argmax_build, argmax_loop, np.argmax, targets=SCALAR, carried=True
    ),
    Kernel(
        "standardise",
        inputs("f4", "f4", out="f4"),
        elementwise(lambda x, y: (x - 0.5) / (y + 1)),
        standardise_loop,
        lambda a, b, out: np.divide(a - 0.5, b + 1, out=out),
        targets=("PPE", "VMX"),
    ),
    Kernel(
        "in_range",
        inputs("i2"),
        reducing(lambda x: ((x > -1000) & (x < 9000)).astype("i4"), "i4"),
        in_range_loop,
        lambda a: np.count_nonzero((a > -1000) & (a < 9000)),
        targets=SCALAR,
    ),
    Kernel(
        "running_sum",
        inputs("i4", out="i8"),
        running_sum_build,
        running_sum_loop,
        lambda a, out: np.cumsum(a, out=out),
        targets=SCALAR,
        carried=True,
    ),
]
