"""Twelve kernels in the style of PolyBench, as plain sequential loops for `offload` to map.

Each takes a function like `range`, the size and the number of time steps, and then its arrays. A
capital letter is a matrix, and a small one a vector.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from synth import Processor, Stream, offload, ppc, selb, syn_range

Span = Callable[..., Iterable[Any]]
Kernel = Callable[..., None]


def gemm(span: Span, n: Any, steps: Any, C: Any, A: Any, B: Any) -> None:
    for i in span(n):
        for j in span(n):
            C[i, j] *= 1.25
        for k in span(n):
            for j in span(n):
                C[i, j] += 1.5 * A[i, k] * B[k, j]


def two_mm(span: Span, n: Any, steps: Any, T: Any, A: Any, B: Any, C: Any, D: Any) -> None:
    for i in span(n):
        for j in span(n):
            T[i, j] = 0
            for k in span(n):
                T[i, j] += 1.5 * A[i, k] * B[k, j]
    for i in span(n):
        for j in span(n):
            D[i, j] *= 1.25
            for k in span(n):
                D[i, j] += T[i, k] * C[k, j]


def syrk(span: Span, n: Any, steps: Any, C: Any, A: Any) -> None:
    for i in span(n):
        for j in span(i + 1):
            C[i, j] *= 1.25
        for k in span(n):
            for j in span(i + 1):
                C[i, j] += 1.5 * A[i, k] * A[j, k]


def trmm(span: Span, n: Any, steps: Any, A: Any, B: Any) -> None:
    for i in span(n):
        for j in span(n):
            for k in span(i + 1, n):
                B[i, j] += A[k, i] * B[k, j]
            B[i, j] *= 1.5


def atax(span: Span, n: Any, steps: Any, A: Any, x: Any, y: Any, t: Any) -> None:
    for i in span(n):
        y[i] = 0
    for i in span(n):
        t[i] = 0
        for j in span(n):
            t[i] += A[i, j] * x[j]
        for j in span(n):
            y[j] += A[i, j] * t[i]


def mvt(span: Span, n: Any, steps: Any, A: Any, u: Any, v: Any, x: Any, y: Any) -> None:
    for i in span(n):
        for j in span(n):
            u[i] += A[i, j] * x[j]
    for i in span(n):
        for j in span(n):
            v[i] += A[j, i] * y[j]


def jacobi_1d(span: Span, n: Any, steps: Any, a: Any, b: Any) -> None:
    for _ in span(steps):
        for old, new in (a, b), (b, a):
            for i in span(1, n - 1):
                new[i] = 0.33333 * (old[i - 1] + old[i] + old[i + 1])


def jacobi_2d(span: Span, n: Any, steps: Any, A: Any, B: Any) -> None:
    for _ in span(steps):
        for old, new in (A, B), (B, A):
            for i in span(1, n - 1):
                for j in span(1, n - 1):
                    row = old[i, j] + old[i, j - 1] + old[i, j + 1]
                    new[i, j] = 0.2 * (row + old[i + 1, j] + old[i - 1, j])


def seidel_2d(span: Span, n: Any, steps: Any, A: Any) -> None:
    for _ in span(steps):
        for i in span(1, n - 1):
            for j in span(1, n - 1):
                first, *others = (A[i + y, j + x] for y in (-1, 0, 1) for x in (-1, 0, 1))
                A[i, j] = sum(others, first) / 9


def fdtd_2d(span: Span, n: Any, steps: Any, X: Any, Y: Any, H: Any, source: Any) -> None:
    for t in span(steps):
        for j in span(n):
            Y[0, j] = source[t]
        for i in span(1, n):
            for j in span(n):
                Y[i, j] -= 0.5 * (H[i, j] - H[i - 1, j])
        for i in span(n):
            for j in span(1, n):
                X[i, j] -= 0.5 * (H[i, j] - H[i, j - 1])
        for i in span(n - 1):
            for j in span(n - 1):
                H[i, j] -= 0.7 * (X[i, j + 1] - X[i, j] + Y[i + 1, j] - Y[i, j])


def lu(span: Span, n: Any, steps: Any, A: Any) -> None:
    for i in span(n):
        for j in span(i):
            for k in span(j):
                A[i, j] -= A[i, k] * A[k, j]
            A[i, j] /= A[j, j]
        for j in span(i, n):
            for k in span(i):
                A[i, j] -= A[i, k] * A[k, j]


def floyd_warshall(span: Span, n: Any, steps: Any, P: Any) -> None:
    for k in span(n):
        for i in span(n):
            for j in span(n):
                detour = P[i, k] + P[k, j]
                P[i, j] = selb(P[i, j] < detour, P[i, j], detour)


KERNELS: list[Kernel] = [gemm, two_mm, syrk, trmm, atax, mvt, jacobi_1d, jacobi_2d, seidel_2d]
KERNELS += [fdtd_2d, lu, floyd_warshall]


def ranks(kernel: Kernel) -> dict[str, int]:
    return {name: 1 + name.isupper() for name in list(inspect.signature(kernel).parameters)[3:]}


def build(kernel: Kernel, dtype: Any, c: Stream | None = None) -> Stream:
    c = c or ppc.InstructionStream()
    n, steps = c.param("n", np.int64), c.param("steps", np.int64)
    arrays = [c.array(name, dtype, ndim=rank) for name, rank in ranks(kernel).items()]
    kernel(partial(syn_range, c), n, steps, *arrays)
    return c


def problem(kernel: Kernel, dtype: Any, n: int, steps: int = 3) -> list[Any]:
    """Large diagonals keep the factors of `lu` in range."""
    rng = np.random.default_rng(n)
    arrays = [
        rng.random((n, n)) + n * np.eye(n) if rank == 2 else rng.random(max(n, steps))
        for rank in ranks(kernel).values()
    ]
    return [n, steps, *(array.astype(dtype) for array in arrays)]


if __name__ == "__main__":
    for each in KERNELS:
        program = offload(build(each, np.float32))
        report = Processor().profile(program, problem(each, np.float32, 200), n_spus=8)
        print(f"{each.__name__}: {report.cycles:,} cycles\n{program.report()}")
