"""An SPU greets the host, then sends back the word that it receives."""

import sys

from synth import Processor, spu, spu_read_in_mbox, spu_write_out_mbox

c = spu.InstructionStream()
spu_write_out_mbox(c, 0xDEADBEAF)
message = spu_read_in_mbox(c)
c.add(spu.wrch(spu.SPU_WrOutMbox, message.reg))

proc = Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)
thread = proc.execute(c, mode="async")
thread.write_in_mbox(0x88CAFE)
print(f"0x{thread.read_out_mbox():X}")
print(f"0x{thread.read_out_mbox():X}")
thread.join()
