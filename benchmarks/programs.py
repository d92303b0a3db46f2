"""The kernels that the benchmarks time."""

import numpy as np
import synth


def add_reduce() -> synth.Stream:
    c = synth.ppc.InstructionStream()
    total = synth.var(c, 0)
    for x in synth.var_iter(c, c.array("a", np.int32)):
        total += x
    c.ret(total)
    return c


def multiply_add(c: synth.Stream, shared: bool = False) -> synth.Stream:
    """r = x * y + z on vectors of float32."""
    loop = synth.zip_iter(c, *(synth.vec_iter(c, c.array(name, np.float32)) for name in "xyzr"))
    for x, y, z, r in synth.parallel(loop) if shared else loop:
        r.v = synth.vmadd(x, y, z)
    return c
