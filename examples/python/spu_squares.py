"""x * x in place, streamed through the local stores of eight SPUs with double buffering."""

import sys

import numpy as np
from synth import Processor, parallel, spu, stream_buffer, vec_iter

c = spu.InstructionStream()
for buffer in parallel(stream_buffer(c, c.array("data", np.float32), double=True)):
    for x in vec_iter(c, buffer):
        x.v = x * x

values = (np.arange(1_000_003) % 1000).astype(np.float32)
proc = Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)
proc.execute(c, params=[values], n_spus=8)
print(int(values[-1]), int(values.sum(dtype=np.float64)))
