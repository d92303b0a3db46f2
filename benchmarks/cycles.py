"""Modelled cycles: the SPU optimiser's gain, its cost to the host, and the machine's peaks."""

import statistics
from functools import partial

import numpy as np
import spu_matrix
import synth
from measure import best_times, duration, print_table
from suite_kernels import KERNELS, Kernel
from synth import parallel, spu, stream_buffer, vec_iter

proc = synth.Processor(threads=1)


def compare(kernel: Kernel) -> tuple[list[str], float]:
    cycles, calls, outputs = [], [], []
    large = kernel.make(np.random.default_rng(0), 4_000_000)

    def first_call(optimize: bool, length: int) -> None:
        c = kernel.stream("SPU", large)
        c.optimize = optimize
        proc.execute(c, [array[:length] for array in large])

    for optimize in (False, True):
        arrays = kernel.make(np.random.default_rng(0), 64_000)
        c = kernel.stream("SPU", arrays)
        c.optimize = optimize
        report = proc.profile(c, arrays)
        cycles.append(report.cycles)
        outputs.append((report.result, arrays[-1].tobytes()))
        calls.append(partial(proc.compile(c), *large))
    assert outputs[0] == outputs[1]
    off, on = best_times(calls, 15)
    firsts = [partial(first_call, o, n) for n in (1000, 1_000_000) for o in (False, True)]
    (modelling,) = best_times([partial(proc.profile, c, large)], 2)
    speed = proc.profile(c, large).workers[0].instructions / modelling
    ratio = cycles[1] / cycles[0]
    cells = [f"{cycles[0]:,}", f"{cycles[1]:,}", f"{ratio:.2f}", f"{on / off:.2f}"]
    cells += [*map(duration, best_times(firsts, 10)), f"{speed / 1e6:.0f} M/s"]
    return [kernel.name, *cells], ratio


def stream(squarings: int, double: bool) -> synth.Stream:
    c = spu.InstructionStream()
    data = c.array("data", np.float32)
    for buffer in parallel(stream_buffer(c, data, double=double, save=True)):
        for x in vec_iter(c, buffer) if squarings else ():
            x.v = x ** (1 << squarings)
    return c


def optimiser() -> None:
    rows, ratios = zip(*(compare(k) for k in KERNELS if "SPU" in k.targets), strict=True)
    head = ["", "cycles, off", "on", "ratio", "JIT time", "first call, 1,000: off", "on"]
    print_table("The optimiser", [[*head, "a million: off", "on", "model"], *rows])
    print(f"Geometric mean of the cycles: {statistics.geometric_mean(ratios):.2f}")


def matrix_peak() -> None:
    for depth in (spu_matrix.SIDE, 4):
        share = spu_matrix.share_of_peak(proc, spu_matrix.build(depth=depth))
        print(f"64x64 matrices, {depth} columns a trip: {share:.1%} of 25.6 GFLOPS")


def bandwidth() -> None:
    data = np.ones(1 << 21, np.float32)
    counts = (1, 2, 4, 8)
    table = [["", *(f"{count} SPUs" for count in counts)]]
    for name, squarings, double in [("copy", 0, True), ("x**16", 4, False), ("x**16", 4, True)]:
        reports = [proc.profile(stream(squarings, double), [data], n_spus=n) for n in counts]
        rates = (f"{2 * data.nbytes / report.seconds / 1e9:.1f}" for report in reports)
        table.append([f"{name}, {'two buffers' if double else 'one buffer'}", *rates])
    print_table("GB/s in and out", table)
    c = stream(4, True)
    (seconds,) = best_times([partial(proc.profile, c, [data], n_spus=8)], 3)
    count = sum(worker.instructions for worker in proc.profile(c, [data], n_spus=8).workers)
    print(
        f"The model runs the last on 8 SPUs at {count / seconds / 1e6:.0f} M instructions a second"
    )


if __name__ == "__main__":
    optimiser()
    matrix_peak()
    bandwidth()
