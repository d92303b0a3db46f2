"""The sum of ten million int32 on the PPE."""

import sys

import numpy as np
from synth import Processor, ppc, var, var_iter

c = ppc.InstructionStream()
total = var(c, 0)
for x in var_iter(c, c.array("a", np.int32)):
    total += x
c.ret(total)

proc = Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)
print(proc.execute(c, params=[np.arange(10_000_000, dtype=np.int32)]))
