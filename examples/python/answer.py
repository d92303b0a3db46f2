"""31 + 11 in two PowerPC instructions."""

import sys

from synth import Processor, ppc

c = ppc.InstructionStream()
c.add(ppc.addi(ppc.gp_return, 0, 31))
c.add(ppc.addi(ppc.gp_return, ppc.gp_return, 11))

proc = Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)
print(proc.execute(c))
