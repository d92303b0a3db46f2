"""Maps a kernel over an array that is larger than a worker's memory. It needs synth-cell[dask].

The kernel travels as a pickle. Give a scheduler's address to use a cluster other than a local one.
"""

import sys
from typing import Any

import dask.array
import numpy as np
from distributed import Client, LocalCluster
from numpy.typing import NDArray
from synth import Kernel, Processor, parallel, popcount, spu, vec_iter

MEMORY_LIMIT, LENGTH, CHUNK = 500_000_000, 1 << 28, 1 << 22


def build() -> Kernel:
    c = spu.InstructionStream()
    for x in parallel(vec_iter(c, c.array("data", np.uint32))):
        x.v = popcount(x ^ x >> 1)
    return Processor(threads=1).compile(c, n_spus=8)


def apply(block: NDArray[np.uint32], kernel: Kernel) -> NDArray[np.uint32]:
    result = block.copy()  # Dask may use the block again
    kernel(result)
    return result


def bits_in_gray_codes(length: int) -> Any:
    numbers = dask.array.arange(length, dtype=np.uint32, chunks=CHUNK)
    return numbers.map_blocks(apply, build(), meta=numbers).sum(dtype=np.uint64).compute()


if __name__ == "__main__":
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": MEMORY_LIMIT}
    cluster = (
        sys.argv[1]
        if sys.argv[1:]
        else LocalCluster(host="127.0.0.1", dashboard_address=None, **options)
    )
    with Client(cluster):
        print(bits_in_gray_codes(LENGTH))
