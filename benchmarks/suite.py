"""Every kernel of the suite against its peers: a table, a JSON file and a chart."""

import argparse
import ctypes
import json
import os
import statistics
import types
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import numexpr
import numpy as np
import synth
from matplotlib.figure import Figure
from measure import best_times, duration, print_table
from suite_kernels import KERNELS, Arrays, Kernel, Writer

BUILD = Path(os.environ.get("SYNTH_BUILD", Path(__file__).parents[1] / "build" / "release"))
CORES = len(os.sched_getaffinity(0))
SLOW_UP_TO = 64_000  # for plain Python and the interpreter
CONSTANTS = {"two_and_a_half": np.float32(2.5), "low": np.float32(0.25), "high": np.float32(0.75)}
Rival = Callable[[Arrays], Callable[[], Any]]


def from_function(function: Callable[..., Any]) -> Rival:
    return lambda arrays: partial(function, *arrays)


def native(kernel: Kernel) -> Rival:
    function = ctypes.CDLL(str(BUILD / "benchmarks" / "libsynth_native.so"))[
        f"native_{kernel.name}"
    ]
    function.restype = ctypes.c_double if kernel.name == "float_dot" else ctypes.c_int64
    return lambda arrays: partial(
        function, *(ctypes.c_void_p(a.ctypes.data) for a in arrays), ctypes.c_int64(len(arrays[0]))
    )


def by_numexpr(formula: str) -> Rival:
    return lambda arrays: partial(
        numexpr.evaluate, formula, dict(zip("ab", arrays, strict=False)) | CONSTANTS, out=arrays[-1]
    )


def in_parallel(loop: Any) -> Any:
    twin = types.FunctionType(loop.__code__, loop.__globals__ | {"prange": numba.prange})
    return numba.njit(twin, parallel=True)


def serial(loop: Any) -> Any:
    return numba.njit(types.FunctionType(loop.__code__, loop.__globals__ | {"prange": range}))


def on_synth(kernel: Kernel, target: str, engine: str, arrays: Arrays) -> Rival:
    w = Writer(target)
    kernel.build(w, *(w.c.array(f"a{i}", a.dtype, a.ndim) for i, a in enumerate(arrays)))
    if target != "SPU":
        return from_function(synth.Processor(engine).compile(w.c))
    compiled = synth.Processor(engine, CORES).compile(w.c, n_spus=8)
    return from_function(lambda *arguments: compiled(*arguments)[0])


def rivals_of(kernel: Kernel, arrays: Arrays, slow_too: bool) -> dict[str, Rival]:
    rivals = {"Numba": from_function(serial(kernel.loop)), "native": native(kernel)}
    rivals |= {target: on_synth(kernel, target, "jit", arrays) for target in kernel.targets}
    if "SPU" in kernel.targets:
        rivals["parallel Numba"] = from_function(in_parallel(kernel.loop))
    if kernel.numpy:
        rivals["NumPy"] = from_function(kernel.numpy)
    if kernel.numexpr:
        rivals["numexpr"] = by_numexpr(kernel.numexpr)
    if slow_too:
        rivals["Python"] = from_function(kernel.loop)
        for target in kernel.targets:
            rivals[f"{target} interpreted"] = on_synth(kernel, target, "interpreter", arrays)
    return rivals


def check_equal(rivals: dict[str, Rival], arrays: Arrays) -> None:
    """An SPU's floats are truncated, so those need only be close."""
    expected: Any = None
    for name, rival in rivals.items():
        copies = [a.copy() for a in arrays]
        with np.errstate(over="ignore"):
            result = rival(copies)()
        expected = expected or (result, copies[-1])
        assert expected[0] is None or result == expected[0], name
        tolerance = 2e-6 if name.startswith("SPU") and copies[-1].dtype.kind == "f" else 0
        np.testing.assert_allclose(copies[-1], expected[1], tolerance, err_msg=name)


