"""Fixed costs, special floats, pipelined SPU loops and the interpreter's pace."""

from functools import partial
from typing import Any

import numba
import numpy as np
import programs
import synth
from measure import best_times, duration, print_table
from suite_kernels import EVERYWHERE, KERNELS

BY_NAME = {kernel.name: kernel for kernel in KERNELS}
MULTIPLY_ADD = "fm $11,$10,$6; fa $12,$11,$7"


def spu_loop(body: str, start: str = "") -> synth.Stream:
    """Runs on 16 KiB of the local store, $3 times over. It mails one of the results."""
    return synth.spu.assemble(f"""
        ilhu $6,0x3f00; ilhu $7,0x3f80; ila $4,0x8000; il $5,1026
    0:  stqd $7,0($4); ai $4,$4,16; ai $5,$5,-1; brnz $5,0b
    1:  ila $4,0x8000; il $5,1024; {start}
    2:  {body}; ai $4,$4,16; ai $5,$5,-1; brnz $5,2b
        ai $3,$3,-1; brnz $3,1b
        lqa $3,0x9000; wrch $SPU_WrOutMbox,$3; stop 0""")


def pipelining(operations: int) -> None:
    """Each step of the pipelined loop stores one result, computes the next, and loads a third."""
    work = MULTIPLY_ADD + "; fm $11,$12,$6; fa $12,$11,$7" * (operations // 2 - 1)
    loops = [
        spu_loop(f"lqd $10,0($4); {work}; stqd $12,0($4)"),
        spu_loop(
            f"stqd $12,0($4); {work}; lqd $10,32($4)", f"lqd $10,0($4); {work}; lqd $10,16($4)"
        ),
    ]
    proc = synth.Processor(threads=1)
    assert len({proc.execute(c, params=[3], mode="async").read_out_mbox() for c in loops}) == 1
    plain, pipelined = best_times([partial(proc.compile(c), 5000) for c in loops], 15)
    print(
        f"Pipelined against plain, {operations} SPU operations: {pipelined / plain:.2f}x the time"
    )


def fixed_costs() -> None:
    values = np.arange(8, dtype=np.int32)
    numba.njit(lambda x: x + 1)(1)

    def first_run() -> None:
        synth.Processor().execute(programs.add_reduce(), params=[values])

    cold, theirs = best_times([first_run, lambda: numba.njit(programs.total_of)(values)], 7)
    (warm,) = best_times([first_run], 20)
    rows = [
        ["Building and running, after Numba", duration(cold), "a new @njit", duration(theirs)],
        ["The same, one after another", duration(warm), "", ""],
    ]
    arrays = BY_NAME["saxpy"].make(np.random.default_rng(0), 8)
    for target in ("PPE", "VMX"):
        kernel = synth.Processor().compile(BY_NAME["saxpy"].stream(target, arrays))
        calls = [partial(kernel, *arrays), partial(np.add, *arrays[:2]), partial(np.add, *arrays)]
        ours, new, in_place = (f"{t * 1e9:.0f} ns" for t in best_times(calls, 50, 2000))
        rows.append(
            [f"A {target} call on 3 tiny arrays", ours, "numpy.add", f"{new}, {in_place} with out"]
        )
    print_table("Fixed costs from Python", [["", "synth", "beside", ""], *rows])


def special_floats(name: str, target: str, size: int) -> list[str]:
    arrays = BY_NAME[name].make(np.random.default_rng(0), size)
    kernel = synth.Processor(threads=1).compile(BY_NAME[name].stream(target, arrays))
    variants = [arrays] + [
        [*(np.full_like(a, value) for a in arrays[:-1]), arrays[-1]] for value in (0, np.nan, 1e-40)
    ]
    usual, *others = best_times([partial(kernel, *variant) for variant in variants], 7)
    return [f"{name} {target} {size:,}", *(f"{other / usual:.1f}x" for other in others)]


def cycle_time() -> Any:
    """A 64-bit multiplication takes three cycles on recent x86 hosts."""

    def chain(x: int, count: int) -> int:
        for _ in range(count):
            x *= x
        return x

    return best_times([partial(numba.njit(chain), 3, 10**7)], 5)[0] / 3e7


def interpreted_spu() -> None:
    proc, cycle = synth.Processor("interpreter", threads=1), cycle_time()
    bodies = {
        "integers": "mpyu $11,$10,$6; rotmi $12,$11,-3; xor $12,$12,$10",
        "shuffles": "cwd $11,4($4); shufb $12,$7,$10,$11; rotqbyi $12,$12,4",
        "floats": MULTIPLY_ADD,
        "fused": "fma $12,$10,$6,$7",
    }
    rows = [["", "host cycles"]]
    for name, body in bodies.items():
        loop = proc.compile(spu_loop(f"lqd $10,0($4); {body}; stqd $12,0($4)"))
        (seconds,) = best_times([partial(loop, 500)], 7)
        rows.append([name, f"{seconds / cycle / (500 * 1024 * (body.count(';') + 6)):.1f}"])
    print_table("An interpreted SPU instruction", rows)


def main() -> None:
    fixed_costs()
    pipelining(2)
    pipelining(8)
    interpreted_spu()
    rows = [
        special_floats(name, target, size)
        for name in ("saxpy", "clip", "polynomial")
        for size in (64_000, 10_000_000)
        for target in EVERYWHERE
    ]
    print_table("Time against ordinary floats", [["", "zeros", "NaNs", "denormals"], *rows])


if __name__ == "__main__":
    main()
