"""NAS CG: the smallest eigenvalue of a random sparse matrix, by inverse iteration."""

from typing import Any

import numpy as np
from nas_random import uniform
from synth import Stream, parallel, ppc, sqrt, syn_iter, syn_range, var

# Rows, entries in each random vector, the shift, and the benchmark's value of zeta
CLASSES = {"S": (1400, 7, 10, 8.5971775078648), "W": (7000, 8, 12, 10.362595087124)}
ROUNDS, STEPS, CONDITION = 15, 25, 0.1


def build() -> Stream:
    c = ppc.InstructionStream()
    values = c.array("values", np.float64)
    columns, starts = c.array("columns", np.int32), c.array("starts", np.int32)
    x, z, p, q, r = (c.array(name, np.float64) for name in "xzpqr")
    shift = c.param("shift", np.float64)
    zeta = var(c, 0.0)
    for _ in syn_iter(c, ROUNDS):
        rho = var(c, 0.0)
        for i in parallel(syn_iter(c, x.size)):
            z[i] = 0.0
            r[i] = p[i] = x[i]
            rho += x[i] * x[i]
        for _ in syn_iter(c, STEPS):
            curvature = var(c, 0.0)
            for i in parallel(syn_iter(c, x.size)):
                total = var(c, 0.0)
                for k in syn_range(c, starts[i], starts[i + 1]):
                    total += values[k] * p[columns[k]]
                q[i] = total
                curvature += p[i] * total
            alpha, before = rho / curvature, rho.v
            rho.v = 0.0
            for i in parallel(syn_iter(c, x.size)):
                z[i] += alpha * p[i]
                r[i] = rest = r[i] - alpha * q[i]
                rho += rest * rest
            beta = rho / before
            for i in parallel(syn_iter(c, x.size)):
                p[i] = r[i] + beta * p[i]
        along, square = var(c, 0.0), var(c, 0.0)
        for i in parallel(syn_iter(c, x.size)):
            along += x[i] * z[i]
            square += z[i] * z[i]
        zeta.v = shift + 1 / along
        scale = 1 / sqrt(square)
        for i in parallel(syn_iter(c, x.size)):
            x[i] = scale * z[i]
    c.ret(zeta)
    return c


def problem(size: str) -> list[Any]:
    """The matrix is a weighted sum of the outer products of sparse random vectors."""
    n, entries, shift, _ = CLASSES[size]
    draws = iter(uniform(1 + 8 * n * entries)[1:].reshape(-1, 2).tolist())
    span = 1 << (n - 1).bit_length()
    places, terms = [np.arange(n) * (n + 1)], [np.full(n, CONDITION - shift)]
    for row in range(n):
        vector: dict[int, float] = {}
        while len(vector) < entries:
            value, place = next(draws)
            if int(span * place) < n:
                vector.setdefault(int(span * place), value)
        vector[row] = 0.5
        indices, values = np.array(list(vector)), np.array(list(vector.values()))
        places.append(np.add.outer(indices * n, indices).ravel())
        terms.append(np.outer(values, values).ravel() * CONDITION ** (row / n))
    distinct, groups = np.unique(np.concatenate(places), return_inverse=True)
    sums = np.bincount(groups, np.concatenate(terms))
    starts = np.searchsorted(distinct, np.arange(n + 1) * n).astype(np.int32)
    return [sums, (distinct % n).astype(np.int32), starts, *np.ones((5, n)), float(shift)]


def verified(size: str, arguments: list[Any], zeta: float) -> bool:
    return abs(zeta / CLASSES[size][3] - 1) <= 1e-10
