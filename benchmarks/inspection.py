"""The debugger, the profiler and their views, from Python."""

from collections.abc import Callable
from functools import partial

import numpy as np
import synth
from measure import best_times, duration, print_table
from synth import Processor, spu

Cases = dict[str, Callable[[], object]]

proc = Processor()


def labelled(length: int) -> synth.Stream:
    """Straight code with a label for each instruction."""
    return spu.assemble("".join(f"at{i}: ai $3,$3,1\n" for i in range(length)) + "stop")


def squares() -> synth.Stream:
    c = spu.InstructionStream()
    for x in synth.parallel(synth.vec_iter(c, c.array("data", np.float32))):
        x.v = x * x
    return c


def profiling(c: synth.Stream, length: int | None = None, n_spus: int | None = None) -> Cases:
    params = [np.ones(length, np.float32)] if length else []
    profile = partial(proc.profile, c, params, n_spus=n_spus, progress=False)
    report = profile()
    views = (report.summary, report.listing, report.pipeline, report.timeline, report.local_store)
    return {"profile": profile, **{f"{view.__name__}, as text and HTML": view for view in views}}


def debugging(length: int, n_spus: int) -> Cases:
    c = labelled(length)
    start = partial(proc.debug, c, n_spus=n_spus)
    paused = start()
    paused.step(length // 2)
    return {
        "start": start,
        "step": paused.step,
        "execute": partial(paused.execute, "ai $4,$4,1"),
        "registers": paused.registers,
        "memory, a word for each instruction": partial(paused.memory, 0, length),
        "code, 9 instructions": paused.code,
        "code, all of it": partial(paused.code, length),
        "trace, at its longest": partial(paused.trace, 1024),
    }


def running(trips: int) -> Cases:
    c = spu.assemble("top: ai $3,$3,-1\n brnz $3,top\n end: il $4,1\n stqa $4,0x1000\n stop")

    def run(add_point: Callable[[synth.Debugger], object], reason: str) -> None:
        debugger = proc.debug(c, [trips])
        add_point(debugger)
        assert debugger.run().reason == reason

    return {
        "to a breakpoint": partial(run, lambda d: d.break_at("end"), "breakpoint"),
        "to a change of a register": partial(run, lambda d: d.watch("r4"), "watchpoint"),
        "to a change of 128 bytes": partial(run, lambda d: d.watch(0x1000, 128), "watchpoint"),
    }


def compare(title: str, columns: dict[str, Cases]) -> None:
    times = [best_times(list(cases.values()), 3) for cases in columns.values()]
    names = next(iter(columns.values()))
    rows = [[name, *map(duration, row)] for name, *row in zip(names, *times, strict=True)]
    print_table(title, [["", *columns], *rows])


def main() -> None:
    lengths = (300, 3000, 30_000)
    compare("A profile, by instructions", {f"{n:,}": profiling(labelled(n)) for n in lengths})
    compare(
        "A profile on 8 SPUs, by elements",
        {f"{n:,}": profiling(squares(), n, 8) for n in (1000, 1_000_000, 10_000_000)},
    )
    compare(
        "The debugger, by instructions",
        {**{f"{n:,}": debugging(n, 1) for n in lengths}, "3,000 on 8 SPUs": debugging(3000, 8)},
    )
    compare("A run in the debugger, by trips", {f"{n:,}": running(n) for n in (10_000, 100_000)})


if __name__ == "__main__":
    main()