def measure(kernel: Kernel, sizes: list[int], slow_too: bool) -> list[dict[str, Any]]:
    random = np.random.default_rng(0)
    everyone = rivals_of(kernel, kernel.make(random, 1000), slow_too)
    records = []
    for size in sizes:
        slow = {name for name in everyone if name == "Python" or "interpreted" in name}
        rivals = {n: rival for n, rival in everyone.items() if n not in slow or size <= SLOW_UP_TO}
        arrays = kernel.make(random, size)
        check_equal(rivals, arrays)
        seconds: dict[str, float] = {}
        # Threads that Numba leaves spinning would slow the rival after it.
        for names, rounds, calls in [
            (
                [n for n in rivals if n not in slow and n != "parallel Numba"],
                7,
                1_000_000 // (size + 5000),
            ),
            ([n for n in rivals if n == "parallel Numba"], 14, 1_000_000 // (size + 5000)),
            ([n for n in rivals if n in slow], 1, 1),
        ]:
            with np.errstate(over="ignore"):
                times = best_times([rivals[name](arrays) for name in names], rounds, max(calls, 1))
            seconds |= dict(zip(names, times, strict=True))
        records.append(
            {"kernel": kernel.name, "size": size, "carried": kernel.carried, "seconds": seconds}
        )
    return records


def ratios(records: list[dict[str, Any]], targets: list[str], peer: str) -> dict[str, float]:
    return {
        f"{r['kernel']} {target} {r['size']:,}": r["seconds"][peer] / r["seconds"][target]
        for r in records
        for target in targets
        if target in r["seconds"] and peer in r["seconds"]
    }


def summarise(records: list[dict[str, Any]]) -> None:
    large = [r for r in records if r["size"] > 1000]
    free = [r for r in large if not r["carried"]]
    # Where Numba is at the limit of a carried dependence, nobody can beat it.
    beatable = [
        r for r in large if not r["carried"] or r["seconds"]["Numba"] > 1.1 * r["seconds"]["native"]
    ]
    largest = [r for r in records if r["size"] > SLOW_UP_TO]
    rows = [["", "geometric mean", "least", ""]]
    for title, found in {
        "PPE and VMX against Numba": ratios(beatable, ["PPE", "VMX"], "Numba"),
        "PPE and VMX against NumPy": ratios(large, ["PPE", "VMX"], "NumPy"),
        "Against native, no carried dependence": ratios(free, ["PPE", "VMX"], "native"),
        "Against native, carried dependence": ratios(
            [r for r in large if r["carried"]], ["PPE"], "native"
        ),
        "8 SPUs against parallel Numba": ratios(largest, ["SPU"], "parallel Numba"),
    }.items():
        if found:
            worst = min(found, key=found.__getitem__)
            mean = statistics.geometric_mean(found.values())
            rows.append([title, f"{mean:.2f}x", f"{found[worst]:.2f}x", worst])
    print_table("Speed ratios", rows)


def draw(records: list[dict[str, Any]], path: Path) -> None:
    size = max(r["size"] for r in records)
    shown = [r for r in records if r["size"] == size]
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    axes = figure.subplots()
    names = ["PPE", "VMX", "SPU", "NumPy", "native"]
    for i, name in enumerate(names):
        speeds = [r["seconds"]["Numba"] / r["seconds"].get(name, np.nan) for r in shown]
        axes.bar(np.arange(len(shown)) + (i - 2) / 6, speeds, 1 / 6, label=name)
    axes.axhline(1, color="black", linewidth=0.8)
    axes.set_xticks(range(len(shown)), [r["kernel"] for r in shown], rotation=30)
    axes.set(ylabel="speed against one thread of Numba", title=f"{size:,} elements")
    axes.legend(ncols=len(names))
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="by default, all")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 64_000, 10_000_000])
    parser.add_argument("--quick", action="store_true", help="without Python and the interpreter")
    options = parser.parse_args()
    numexpr.set_num_threads(1)
    records = []
    for kernel in KERNELS:
        if not options.kernels or kernel.name in options.kernels:
            records += measure(kernel, options.sizes, not options.quick)
    names = list(dict.fromkeys(name for r in records for name in r["seconds"]))
    rows = [
        [
            f"{r['kernel']} {r['size']:,}",
            *(duration(r["seconds"][n]) if n in r["seconds"] else "" for n in names),
        ]
        for r in records
    ]
    print_table(f"One thread, but {CORES} for the SPUs and parallel Numba", [["", *names], *rows])
    summarise(records)
    (BUILD / "suite.json").write_text(json.dumps(records, indent=1))
    draw(records, BUILD / "suite.svg")
    print(f"Wrote suite.json and suite.svg in {BUILD}")


if __name__ == "__main__":
    main()
