"""Four SPUs gather rows of a table, each with one DMA list."""

import sys

import numpy as np
import synth
from synth import Processor, spu

ROWS, WIDTH = 64, 8  # for each SPU


def run(proc: Processor) -> int:
    c = spu.InstructionStream()
    table = c.array("table", np.int32, ndim=2)
    picks = c.array("picks", np.int32)
    out = c.array("out", np.int32, ndim=2)
    elements = c.local_array("elements", np.uint32, (ROWS, 2))
    rows = c.local_array("rows", np.int32, (ROWS, WIDTH))
    own = slice(c.rank * ROWS, (c.rank + 1) * ROWS)
    for i, pick in synth.zip_iter(c, synth.syn_iter(c, ROWS), synth.var_iter(c, picks[own])):
        elements[i, 0] = 4 * WIDTH
        elements[i, 1] = table[pick].address.astype(np.uint32)
    synth.mfc_getl(c, rows, table, elements)
    synth.mfc_put(c, rows, out[own], order="fence")
    synth.mfc_wait_all(c, 1)

    values = np.arange(1000 * WIDTH, dtype=np.int32).reshape(-1, WIDTH)
    chosen = np.arange(4 * ROWS, dtype=np.int32) * 37 % 1000
    gathered = np.zeros((4 * ROWS, WIDTH), np.int32)
    proc.execute(c, params=[values, chosen, gathered], n_spus=4)
    return int(gathered.ravel() @ np.arange(gathered.size))


if __name__ == "__main__":
    print(run(Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)))
