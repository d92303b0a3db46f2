"""PowerPC mnemonics and registers: `ppc.addi(ppc.r3, 0, 31)`."""

from synth import _core

InstructionStream = _core.PpcStream
assemble = _core.ppc_assemble
disassemble = _core.ppc_disassemble
globals().update(_core.ppc_names)
sp, gp_return, fp_return = (_core.ppc_names[name] for name in ("r1", "r3", "f1"))
