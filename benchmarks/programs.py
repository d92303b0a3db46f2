"""add/reduce as a kernel, and as a plain loop for Python and Numba."""

from typing import Any

import numpy as np
import synth


def add_reduce() -> synth.Stream:
    c = synth.ppc.InstructionStream()
    total = synth.var(c, 0)
    for x in synth.var_iter(c, c.array("a", np.int32)):
        total += x
    c.ret(total)
    return c


def total_of(values: Any) -> Any:
    total = 0
    for x in values:
        total += x
    return total
