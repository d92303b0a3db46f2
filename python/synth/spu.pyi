from typing import Any

from synth._core import Register, SpuStream, spu_assemble, spu_disassemble

InstructionStream = SpuStream
assemble = spu_assemble
disassemble = spu_disassemble
sp: Register

# Mnemonics and registers come from the instruction table.
def __getattr__(name: str) -> Any: ...
