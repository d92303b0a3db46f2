from typing import Any

from synth._core import PpcStream, Register, ppc_assemble, ppc_disassemble

InstructionStream = PpcStream
assemble = ppc_assemble
disassemble = ppc_disassemble
sp: Register
gp_return: Register
fp_return: Register

# Mnemonics and registers come from the instruction table.
def __getattr__(name: str) -> Any: ...
