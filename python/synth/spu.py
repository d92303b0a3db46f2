"""SPU mnemonics, registers and channels: `spu.wrch(spu.SPU_WrOutMbox, spu.r3)`."""

from synth import _core

InstructionStream = _core.SpuStream
assemble = _core.spu_assemble
disassemble = _core.spu_disassemble
globals().update(_core.spu_names)
sp = _core.spu_names["r1"]
