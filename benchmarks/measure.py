"""How the benchmarks take and print their times."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

BUILD = Path(os.environ.get("SYNTH_BUILD", Path(__file__).parents[1] / "build" / "release"))


def best_times(actions: Sequence[Callable[[], object]], rounds: int, calls: int = 1) -> list[float]:
    """Each action's least time per call. They take turns, so that a busy spell hits them all."""
    best = [float("inf")] * len(actions)
    for _ in range(rounds):
        for i, action in enumerate(actions):
            start = time.perf_counter()
            for _ in range(calls):
                action()
            best[i] = min(best[i], (time.perf_counter() - start) / calls)
    return best


def duration(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.2f} ms"


def print_table(title: str, rows: Sequence[Sequence[str]]) -> None:
    """The first row is the heading."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(title)
    for name, *cells in rows:
        print(name.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="   ")
