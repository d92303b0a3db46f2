"""Every kernel of the suite against its peers: a table, a JSON file and a chart."""

import argparse
import ctypes
import json
import os
import statistics
import types
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import numexpr
import numpy as np
import synth
from fresh_kernels import FRESH
from from_cpp import time_from_cpp
from matplotlib.figure import Figure
from measure import BUILD, best_times, duration, print_table
from qemu import time_stream
from suite_kernels import EVERYWHERE, KERNELS, Arrays, Kernel

CORES = len(os.sched_getaffinity(0))
SLOW_UP_TO = 64_000  # for plain Python
CONSTANTS = {"two_and_a_half": np.float32(2.5), "low": np.float32(0.25), "high": np.float32(0.75)}
Rival = Callable[[Arrays], Callable[[], Any]]


def from_function(function: Callable[..., Any]) -> Rival:
    return lambda arrays: partial(function, *arrays)


def native(kernel: Kernel) -> Rival:
    function = ctypes.CDLL(str(BUILD / "benchmarks" / "libsynth_native.so"))[
        f"native_{kernel.name}"
    ]
    function.restype = ctypes.c_double if kernel.name.startswith("float") else ctypes.c_int64
    return lambda arrays: partial(
        function, *(ctypes.c_void_p(a.ctypes.data) for a in arrays), ctypes.c_int64(len(arrays[0]))
    )


def by_numexpr(formula: str) -> Rival:
    return lambda arrays: partial(
        numexpr.evaluate, formula, dict(zip("ab", arrays, strict=False)) | CONSTANTS, out=arrays[-1]
    )


@cache
def in_parallel(loop: Any) -> Any:
    twin = types.FunctionType(loop.__code__, loop.__globals__ | {"prange": numba.prange})
    return numba.njit(twin, parallel=True)


@cache
def serial(loop: Any) -> Any:
    return numba.njit(types.FunctionType(loop.__code__, loop.__globals__ | {"prange": range}))


def on_synth(kernel: Kernel, target: str, engine: str, arrays: Arrays) -> Rival:
    c = kernel.stream(target, arrays)
    if target != "SPU":
        return from_function(synth.Processor(engine).compile(c))
    compiled = synth.Processor(engine, CORES).compile(c, n_spus=8)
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


def outcome_of(rival: Rival, arrays: Arrays) -> tuple[Any, Any]:
    """The result, and the last array."""
    copies = [a.copy() for a in arrays]
    return rival(copies)(), copies[-1]


def check_equal(name: str, outcome: Sequence[Any], expected: Sequence[Any]) -> None:
    """An SPU's floats are truncated, so those need only be close."""
    assert expected[0] is None or outcome[0] == expected[0], name
    tolerance = 2e-6 if name.startswith("SPU") and expected[1].dtype.kind == "f" else 0
    np.testing.assert_allclose(outcome[1].ravel(), expected[1].ravel(), tolerance, err_msg=name)


def time_elsewhere(kernel: Kernel, arrays: Arrays, expected: Any, calls: int) -> dict[str, float]:
    """From C++, and under qemu."""
    found = {}
    for target in kernel.targets:
        for engine, name in [("jit", target), ("interpreter", f"{target} interpreted")]:
            copies = [a.copy() for a in arrays]
            count = calls if engine == "jit" else 1
            found[f"{name}, C++"] = time_from_cpp(kernel.name, target, engine, copies, count)
        if target != "SPU":
            found[f"{target}, qemu"] = time_stream(
                kernel.stream(target, arrays), arrays, expected[0]
            )
    for name, timed in found.items():
        if timed:
            check_equal(name, timed[1:], expected)
    return {name: timed[0] for name, timed in found.items() if timed}


