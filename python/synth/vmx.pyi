from typing import Any

# Mnemonics and registers come from the instruction table.
def __getattr__(name: str) -> Any: ...
