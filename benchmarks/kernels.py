"""Compiled kernels against NumPy and Numba, on one thread, from small arrays to large ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
import numpy as np
import programs
import synth
from measure import best_times, duration, print_table


def loop_sum(a: Any) -> Any:
    total = 0
    for x in a:
        total += x
    return total


def loop_multiply_add(x: Any, y: Any, z: Any, r: Any) -> None:
    for i in range(len(r)):
        r[i] = x[i] * y[i] + z[i]


def numpy_multiply_add(x: Any, y: Any, z: Any, r: Any) -> None:
    np.add(np.multiply(x, y, out=r), z, out=r)


def compare(name: str, functions: list[Callable[..., Any]], arrays: list[Any]) -> list[str]:
    outcomes = []
    for function in functions:
        copies = [a.copy() for a in arrays]
        outcomes.append((function(*copies), copies[-1].tobytes()))
    assert outcomes.count(outcomes[0]) == len(outcomes)
    calls = max(1, 100_000 // (len(arrays[0]) + 1000))
    times = best_times([partial(f, *arrays) for f in functions], 15, calls)
    return [
        f"{name}, {len(arrays[0]):,}",
        *map(duration, times),
        f"{min(times[1:]) / times[0]:.2f}x",
    ]


def main() -> None:
    proc = synth.Processor(threads=1)
    sums: list[Any] = [proc.compile(programs.add_reduce()), np.add.reduce, numba.njit(loop_sum)]
    peers = [numpy_multiply_add, numba.njit(loop_multiply_add)]
    on_vmx = proc.compile(programs.multiply_add(synth.ppc.InstructionStream()))
    on_spu = proc.compile(programs.multiply_add(synth.spu.InstructionStream()))
    rows = [["", "synth", "NumPy", "Numba", "against the best"]]
    random = np.random.default_rng(0)
    for size in (1_000, 64_000, 10_000_000):
        # Small whole numbers, on which fused, unfused and truncating arithmetic agree.
        floats = [random.integers(1, 2000, size).astype(np.float32) for _ in range(4)]
        rows.append(compare("sum, PPE", sums, [floats[0].astype(np.int32)]))
        rows.append(compare("x*y+z, VMX", [on_vmx, *peers], floats))
        rows.append(compare("x*y+z, SPU", [on_spu, *peers], floats))
    print_table("Calls of compiled kernels", rows)


if __name__ == "__main__":
    main()
