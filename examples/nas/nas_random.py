"""The generator that the NAS Parallel Benchmarks prescribe: x -> 5**13 * x mod 2**46."""

import numpy as np
from numpy.typing import NDArray

SEED = 314159265


def uniform(count: int) -> NDArray[np.float64]:
    # Products wrap at 2**64, which keeps their low 46 bits.
    states = np.cumprod(np.full(count, 5**13, np.uint64)) * np.uint64(SEED)
    return (states & np.uint64(2**46 - 1)) / 2.0**46
