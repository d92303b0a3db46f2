"""Finds the fingerprints most like a given one, by the share of their bits that are in both.

The kernel is made for that fingerprint: its bits are constants, and its empty words cost nothing.
"""

import numpy as np
from numpy.typing import NDArray
from synth import Processor, Stream, offload, parallel, popcount, ppc, syn_iter, vmax


def build(wanted: NDArray[np.uint64]) -> Stream:
    c = ppc.InstructionStream()
    prints, scores = c.array("prints", np.uint64, ndim=2), c.array("scores", np.float64)
    wanted_bits = int(np.bitwise_count(wanted).sum())
    for i in parallel(syn_iter(c, scores.size)):
        words = [prints[i, k] for k in range(len(wanted))]
        both = sum(popcount(x & mask) for x, mask in zip(words, wanted, strict=True) if mask)
        either = sum(map(popcount, words)) + wanted_bits - both
        scores[i] = both / vmax(either, 1)
    return c


if __name__ == "__main__":
    draws = np.random.default_rng(0).integers(0, 2**64, (3, 50_000, 16), np.uint64)
    prints = np.bitwise_and.reduce(draws)  # 1,024 bits, of which an eighth are set
    wanted = prints[1234] | prints[77]
    counts = [np.bitwise_count(each).sum(axis=1) for each in (prints & wanted, prints | wanted)]
    c, proc = build(wanted), Processor()
    for kernel in proc.compile(c, n_threads=2), proc.compile(offload(c), n_spus=8):
        scores = np.empty(len(prints))
        kernel(prints, scores)
        assert np.array_equal(scores, counts[0] / counts[1])
    print(*sorted(np.argsort(scores)[-2:]))
