from typing import Any

from synth._core import PpcStream, Register

InstructionStream = PpcStream
sp: Register
gp_return: Register
fp_return: Register

# Mnemonics and registers come from the instruction table.
def __getattr__(name: str) -> Any: ...
