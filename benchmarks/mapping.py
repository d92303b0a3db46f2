"""Loop nests that offload maps by itself: on the cycle model, and on the host against Numba."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from measure import best_times, duration, print_table
from numba import njit, prange
from synth import Processor, Stream, offload, ppc, syn_range, vmadd

sys.path.append(str(Path(__file__).parents[1] / "examples" / "polybench"))
import polybench

SIZES = {"jacobi_1d": 400_000, "atax": 2000, "mvt": 2000, "jacobi_2d": 1000, "fdtd_2d": 1000}
SIZES |= {"lu": 1000, "floyd_warshall": 1000}
proc = Processor()


def product() -> Stream:
    c = ppc.InstructionStream()
    A, B, C = (c.array(name, np.float32, ndim=2) for name in "ABC")
    for i in syn_range(c, C.shape[0]):
        for j in syn_range(c, C.shape[1]):
            for k in syn_range(c, A.shape[1]):
                C[i, j] = vmadd(A[i, k], B[k, j], C[i, j])
    return offload(c)


def triple_loop(A: Any, B: Any, C: Any) -> None:
    for i in prange(C.shape[0]):
        for j in range(C.shape[1]):
            for k in range(A.shape[1]):
                C[i, j] += A[i, k] * B[k, j]


def products() -> None:
    rows = [["float32 product", "modelled GFLOPS", "host", "against Numba", "against BLAS"]]
    program = product()
    rivals = [proc.compile(program, n_spus=8), njit(parallel=True)(triple_loop), np.matmul]
    for n in 1024, 1000:
        a, b = np.random.default_rng(0).integers(1, 9, (2, n, n)).astype(np.float32)
        outs = np.zeros((4, n, n), np.float32)
        runs = [partial(run, a, b, out) for run, out in zip(rivals, outs, strict=False)]
        own, numba, blas = best_times(runs, 3)
        seconds = proc.profile(program, [a, b, outs[3]], n_spus=8).seconds
        assert (outs[:2] == 3 * outs[2:]).all()
        ratios = [f"{numba / own:.1f}x", f"{blas / own:.3f}x"]
        rows.append([str(n), f"{2 * n**3 / seconds / 1e9:.0f}", duration(own), *ratios])
    print_table("The triple loop on 8 SPUs", rows)


def scaling() -> None:
    rows = [["float32", "size", "mapping", "8 SPUs against 1", "of memory bandwidth"]]
    for kernel in polybench.KERNELS:
        c, size = polybench.build(kernel, np.float32), SIZES.get(kernel.__name__, 500)
        [mapping] = best_times([partial(offload, c)], 2)
        one, eight = (
            proc.profile(offload(c), polybench.problem(kernel, np.float32, size), n_spus=count)
            for count in (1, 8)
        )
        moved = sum(each.bytes_got + each.bytes_put for each in eight.workers)
        figures = [f"{one.cycles / eight.cycles:.1f}x", f"{moved / eight.seconds / 25.6e9:.0%}"]
        rows.append([kernel.__name__, str(size), duration(mapping), *figures])
    print_table("PolyBench on the cycle model", rows)


if __name__ == "__main__":
    products()
    scaling()
