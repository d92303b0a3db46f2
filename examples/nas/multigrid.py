"""NAS MG: four V-cycles for Poisson's equation on a periodic grid.

Level k of `u` and `r` has 2**k points a side, with a layer around it that repeats the far faces.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product
from operator import add
from typing import Any

import numpy as np
from nas_random import uniform
from synth import Array, Expr, Stream, parallel, ppc, sqrt, syn_iter, syn_range, var

# Levels, and the benchmark's norm of the residual
CLASSES = {"S": (5, 0.5307707005734e-4)}
ROUNDS = 4
# The weights of a point, and of those that differ from it on one, two and three axes
LAPLACIAN = (-8 / 3, 0, 1 / 6, 1 / 12)
SMOOTHER = (-3 / 8, 1 / 32, -1 / 64, 0)
RESTRICTION = (1 / 2, 1 / 4, 1 / 8, 1 / 16)

Point = tuple[Expr, Expr, Expr]


def points(c: Stream, first: int, end: Expr) -> Iterator[Point]:
    for i in parallel(syn_range(c, first, end)):
        for j in syn_range(c, first, end):
            for k in syn_range(c, first, end):
                yield i, j, k


def stencil(grid: Array, at: Point, weights: Sequence[float]) -> Any:
    def ring(axes: int) -> Any:
        steps = [step for step in product((-1, 0, 1), repeat=3) if np.count_nonzero(step) == axes]
        return reduce(add, (grid[at[0] + i, at[1] + j, at[2] + k] for i, j, k in steps))

    return reduce(add, (weight * ring(axes) for axes, weight in enumerate(weights) if weight))


def wrap(c: Stream, grid: Array, side: Expr) -> None:
    for i in parallel(syn_range(c, 1, side + 1)):
        for j in syn_range(c, 1, side + 1):
            grid[i, j, 0], grid[i, j, side + 1] = grid[i, j, side], grid[i, j, 1]
        for k in syn_iter(c, side + 2):
            grid[i, 0, k], grid[i, side + 1, k] = grid[i, side, k], grid[i, 1, k]
    for j in parallel(syn_iter(c, side + 2)):
        for k in syn_iter(c, side + 2):
            grid[0, j, k], grid[side + 1, j, k] = grid[side, j, k], grid[1, j, k]


def interpolate(c: Stream, coarse: Array, fine: Array, side: Expr) -> None:
    for i, j, k in points(c, 0, side // 2 + 1):
        for odd in product((0, 1), repeat=3):
            steps = list(product(*(range(1 + each) for each in odd)))
            total = reduce(add, (coarse[i + x, j + y, k + z] for x, y, z in steps))
            fine[2 * i + odd[0], 2 * j + odd[1], 2 * k + odd[2]] += total * (1 / len(steps))


def build() -> Stream:
    c = ppc.InstructionStream()
    u, r = (c.array(name, np.float64, ndim=4) for name in "ur")
    v = c.array("v", np.float64, ndim=3)
    top = u.shape[0] - 1

    def find_residual() -> None:
        for at in points(c, 1, v.shape[0] - 1):
            r[top][at] = v[at] - stencil(u[top], at, LAPLACIAN)
        wrap(c, r[top], 1 << top)

    find_residual()
    for _ in syn_iter(c, ROUNDS):
        for level in syn_range(c, top - 1, 0, -1):
            for i, j, k in points(c, 1, (1 << level) + 1):
                # One level is read while another is written.
                r[level, i, j, k] = stencil(r[level + 1], (2 * i, 2 * j, 2 * k), RESTRICTION)
            wrap(c, r[level], 1 << level)
            for at in points(c, 0, (1 << level) + 2):
                u[level][at] = 0.0
        for level in syn_range(c, 1, top + 1):
            side = 1 << level
            with c.if_(level > 1):
                interpolate(c, u[level - 1], u[level], side)
            with c.if_(level == top):
                find_residual()
            with c.else_():
                for at in points(c, 1, side + 1):
                    r[level][at] -= stencil(u[level], at, LAPLACIAN)
                wrap(c, r[level], side)
            for at in points(c, 1, side + 1):
                u[level][at] += stencil(r[level], at, SMOOTHER)
            wrap(c, u[level], side)
        find_residual()
    square = var(c, 0.0)
    for at in points(c, 1, v.shape[0] - 1):
        square += r[top][at] ** 2
    c.ret(sqrt(square / (1 << 3 * top)))
    return c


def problem(size: str) -> list[Any]:
    """The charges are 1 at the ten largest of a random field, and -1 at the ten smallest."""
    levels = CLASSES[size][0]
    side = 1 << levels
    order = np.argsort(uniform(side**3))
    charges = np.zeros(side**3)
    charges[order[:10]], charges[order[-10:]] = -1, 1
    v = np.pad(charges.reshape(side, side, side), 1, "wrap")
    return [*np.zeros((2, levels + 1, *v.shape)), v]


def verified(size: str, arguments: list[Any], norm: float) -> bool:
    return abs(norm / CLASSES[size][1] - 1) <= 1e-8
