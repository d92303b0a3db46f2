"""NAS FT: the heat equation on a 64x64x64 grid, by three-dimensional Fourier transforms."""

from typing import Any

import numpy as np
from nas_random import uniform
from synth import Array, Expr, Stream, parallel, ppc, selb, syn_iter, syn_range, var

# The benchmark's checksum after each step
CLASSES = {
    "S": [
        554.6087004964 + 484.5363331978j,
        554.6385409189 + 486.5304269511j,
        554.6148406171 + 488.3910722336j,
        554.5423607415 + 490.1273169046j,
        554.4255039624 + 491.7475857993j,
        554.2683411902 + 493.2597244941j,
    ]
}
ROUNDS, BITS, SIDE, DIFFUSION = 6, 6, 64, 1e-6


def transform(c: Stream, grid: list[Array], axis: int, sign: Expr) -> None:
    """Each worker takes planes into its own memory, with the axis down their columns."""
    angles = 2 * np.pi * np.arange(SIDE // 2) / SIDE
    cosines, sines = c.array(np.cos(angles)), c.array(np.sin(angles))
    mirrored = c.array(np.array([int(f"{i:0{BITS}b}"[::-1], 2) for i in range(SIDE)], np.int32))
    for p in parallel(syn_iter(c, SIDE)):
        re, im = (c.local_array(name, np.float64, (SIDE, SIDE)) for name in ("re", "im"))
        planes = [part[:, p] if axis == 0 else part[p] for part in grid]
        for i in syn_iter(c, SIDE):
            for j in syn_iter(c, SIDE):
                at = (mirrored[j], i) if axis == 2 else (mirrored[i], j)
                re[at], im[at] = planes[0][i, j], planes[1][i, j]
        for stage in syn_iter(c, BITS):
            for pair in syn_iter(c, SIDE // 2):
                offset = pair & ((1 << stage) - 1)
                low = 2 * pair - offset
                high = low + (1 << stage)
                turn = offset << (BITS - 1 - stage)
                cos, sin = cosines[turn], sign * sines[turn]
                for j in syn_iter(c, SIDE):
                    x = cos * re[high, j] - sin * im[high, j]
                    y = cos * im[high, j] + sin * re[high, j]
                    re[low, j], re[high, j] = re[low, j] + x, re[low, j] - x
                    im[low, j], im[high, j] = im[low, j] + y, im[low, j] - y
        for i in syn_iter(c, SIDE):
            for j in syn_iter(c, SIDE):
                at = (j, i) if axis == 2 else (i, j)
                planes[0][i, j], planes[1][i, j] = re[at], im[at]


def build() -> Stream:
    c = ppc.InstructionStream()
    grid = [c.array(name, np.float64, ndim=3) for name in ("real", "imaginary")]
    waves = [c.array(name, np.float64, ndim=3) for name in ("real_waves", "imaginary_waves")]
    decay, sums = c.array("decay", np.float64, ndim=3), c.array("sums", np.float64, ndim=2)
    # Step 0 finds the waves, and each later one damps them and transforms them back.
    for step in syn_iter(c, ROUNDS + 1):
        for axis in range(3):
            transform(c, grid, axis, selb(step == 0, 1.0, -1.0))
        for part, values in enumerate(grid):
            with c.if_(step > 0):
                total = var(c, 0.0)
                for j in parallel(syn_range(c, 1, 1025)):
                    total += values[5 * j % SIDE, 3 * j % SIDE, j % SIDE]
                sums[step - 1, part] = total / SIDE**3
            for i in parallel(syn_iter(c, SIDE)):
                for j in syn_iter(c, SIDE):
                    for k in syn_iter(c, SIDE):
                        wave = selb(step == 0, values[i, j, k], waves[part][i, j, k])
                        values[i, j, k] = waves[part][i, j, k] = wave * decay[i, j, k]
    return c


def problem(size: str) -> list[Any]:
    parts = uniform(2 * SIDE**3).reshape(-1, 2).T.reshape(2, SIDE, SIDE, SIDE).copy()
    squares = np.fft.fftfreq(SIDE, 1 / SIDE) ** 2
    decay = np.exp(-4 * DIFFUSION * np.pi**2 * sum(np.ix_(squares, squares, squares)))
    return [*parts, *np.zeros_like(parts), decay, np.zeros((ROUNDS, 2))]


def verified(size: str, arguments: list[Any], result: None) -> bool:
    return np.allclose(arguments[-1] @ [1, 1j], CLASSES[size], rtol=1e-12, atol=0)
