"""r = x * y + z over four arrays, four floats at a time on VMX."""

import sys

import numpy as np
from synth import Processor, ppc, unroll, vec_iter, vmadd, zip_iter

c = ppc.InstructionStream()
vectors = [vec_iter(c, c.array(name, np.float32)) for name in "xyzr"]
for x, y, z, r in unroll(zip_iter(c, *vectors), 3):
    r.v = vmadd(x, y, z)

n = 1001
out = np.empty(n, np.float32)
inputs = [np.arange(n, dtype=np.float32), np.full(n, 2, np.float32), np.ones(n, np.float32)]
proc = Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)
proc.execute(c, params=[*inputs, out])
print(int(out[-1]), int(out.sum(dtype=np.float64)))
