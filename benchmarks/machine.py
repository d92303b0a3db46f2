"""Mail, launches, copies, the checker and Ctrl-C, from Python."""

import os
import queue
import signal
import threading
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import synth
from measure import best_times, duration, print_table
from synth import Processor, ppc, spu


def round_trips() -> list[Callable[[], object]]:
    c = spu.InstructionStream()
    with c.while_(lambda: True):
        synth.spu_write_out_mbox(c, synth.spu_read_in_mbox(c))
    thread = Processor().execute(c, mode="async")
    there: queue.SimpleQueue[int] = queue.SimpleQueue()
    back: queue.SimpleQueue[int] = queue.SimpleQueue()

    def echo() -> None:
        while True:
            back.put(there.get())

    def by_mail() -> None:
        thread.write_in_mbox(1)
        thread.read_out_mbox()

    def by_queue() -> None:
        there.put(1)
        back.get()

    threading.Thread(target=echo, daemon=True).start()
    return [by_mail, by_queue]


def launch_threads() -> None:
    threads = [threading.Thread() for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def copies(view: slice) -> list[Callable[[], object]]:
    """A thousand times 4,096 int32."""
    c = spu.InstructionStream()
    source, local = c.array("a", np.int32)[view], c.local_array("local", np.int32, 4096)
    for _ in synth.syn_iter(c, 1000):
        synth.dma_copy(c, local, source)
    values, out = np.ones(20_000, np.int32), np.ones(4096, np.int32)

    def by_numpy() -> None:
        for _ in range(1000):
            out[:] = values[view]

    return [partial(Processor().compile(c), values), by_numpy]


def checked_and_plain() -> list[Callable[[], object]]:
    c = spu.InstructionStream()
    for x in synth.parallel(synth.vec_iter(c, c.array("a", np.int32))):
        x += 1
    values = np.ones(1_000_000, np.int32)
    processors = [Processor(check=True), Processor(threads=1)]
    return [partial(proc.compile(c, n_spus=8), values) for proc in processors]


def interrupt_delay(run: Callable[[], object]) -> float:
    sent = []

    def interrupt() -> None:
        sent.append(time.perf_counter())
        os.kill(os.getpid(), signal.SIGINT)

    try:
        threading.Timer(0.05, interrupt).start()
        run()
    except KeyboardInterrupt:
        return time.perf_counter() - sent[0]
    raise AssertionError("the loop has ended")


def worst_interrupt_delay() -> float:
    """Over loops of the slowest instructions, on every kind of processor."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    big_list = "ila $4,0x8000; il $5,16384; wrch 16,$4; wrch 17,$3; wrch 18,$4; wrch 19,$5"
    loops = [
        (ppc, "", "fsqrt 2,1; fdivs 3,2,1; fmadd 4,3,2,1"),
        (ppc, "", "vexptefp 1,2; vlogefp 2,1; vrsqrtefp 3,1"),
        (ppc, "li 4,127; mtxer 4", "stswx 5,0,3; dcbz 0,3"),
        (spu, "ilhu $4,0x7F80", "fma $5,$4,$4,$4; dfma $6,$4,$4; frsqest $7,$4"),
        (spu, big_list + "; il $6,0x24", "wrch 21,$6"),
        (spu, big_list + "; il $6,0x40; wrch 18,$0; wrch 19,$0", "wrch 21,$6"),
    ]
    delays = []
    for proc in (Processor(), Processor("interpreter"), Processor(check=True)):
        for isa, setup, body in loops:
            c = isa.assemble(
                f"{setup}\n1: .rept 20\n{body}\n.endr\n{'b' if isa is ppc else 'br'} 1b"
            )
            kernel = proc.compile(c, n_spus=8) if isa is spu else proc.compile(c, n_threads=8)
            delays.append(interrupt_delay(partial(kernel, np.zeros(4096, np.int32), 0.3)))
    return max(delays)


def main() -> None:
    launch = Processor().compile(spu.assemble("stop"), n_spus=8)
    cases: list[tuple[str, list[Callable[[], object]], int, int]] = [
        ("Mailbox round trip, against SimpleQueue", round_trips(), 2000, 1),
        ("8 SPUs started and joined, against threads", [launch, launch_threads], 200, 1),
        ("dma_copy of 16 KiB, against NumPy", copies(np.s_[:4096]), 1, 1000),
        ("The same, out of line", copies(np.s_[1:4097]), 1, 1000),
        ("The same, with a step", copies(np.s_[:12288:3]), 1, 1000),
        ("check=True on a stream, against the JIT", checked_and_plain(), 1, 1),
    ]
    rows = [["", "synth", "other"]]
    for name, actions, calls, repeats in cases:
        rows.append([name, *(duration(t / repeats) for t in best_times(actions, 5, calls))])
    print_table("The machine from Python", rows)
    print(f"Longest delay after Ctrl-C: {duration(worst_interrupt_delay())}")


if __name__ == "__main__":
    main()
