"""The NAS kernels of examples/nas for Numba, with the same loops and the same arguments."""

from typing import Any

import numpy as np
from multigrid import LAPLACIAN, RESTRICTION, SMOOTHER
from numba import get_thread_id, njit, prange

jit: Any = njit(parallel=True)


def multiply(values: Any, columns: Any, starts: Any, p: Any, q: Any) -> float:
    curvature = 0.0
    for i in prange(p.size):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * p[columns[k]]
        q[i] = total
        curvature += p[i] * total
    return curvature


def conjugate_gradient(*given: Any) -> float:
    values, columns, starts, x, z, p, q, r, shift = given
    zeta = 0.0
    for _ in range(15):
        z[:], r[:], p[:] = 0.0, x, x
        rho = (x * x).sum()
        for _ in range(25):
            curvature = MULTIPLY(values, columns, starts, p, q)
            z += rho / curvature * p
            r -= rho / curvature * q
            before, rho = rho, (r * r).sum()
            p[:] = r + rho / before * p
        zeta = shift + 1 / (x * z).sum()
        x[:] = z / np.sqrt((z * z).sum())
    return zeta


def apply_stencil(out: Any, base: Any, grid: Any, weights: Any, side: int, step: int) -> None:
    for i in prange(1, side + 1):
        for j in range(1, side + 1):
            for k in range(1, side + 1):
                total = base[i, j, k]
                for x in range(-1, 2):
                    for y in range(-1, 2):
                        for z in range(-1, 2):
                            near = grid[step * i + x, step * j + y, step * k + z]
                            total += weights[abs(x) + abs(y) + abs(z)] * near
                out[i, j, k] = total


def stencil(out: Any, base: Any, grid: Any, weights: Any, side: int, step: int) -> None:
    STENCIL(out, base, grid, weights, side, step)
    out[:, :, 0], out[:, :, side + 1] = out[:, :, side], out[:, :, 1]
    out[:, 0], out[:, side + 1] = out[:, side], out[:, 1]
    out[0], out[side + 1] = out[side], out[1]


def interpolate(coarse: Any, fine: Any, side: int) -> None:
    for i in prange(side + 2):
        for j in range(side + 2):
            for k in range(side + 2):
                total = 0.0
                for x in (i // 2, (i + 1) // 2):
                    for y in (j // 2, (j + 1) // 2):
                        total += coarse[x, y, k // 2] + coarse[x, y, (k + 1) // 2]
                fine[i, j, k] += total / 8


def multigrid(u: Any, r: Any, v: Any) -> float:
    top, minus, zero = len(u) - 1, tuple(-float(w) for w in LAPLACIAN), np.zeros_like(v)
    stencil(r[top], v, u[top], minus, 1 << top, 1)
    for _ in range(4):
        for level in range(top - 1, 0, -1):
            stencil(r[level], zero, r[level + 1], RESTRICTION, 1 << level, 2)
            u[level] = 0
        for level in range(1, top + 1):
            if level > 1:
                INTERPOLATE(u[level - 1], u[level], 1 << level)
            stencil(r[level], v if level == top else r[level], u[level], minus, 1 << level, 1)
            stencil(u[level], u[level], r[level], tuple(map(float, SMOOTHER)), 1 << level, 1)
        stencil(r[top], v, u[top], minus, 1 << top, 1)
    return float(np.sqrt(np.mean(r[top, 1:-1, 1:-1, 1:-1] ** 2)))


def transform(planes: Any, turns: Any, mirrored: Any) -> None:
    """Along the middle axis."""
    for p in prange(64):
        x = planes[p][mirrored]
        for stage in range(6):
            for pair in range(32):
                offset = pair & ((1 << stage) - 1)
                low, turn = 2 * pair - offset, turns[offset << (5 - stage)]
                for j in range(64):
                    kept, turned = x[low, j], turn * x[low + (1 << stage), j]
                    x[low, j], x[low + (1 << stage), j] = kept + turned, kept - turned
        planes[p] = x


def fourier(*given: Any) -> None:
    real, imaginary, _, _, decay, sums = given
    turns, j = np.exp(2j * np.pi * np.arange(32) / 64), np.arange(1, 1025)
    mirrored = np.array([int(f"{i:06b}"[::-1], 2) for i in range(64)])
    waves = real + 1j * imaginary
    for step in range(len(sums) + 1):
        grid = waves.copy() if step else waves
        for order in (1, 0, 2), (0, 1, 2), (0, 2, 1):
            TRANSFORM(grid.transpose(order), turns.conj() if step else turns, mirrored)
        total = grid[5 * j % 64, 3 * j % 64, j % 64].sum() / 64**3
        sums[step - 1] = total.real, total.imag
        waves *= decay


def integer_sort(keys: Any, watched: Any, below: Any, counts: Any, ranks: Any) -> None:
    for round_ in range(1, 11):
        keys[round_], keys[round_ + 10] = round_, below.size - round_
        for i in prange(keys.size):
            counts[get_thread_id() % 8, keys[i]] += 1
        so_far = 0
        for key in range(below.size):
            below[key] = so_far
            for worker in range(8):
                so_far += counts[worker, key]
                counts[worker, key] = 0
        for i in range(watched.size):
            ranks[round_ - 1, i] = below[keys[watched[i]]]


MULTIPLY, STENCIL, INTERPOLATE, TRANSFORM = map(
    jit, (multiply, apply_stencil, interpolate, transform)
)
PEERS = {"CG": njit(conjugate_gradient), "MG": multigrid, "FT": fourier, "IS": jit(integer_sort)}
