"""The suite's kernels: each as synth code, as a plain loop, and where it can be as NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import synth
from synth import syn_iter, syn_range, var, vector

Arrays = list[Any]
EVERYWHERE = ("PPE", "VMX", "SPU")


@dataclass
class Kernel:
    """`loop`, `numpy` and `numexpr` take the arrays, and native.cpp has a function of this name."""

    name: str
    make: Callable[[np.random.Generator, int], Arrays]
    build: Callable[..., None]  # takes a Writer and the staged arrays
    loop: Callable[..., Any]
    numpy: Callable[..., Any] | None
    numexpr: str | None = None  # in a and b, for the last array
    targets: Sequence[str] = EVERYWHERE
    carried: bool = False  # whether each step waits for the one before

    def stream(self, target: str, arrays: Arrays) -> synth.Stream:
        w = Writer(target)
        self.build(w, *(w.c.array(f"a{i}", a.dtype, a.ndim) for i, a in enumerate(arrays)))
        return w.c


class Writer:
    """A stream for one target, with the loops and variables that suit it."""

    def __init__(self, target: str) -> None:
        self.target = target
        self.c: synth.Stream = (synth.spu if target == "SPU" else synth.ppc).InstructionStream()

    def each(self, *arrays: Any) -> Any:
        iterator = synth.var_iter if self.target == "PPE" else synth.vec_iter
        loop = synth.zip_iter(self.c, *(iterator(self.c, array) for array in arrays))
        return synth.parallel(loop) if self.target == "SPU" else loop

    def total(self, value: int, dtype: str) -> Any:
        if self.target == "PPE":
            return var(self.c, value, dtype)
        return vector(self.c, value, dtype, lanes=4)

    def whole(self, total: Any, reduce: Callable[[Any], Any] = synth.reduce_add) -> Any:
        return total if self.target == "PPE" else reduce(total)


def prange(*bounds: int) -> range:
    """Numba's own takes its place for the parallel peer."""
    return range(*bounds)


def inputs(*dtypes: str, out: str | None = None) -> Callable[[np.random.Generator, int], Arrays]:
    def make(random: np.random.Generator, n: int) -> Arrays:
        arrays = [
            random.random(n).astype(dtype)
            if dtype[0] == "f"
            else random.integers(0, 1 << 30, n).astype(dtype)
            for dtype in dtypes
        ]
        return arrays + ([np.ones(n, out)] if out else [])

    return make


def elementwise(formula: Callable[..., Any]) -> Callable[..., None]:
    def build(w: Writer, *arrays: Any) -> None:
        for *operands, out in w.each(*arrays):
            out.v = formula(*operands)

    return build


def reducing(term: Callable[..., Any], dtype: str) -> Callable[..., None]:
    def build(w: Writer, *arrays: Any) -> None:
        total = w.total(0, dtype)
        for operands in w.each(*arrays):
            total += term(*operands)
        w.c.ret(w.whole(total).astype(dtype))

    return build


def sum_loop(a: Any) -> Any:
    total = np.int64(0)
    for i in prange(len(a)):
        total += a[i]
    return total


def min_max_build(w: Writer, a: Any) -> None:
    least, most = w.total(2**31 - 1, "i4"), w.total(-(2**31), "i4")
    for (x,) in w.each(a):
        least.v, most.v = synth.vmin(least, x), synth.vmax(most, x)
    w.c.ret(w.whole(most, synth.reduce_max) - w.whole(least, synth.reduce_min))


def min_max_loop(a: Any) -> Any:
    least = most = a[0]
    for i in prange(len(a)):
        least, most = min(least, a[i]), max(most, a[i])
    return most - least


def dot_loop(a: Any, b: Any) -> Any:
    total = np.int64(0)
    for i in prange(len(a)):
        total += np.int64(a[i]) * b[i]
    return np.int32(total & 0x7FFFFFFF) | np.int32(-(total >> 31 & 1) << 31)


def float_dot_loop(a: Any, b: Any) -> Any:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def saxpy_loop(a: Any, b: Any, out: Any) -> None:
    for i in prange(len(a)):
        out[i] = np.float32(2.5) * a[i] + b[i]


def horner(x: Any) -> Any:
    return (
        ((((((x * 0.5 + 1.5) * x + 0.25) * x + 2) * x + 0.75) * x + 3) * x + 1.25) * x + 4
    ) * x + 1


COEFFICIENTS = tuple(map(np.float32, [1.5, 0.25, 2, 0.75, 3, 1.25, 4, 1]))


def polynomial_loop(a: Any, out: Any) -> None:
    for i in prange(len(a)):
        value = np.float32(0.5)
        for coefficient in COEFFICIENTS:
            value = value * a[i] + coefficient
        out[i] = value


