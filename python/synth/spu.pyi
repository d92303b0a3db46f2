from typing import Any

from synth._core import Register, SpuStream

InstructionStream = SpuStream
sp: Register

# Mnemonics and registers come from the instruction table.
def __getattr__(name: str) -> Any: ...