def measure(kernel: Kernel, size: int, slow_too: bool) -> dict[str, Any]:
    arrays = kernel.make(np.random.default_rng(0), size)
    rivals = rivals_of(kernel, arrays, slow_too)
    if size > SLOW_UP_TO:
        rivals.pop("Python", None)
    expected = outcome_of(rivals["Numba"], arrays)
    for name, rival in rivals.items():
        check_equal(name, outcome_of(rival, arrays), expected)
    calls = max(1_000_000 // (size + 5000), 1)
    seconds = time_elsewhere(kernel, arrays, expected, calls) if slow_too else {}
    slow = [name for name in rivals if name == "Python" or "interpreted" in name]
    # Threads that Numba leaves spinning would slow the rival after it.
    threaded = [name for name in rivals if name == "parallel Numba"]
    quick = [name for name in rivals if name not in slow + threaded]
    for names, rounds, count in [(quick, 15, calls), (threaded, 15, calls), (slow, 1, 1)]:
        times = best_times([rivals[name](arrays) for name in names], rounds, count)
        seconds |= dict(zip(names, times, strict=True))
    return {"kernel": kernel.name, "size": size, "carried": kernel.carried, "seconds": seconds}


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
    largest = [r for r in records if r["size"] > SLOW_UP_TO]
    rows = [["", "geometric mean", "least", ""]]
    for title, found in {
        "PPE and VMX against Numba": ratios(large, ["PPE", "VMX"], "Numba"),
        "PPE and VMX against NumPy": ratios(large, ["PPE", "VMX"], "NumPy"),
        "Against native, no carried dependence": ratios(free, ["PPE", "VMX"], "native"),
        "Against native, carried dependence": ratios(
            [r for r in large if r["carried"]], ["PPE"], "native"
        ),
        "8 SPUs against parallel Numba": ratios(largest, ["SPU"], "parallel Numba"),
        "PPE against qemu": ratios(large, ["PPE"], "PPE, qemu"),
        "VMX against qemu": ratios(large, ["VMX"], "VMX, qemu"),
    }.items():
        if found:
            worst = min(found, key=found.__getitem__)
            mean = statistics.geometric_mean(found.values())
            rows.append([title, f"{mean:.2f}x", f"{found[worst]:.2f}x", worst])
    print_table("Speed ratios", rows)


def show(records: list[dict[str, Any]], title: str, wanted: list[str]) -> None:
    names = [name for name in wanted if any(name in r["seconds"] for r in records)]
    rows = [
        [
            f"{r['kernel']} {r['size']:,}",
            *(duration(r["seconds"][name]) if name in r["seconds"] else "" for name in names),
        ]
        for r in records
    ]
    if names:
        print_table(title, [["", *names], *rows])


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
    parser.add_argument(
        "--quick", action="store_true", help="without Python, the interpreter, C++ and qemu"
    )
    parser.add_argument("--fresh", action="store_true", help="the kernels of fresh_kernels.py")
    options = parser.parse_args()
    kernels = FRESH if options.fresh else KERNELS
    names = [kernel.name for kernel in kernels]
    for name in options.kernels:
        if name not in names:
            parser.error(f"there is no kernel '{name}'; choose from {', '.join(names)}")
    numexpr.set_num_threads(1)
    np.seterr(over="ignore")
    records = [
        measure(kernel, size, not options.quick)
        for kernel in kernels
        if not options.kernels or kernel.name in options.kernels
        for size in options.sizes
    ]
    peers = ["Numba", "parallel Numba", "NumPy", "numexpr", "native"]
    interpreted = [f"{target} interpreted" for target in EVERYWHERE]
    show(records, f"One thread, but {CORES} for the SPUs and parallel Numba", [*EVERYWHERE, *peers])
    show(records, "The slow ones", [*interpreted, "Python", "PPE, qemu", "VMX, qemu"])
    show(records, "From C++", [f"{name}, C++" for name in (*EVERYWHERE, *interpreted)])
    summarise(records)
    (BUILD / "suite.json").write_text(json.dumps(records, indent=1))
    draw(records, BUILD / "suite.svg")
    print(f"Wrote suite.json and suite.svg in {BUILD}")


if __name__ == "__main__":
    main()
