"""Three SPUs square, add one and double. Blocks go from local store to local store."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import synth
from synth import Processor, spu

BLOCK, BLOCKS, STAGES = 256, 8, 3
FULL, FREE = 1, 2  # the signal registers


def stage(number: int, work: Callable[[Any], Any]) -> spu.InstructionStream:
    c = spu.InstructionStream()
    data = c.array("data", np.int32)
    # Every stage declares it first, so it has the same address in each.
    block = c.local_array("block", np.int32, BLOCK)
    first, last = number == 0, number == STAGES - 1
    for start in synth.syn_range(c, 0, data.size, BLOCK):
        if first:
            synth.mfc_get(c, block, data[start : start + BLOCK])
            synth.mfc_wait_all(c, 1)
        else:
            synth.spu_send_signal(c, number - 1, FREE, 1)
            synth.spu_read_signal(c, FULL)
        for x in synth.vec_iter(c, block):
            x.v = work(x)
        if not last:
            synth.spu_read_signal(c, FREE)
        synth.mfc_put(c, block, data[start : start + BLOCK] if last else block.on_spu(number + 1))
        synth.mfc_wait_all(c, 1)
        if not last:
            synth.spu_send_signal(c, number + 1, FULL, 1)
    return c


def run(proc: Processor) -> int:
    data = np.arange(BLOCK * BLOCKS, dtype=np.int32)
    group = synth.Group(proc)
    for number, work in enumerate([lambda x: x * x, lambda x: x + 1, lambda x: x * 2]):
        group.add(stage(number, work), [data])
    group.run()
    return int(data.sum())


if __name__ == "__main__":
    print(run(Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)))
