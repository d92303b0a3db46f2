"""A 64x64 float32 matrix product that keeps one SPU's multiplier busy in nearly every cycle."""

import numpy as np
import synth
from synth import Array, Stream, shuffle, spu, syn_iter, syn_range, var, vmadd

SIDE, LANES, ROWS = 64, 4, 4


def multiply(c: Stream, a: Array, b: Array, out: Array, depth: int) -> None:
    """out += a @ b. ROWS rows of the result stay in registers, while each trip of the inner loop
    takes `depth` columns of a."""
    tile = [(row, column) for row in range(ROWS) for column in range(SIDE // LANES)]
    for i in syn_range(c, 0, SIDE, ROWS):
        totals = {(row, j): var(c, out.vectors[i + row, j]) for row, j in tile}
        for first in syn_range(c, 0, SIDE // LANES, depth // LANES) if depth < SIDE else [0]:
            for step in range(depth):
                if step % LANES == 0:
                    fours = [a.vectors[i + row, first + step // LANES] for row in range(ROWS)]
                factors = [shuffle(four, [step % LANES] * LANES) for four in fours]
                for j in range(SIDE // LANES):
                    other = b.vectors[first * LANES + step, j]
                    for row, factor in enumerate(factors):
                        totals[row, j].v = vmadd(factor, other, totals[row, j])
        for row, j in tile:
            out.vectors[i + row, j] = totals[row, j]


def build(depth: int = SIDE) -> Stream:
    """Fetches three matrices, adds the product to the last `times` times, and puts that back."""
    c = spu.InstructionStream()
    far = [c.array(name, np.float32, ndim=2) for name in ("a", "b", "out")]
    near = [c.local_array(array.name, np.float32, (SIDE, SIDE)) for array in far]
    for local, array in zip(near, far, strict=True):
        synth.dma_copy(c, local, array)
    for _ in syn_iter(c, c.param("times", np.int32)):
        multiply(c, near[0], near[1], near[2], depth)
    synth.dma_copy(c, far[2], near[2])
    return c


def share_of_peak(proc: synth.Processor, c: Stream) -> float:
    """Of 25.6 GFLOPS, for one product in the local store."""
    a, b = np.random.default_rng(0).integers(0, 9, (2, SIDE, SIDE)).astype(np.float32)
    cycles = []
    for times in (1, 2):
        out = np.zeros_like(a)
        cycles.append(proc.profile(c, [a, b, out, times]).cycles)
        assert np.array_equal(out, times * a @ b)
    return SIDE**3 / LANES / (cycles[1] - cycles[0])