def polynomial_numpy(a: Any, out: Any) -> None:
    out[:] = 0.5
    for coefficient in COEFFICIENTS:
        np.add(np.multiply(out, a, out=out), coefficient, out=out)


def clip_loop(a: Any, out: Any) -> None:
    for i in prange(len(a)):
        out[i] = np.minimum(np.maximum(a[i], np.float32(0.25)), np.float32(0.75))


def stencil_build(w: Writer, a: Any, out: Any) -> None:
    for left, middle, right, x in w.each(a[:-2], a[1:-1], a[2:], out[:-2]):
        x.v = (left + middle + right) * 0.25


def stencil_loop(a: Any, out: Any) -> None:
    for i in prange(len(a) - 2):
        out[i] = (a[i] + a[i + 1] + a[i + 2]) * np.float32(0.25)


def stencil_numpy(a: Any, out: Any) -> None:
    part = out[:-2]
    np.multiply(np.add(np.add(a[:-2], a[1:-1], out=part), a[2:], out=part), 0.25, out=part)


def bytes_loop(a: Any, b: Any, out: Any) -> None:
    for i in prange(len(a)):
        out[i] = (a[i] >> 1) + (b[i] ^ 3)


def popcount_loop(a: Any) -> Any:
    total = np.int64(0)
    for i in prange(len(a)):
        x = np.int64(a[i])
        x -= (x >> 1) & 0x55555555
        x = (x & 0x33333333) + ((x >> 2) & 0x33333333)
        total += (((x + (x >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24) & 0xFF
    return total


def mix(x: Any) -> Any:
    x = (x ^ (x >> 16)) * 0x45D9F3B
    x = (x ^ (x >> 16)) * 0x45D9F3B
    return x ^ (x >> 16)


def hash_loop(a: Any, out: Any) -> None:
    for i in prange(len(a)):
        x = np.uint32((a[i] ^ (a[i] >> np.uint32(16))) * np.uint32(0x45D9F3B))
        x = np.uint32((x ^ (x >> np.uint32(16))) * np.uint32(0x45D9F3B))
        out[i] = x ^ (x >> np.uint32(16))


def histogram_build(w: Writer, a: Any, counts: Any) -> None:
    for (x,) in w.each(a):
        counts[x] += 1


def histogram_loop(a: Any, counts: Any) -> None:
    for x in a:
        counts[x] += 1


def crc_table() -> Any:
    table = np.arange(256, dtype=np.uint32)
    for _ in range(8):
        table = (table >> 1) ^ (table & 1) * np.uint32(0xEDB88320)
    return table


def crc_build(w: Writer, a: Any, table: Any) -> None:
    crc = var(w.c, 0xFFFFFFFF, "u4")
    for (x,) in w.each(a):
        crc.v = table[(crc ^ x) & 0xFF] ^ (crc >> 8)
    w.c.ret(crc)


def crc_loop(a: Any, table: Any) -> Any:
    crc = np.uint32(0xFFFFFFFF)
    for x in a:
        crc = np.uint32(table[(crc ^ x) & 0xFF] ^ (crc >> 8))
    return crc


def points(random: np.random.Generator, n: int) -> Arrays:
    """A tenth as many, since each takes up to 32 steps."""
    side = int((n / 10) ** 0.5)
    x, y = np.meshgrid(np.linspace(-2, 1, side), np.linspace(-1.2, 1.3, side))
    return [x.ravel(), y.ravel(), np.zeros(side * side, np.int32)]


def mandelbrot_build(w: Writer, *arrays: Any) -> None:
    for a, b, out in w.each(*arrays):
        x, y, steps = var(w.c, a), var(w.c, b), var(w.c, 0, "i4")
        cx, cy = x.v, y.v
        with w.c.while_(lambda: (steps < 32) & (x * x + y * y <= 4)):  # noqa: B023
            x.v, y.v = x * x - y * y + cx, 2 * x * y + cy
            steps += 1
        out.v = steps


def mandelbrot_loop(a: Any, b: Any, out: Any) -> None:
    for i in prange(len(a)):
        x, y, steps = a[i], b[i], 0
        while steps < 32 and x * x + y * y <= 4:
            x, y = x * x - y * y + a[i], 2 * x * y + b[i]
            steps += 1
        out[i] = steps


def matrices(random: np.random.Generator, n: int) -> Arrays:
    """For n multiplications, with rows of whole quadwords."""
    side = round(n ** (1 / 3) / 4) * 4
    return [random.random((side, side)).astype("f4") for _ in range(3)]


def matmul_build(w: Writer, a: Any, b: Any, out: Any) -> None:
    for i in syn_iter(w.c, a.shape[0]):
        for k in syn_iter(w.c, a.shape[1]):
            factor = a[i, k]
            for x, y in w.each(b[k], out[i]):
                y += factor * x


def matmul_loop(a: Any, b: Any, out: Any) -> None:
    for i in prange(len(a)):
        for k in range(len(a)):
            factor = a[i, k]
            for j in range(len(a)):
                out[i, j] += factor * b[k, j]


def matmul_numpy(a: Any, b: Any, out: Any) -> None:
    for k in range(len(a)):
        out += a[:, k, None] * b[k]


def sort_build(w: Writer, a: Any, out: Any) -> None:
    c = w.c
    for x, y in w.each(a, out):
        y.v = x
    gap = var(c, out.size)
    with c.while_(lambda: gap > 1):
        gap.v = synth.vmax(gap * 3 >> 3, 1)
        for i in syn_range(c, gap, out.size):
            value, j = out[i], var(c, i)
            with c.while_(lambda: j >= gap):  # noqa: B023
                other = out[j - gap]
                with c.if_(other <= value):
                    c.break_()
                out[j] = other
                j -= gap
            out[j] = value


def sort_loop(a: Any, out: Any) -> None:
    out[:] = a
    gap = len(out)
    while gap > 1:
        gap = max(gap * 3 >> 3, 1)
        for i in range(gap, len(out)):
            value, j = out[i], i
            while j >= gap and out[j - gap] > value:
                out[j] = out[j - gap]
                j -= gap
            out[j] = value


SCALAR = ("PPE",)
KERNELS = [
    Kernel("sum", inputs("i4"), reducing(lambda x: x, "i8"), sum_loop, np.add.reduce),
    Kernel("min_max", inputs("i4"), min_max_build, min_max_loop, lambda a: a.max() - a.min()),
    Kernel("dot", inputs("i4", "i4"), reducing(lambda x, y: x * y, "i4"), dot_loop, np.dot),
    Kernel(
        "float_dot",
        inputs("f4", "f4"),
        reducing(lambda x, y: x * y, "f4"),
        float_dot_loop,
        lambda a, b: np.add.accumulate(a * b)[-1],
        targets=SCALAR,
        carried=True,
    ),
    Kernel(
        "saxpy",
        inputs("f4", "f4", out="f4"),
        elementwise(lambda x, y: 2.5 * x + y),
        saxpy_loop,
        lambda a, b, out: np.add(np.multiply(a, 2.5, out=out), b, out=out),
        "two_and_a_half * a + b",
    ),
    Kernel(
        "polynomial", inputs("f4", out="f4"), elementwise(horner), polynomial_loop, polynomial_numpy
    ),
    Kernel(
        "clip",
        inputs("f4", out="f4"),
        elementwise(lambda x: synth.vmin(synth.vmax(x, 0.25), 0.75)),
        clip_loop,
        lambda a, out: np.clip(a, 0.25, 0.75, out=out),
        "where(a < low, low, where(a > high, high, a))",
    ),
    Kernel("stencil", inputs("f4", out="f4"), stencil_build, stencil_loop, stencil_numpy),
    Kernel(
        "bytes",
        inputs("u1", "u1", out="u1"),
        elementwise(lambda x, y: (x >> 1) + (y ^ 3)),
        bytes_loop,
        lambda a, b, out: np.add(np.right_shift(a, 1, out=out), b ^ 3, out=out),
    ),
    Kernel(
        "popcount",
        inputs("u4"),
        reducing(synth.popcount, "u4"),
        popcount_loop,
        lambda a: np.bitwise_count(a).sum(dtype="u4"),
    ),
    Kernel(
        "hash",
        inputs("u4", out="u4"),
        elementwise(mix),
        hash_loop,
        lambda a, out: np.copyto(out, mix(a)),
    ),
    Kernel(
        "histogram",
        lambda random, n: [*inputs("u1")(random, n), np.zeros(256, "i8")],
        histogram_build,
        histogram_loop,
        lambda a, counts: np.add(counts, np.bincount(a, minlength=256), out=counts),
        targets=SCALAR,
        carried=True,
    ),
    Kernel(
        "crc",
        lambda random, n: [*inputs("u1")(random, n), crc_table()],
        crc_build,
        crc_loop,
        None,
        targets=SCALAR,
        carried=True,
    ),
    Kernel(
        "mandelbrot", points, mandelbrot_build, mandelbrot_loop, None, targets=SCALAR, carried=True
    ),
    Kernel("matmul", matrices, matmul_build, matmul_loop, matmul_numpy, targets=("PPE", "VMX")),
    Kernel(
        "sort",
        lambda random, n: inputs("i4", out="i4")(random, n // 10),
        sort_build,
        sort_loop,
        None,
        targets=SCALAR,
        carried=True,
    ),
]
