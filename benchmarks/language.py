"""The language's operations and control flow on each instruction set, against NumPy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import synth
from measure import best_times, duration, print_table
from numpy.typing import NDArray
from synth import Processor, Stream, parallel, ppc, spu, var, var_iter, vec_iter, zip_iter

Formula = Callable[[Any], Any]
TABLE = np.arange(64, dtype=np.uint8)[::-1].copy()
TARGETS = {"PPE": (ppc, var_iter), "VMX": (ppc, vec_iter), "SPU": (spu, vec_iter)}
# Each as (dtype, staged, NumPy).
FORMULAS: dict[str, tuple[str, Formula, Formula]] = {
    "select": ("f4", lambda x: synth.selb(x > 9, x * 2, 1), lambda x: np.where(x > 9, x * 2, 1)),
    "clip": ("i4", lambda x: synth.vmin(synth.vmax(x, 9), 50), lambda x: np.clip(x, 9, 50)),
    "int64 +": ("i8", lambda x: x + (x >> 3), lambda x: x + (x >> 3)),
    "// 7": ("i4", lambda x: x // 7, lambda x: x // 7),
    "//": ("i4", lambda x: 1000 // x, lambda x: 1000 // x),
    "popcount": ("u4", synth.popcount, np.bitwise_count),
    "1 / x": ("f4", lambda x: 1 / x, lambda x: 1 / x),
    "sqrt": ("f4", synth.sqrt, np.sqrt),
    "exp": ("f4", synth.exp, np.exp),
    "log": ("f4", synth.log, np.log),
    "float64 *": ("f8", lambda x: x * x + 1, lambda x: x * x + 1),
    "lookup": ("u1", lambda x: synth.lookup(TABLE, x), lambda x: TABLE[x]),
}


def against(kernel: Callable[[], object], plain: Callable[[], object], count: int) -> str:
    ours, theirs = best_times([kernel, plain], 5, max(1, 100_000 // count))
    return f"{theirs / ours:.2f}x"


def time_formula(name: str, target: str, count: int) -> str:
    dtype, staged, plain = FORMULAS[name]
    isa, iterator = TARGETS[target]
    if name == "lookup" and iterator is var_iter:
        return ""
    values = np.random.default_rng(0).integers(1, 64, count).astype(dtype)
    out = np.empty_like(values)
    c = isa.InstructionStream()
    for x, r in zip_iter(c, iterator(c, values), iterator(c, out)):
        r.v = staged(x)
    kernel = Processor(threads=1).compile(c)
    kernel()
    np.testing.assert_allclose(out, plain(values), rtol=5e-7)
    return against(kernel, partial(plain, values), count)


def histogram(c: Stream, values: NDArray[Any]) -> None:
    counts = c.local_array("counts", np.int32, 256)
    for x in var_iter(c, values):
        counts[x] += 1
    c.ret(counts[7])


def parallel_count(c: Stream, values: NDArray[Any]) -> None:
    total = var(c, 0, np.int32)
    for x in parallel(vec_iter(c, values)):
        total += synth.reduce_add(x == 7)
    c.ret(total)


# Each as (staged, NumPy, workers, targets).
LOOPS: dict[str, tuple[Callable[[Stream, NDArray[Any]], None], Formula, int, list[str]]] = {
    "histogram": (histogram, lambda a: np.bincount(a)[7], 1, ["PPE", "SPU"]),
    "parallel_count": (parallel_count, lambda a: np.count_nonzero(a == 7), 8, ["VMX", "SPU"]),
}


def time_loop(name: str, target: str, count: int) -> str:
    build, plain, workers, targets = LOOPS[name]
    if target not in targets:
        return ""
    values = np.random.default_rng(0).integers(0, 256, count, np.uint8)
    isa, _ = TARGETS[target]
    c = isa.InstructionStream()
    build(c, values)
    proc = Processor(threads=1)
    kernel = proc.compile(c, n_spus=workers) if isa is spu else proc.compile(c, n_threads=workers)
    assert kernel() == [plain(values)] * workers
    return against(kernel, partial(plain, values), count)


def slowdown_of_denormal_quotients() -> float:
    c = ppc.InstructionStream()
    for x, y, out in zip_iter(c, *(vec_iter(c, c.array(name, np.float32)) for name in "xyz")):
        out.v = x / y
    kernel = Processor(threads=1).compile(c)
    usual, divisors, results = np.random.default_rng(0).uniform(1, 9, (3, 10**6)).astype("f4")
    tiny = usual * np.float32(1e-41)
    quick, slow = best_times([partial(kernel, x, divisors, results) for x in (usual, tiny)], 5)
    assert np.array_equal(results, tiny / divisors)
    return slow / quick


def build_statements(count: int) -> None:
    c = ppc.InstructionStream()
    x = var(c, 1)
    for i in range(count):
        x.v = x * 3 + i
    c.ret(x)
    c.words()


def main() -> None:
    for count in (1000, 1_000_000):
        rows = [["", *TARGETS]]
        rows += [[name, *(time_formula(name, t, count) for t in TARGETS)] for name in FORMULAS]
        rows += [[name, *(time_loop(name, t, count) for t in TARGETS)] for name in LOOPS]
        print_table(f"Speed against NumPy, {count:,} elements, one thread", rows)
    print(f"A VMX quotient of denormals: {slowdown_of_denormal_quotients():.0f} times as long")
    for count in (1000, 100_000):
        (seconds,) = best_times([partial(build_statements, count)], 3)
        print(f"Building {count:,} statements: {duration(seconds / count)} each")


if __name__ == "__main__":
    main()
