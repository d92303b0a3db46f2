"""simdize and offload: their gains on the cycle model, and their time on the host."""

import copy
import pickle
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from measure import best_times, duration, print_table
from synth import (
    Loop,
    Processor,
    Stream,
    offload,
    parallel,
    ppc,
    simdize,
    spu,
    stream_buffer,
    syn_iter,
    var,
    vec_iter,
    vmadd,
    zip_iter,
)

sys.path.append(str(Path(__file__).parents[1] / "examples" / "nas"))
from nas_peers import PEERS
from run_nas import KERNELS

proc = Processor()


def cycles_of_sum(isa: ModuleType, dtype: Any, modify: Callable[[Loop], Loop], shift: int) -> int:
    c = isa.InstructionStream()
    out, a, b = (c.local_array(name, dtype, 2100) for name in "oab")
    for _ in syn_iter(c, c.param("times", np.int32)):
        for i in modify(syn_iter(c, 2048)):
            out[i + 3 * shift] = a[i + shift] + b[i + 2 * shift]
    c.ret(out[5])
    return proc.profile(c, [3]).cycles - proc.profile(c, [2]).cycles


def simd_gains() -> None:
    rows = [["", "VMX", "misaligned", "SPU", "misaligned"]]
    for dtype in "int32", "float32", "uint8":
        rows.append([dtype])
        for isa in ppc, spu:
            plain = cycles_of_sum(isa, dtype, lambda loop: loop, 0)
            rows[-1] += [f"{plain / cycles_of_sum(isa, dtype, simdize, s):.1f}x" for s in (0, 1)]
    print_table("Modelled gain of simdize on a sum of two arrays", rows)


def gain_of_buffers() -> None:
    c = ppc.InstructionStream()
    a, b, table, d = (c.array(name, np.int32) for name in "abcd")
    for i in parallel(syn_iter(c, a.size)):
        a[i] = table[b[i]] + d[i]
    picks = np.random.default_rng(1).integers(0, 4096, 200_000, np.int32)
    given = [picks.copy(), picks, np.arange(4096, dtype=np.int32), picks]
    hybrid, cached = (proc.profile(offload(c, buffers=each), given) for each in (True, False))
    print(f"a[i] = c[b[i]] + d[i]: buffers gain {cached.cycles / hybrid.cycles:.1f}x")


def gain_of_eight_spus() -> None:
    c = ppc.InstructionStream()
    a = c.array("a", np.float32)
    for i in parallel(syn_iter(c, a.size)):
        x = var(c, a[i])
        for _ in range(200):
            x.v = vmadd(x, x, -0.5)
        a[i] = x
    one, eight = (proc.profile(offload(c), [np.zeros(1 << 17, "f4")], n_spus=n) for n in (1, 8))
    print(f"200 multiply-adds an element: 8 SPUs gain {one.cycles / eight.cycles:.2f}x")


def saxpy_by_hand() -> Stream:
    c = spu.InstructionStream()
    arrays = [c.array(name, np.float32) for name in "oab"]
    for buffers in parallel(zip_iter(c, *(stream_buffer(c, each) for each in arrays))):
        for z, x, y in zip_iter(c, *(vec_iter(c, each) for each in buffers)):
            z.v = vmadd(x, 3, y)
    return c


def saxpy(modify: Callable[[Loop], Loop]) -> Stream:
    c = ppc.InstructionStream()
    out, a, b = (c.array(name, np.float32) for name in "oab")
    for i in modify(syn_iter(c, out.size)):
        out[i] = vmadd(a[i], 3, b[i])
    return offload(c)


def streaming() -> None:
    rows = [["elements", "stream_buffer", "marked parallel", "unmarked"]]
    programs = saxpy_by_hand(), saxpy(parallel), saxpy(lambda loop: loop)
    kernels = [proc.compile(each, n_spus=8) for each in programs]
    for size in 1000, 100_003, 1_000_003, 10_000_019:
        a, b = np.random.default_rng(0).integers(0, 99, (2, size)).astype(np.float32)
        outs = [np.zeros(size, np.float32) for _ in kernels]
        runs = [partial(kernel, out, a, b) for kernel, out in zip(kernels, outs, strict=True)]
        by_hand, *others = best_times(runs, 40)
        assert all(np.array_equal(out, 3 * a + b) for out in outs)
        rows.append([f"{size:,}", duration(by_hand), *(f"{t / by_hand:.2f}x" for t in others)])
    print_table("saxpy on 8 SPUs: host time by hand, and offloaded against that", rows)


def travelling() -> None:
    large = ppc.InstructionStream()
    large.ret(large.array(np.zeros(10_000_000, np.float32))[0])
    streams = saxpy(parallel), large
    times = best_times([partial(lambda c: pickle.loads(pickle.dumps(c)), c) for c in streams], 3)
    print("Pickling and unpickling saxpy, and 40 MB that are bound:", *map(duration, times))


def verify(kernel: ModuleType, given: list[Any], run: Callable[..., Any]) -> None:
    own = copy.deepcopy(given)
    assert kernel.verified("S", own, run(*own))


def nas() -> None:
    rows = [["class S", "8 SPUs", "PPE", "Numba"]]
    for name, kernel in KERNELS.items():
        c, given = kernel.build(), kernel.problem("S")
        runs = [proc.compile(offload(c), n_spus=8), proc.compile(c), PEERS[name]]
        times = best_times([partial(verify, kernel, given, run) for run in runs], 3)
        rows.append([name, *map(duration, times)])
    print_table("NAS kernels, host time with verification", rows)


if __name__ == "__main__":
    simd_gains()
    gain_of_buffers()
    gain_of_eight_spus()
    streaming()
    travelling()
    nas()
