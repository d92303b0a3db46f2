"""Modelled cycles: what the SPU optimiser gains, what it costs on the host, and the machine's peaks."""

from functools import partial

import numpy as np
import synth
from measure import best_times, duration
from suite_kernels import Kernel
from synth import spu, syn_iter

proc = synth.Processor(threads=1)
SIDE = 64


def compare(kernel: Kernel) -> tuple[list[str], float]:
    cycles, calls, builds, outputs = [], [], [], []
    large = kernel.make(np.random.default_rng(0), 4_000_000)

    def first_call(optimize: bool) -> None:
        c = kernel.stream("SPU", large)
        c.optimize = optimize
        proc.execute(c, [array[:1000] for array in large])

    for optimize in (False, True):
        arrays = kernel.make(np.random.default_rng(0), 64_000)
        c = kernel.stream("SPU", arrays)
        c.optimize = optimize
        report = proc.profile(c, arrays)
        cycles.append(report.cycles)
        outputs.append((report.result, arrays[-1].tobytes()))
        calls.append(partial(proc.compile(c), *large))
        builds.append(partial(first_call, optimize))
    assert outputs[0] == outputs[1]
    (off, on), (first_off, first_on) = best_times(calls, 15), best_times(builds, 15)
    (modelled,) = best_times([partial(proc.profile, c, large)], 2)
    speed = proc.profile(c, large).workers[0].instructions / modelled
    ratio = cycles[1] / cycles[0]
    cells = [f"{cycles[0]:,}", f"{cycles[1]:,}", f"{ratio:.2f}", f"{on / off:.2f}"]
    cells += [duration(first_off), duration(first_on), f"{speed / 1e6:.0f} M"]
    return [kernel.name, *cells], ratio


def matrix_kernel(rows: int, depth: int) -> synth.Stream:
    """out += a @ b, `times` times. A tile of `rows` rows stays in registers, and each trip of the
    inner loop takes `depth` columns of a."""
    c = spu.InstructionStream()
    arrays = [c.array(name, np.float32) for name in ("a", "b", "out")]
    times = c.param("times", np.int32)
    a, b, out = local = [c.local_array(name, np.float32, SIDE * SIDE) for name in ("a", "b", "out")]
    for near, far in zip(local, arrays, strict=True):
        synth.mfc_get(c, near, far)
    synth.mfc_wait_all(c, 1)
    for _ in syn_iter(c, times):
        multiply(c, a, b, out, rows, depth)
    synth.mfc_put(c, out, arrays[2])
    synth.mfc_wait_all(c, 1)
    return c
