"""NAS IS: ranks small integer keys ten times, with two of them changed each time."""

from typing import Any

import numpy as np
from nas_random import uniform
from synth import Stream, parallel, ppc, syn_iter, syn_range, var

# Keys, their bound, five watched keys, and the benchmark's rank of each as a function of the round
CLASSES = {
    "S": (
        1 << 16,
        1 << 11,
        [48427, 17148, 23627, 62548, 4431],
        lambda n: [0 + n, 18 + n, 346 + n, 64917 - n, 65463 - n],
    ),
    "W": (
        1 << 20,
        1 << 16,
        [357773, 934767, 875723, 898999, 404505],
        lambda n: [1249 + n - 2, 11698 + n - 2, 1039987 - n, 1043896 - n, 1048018 - n],
    ),
}
ROUNDS, MOST_WORKERS = 10, 8


def build() -> Stream:
    c = ppc.InstructionStream()
    keys, watched, below = (c.array(name, np.int32) for name in ("keys", "watched", "below"))
    counts, ranks = (c.array(name, np.int32, ndim=2) for name in ("counts", "ranks"))
    for round_ in syn_range(c, 1, ROUNDS + 1):
        keys[round_], keys[round_ + ROUNDS] = round_, below.size - round_
        # Each worker counts in a row of its own.
        for i in parallel(syn_iter(c, keys.size)):
            counts[c.rank, keys[i]] += 1
        for key in parallel(syn_iter(c, below.size)):
            total = var(c, 0, np.int32)
            for worker in range(MOST_WORKERS):
                total += counts[worker, key]
                counts[worker, key] = 0
            below[key] = total
        so_far = var(c, 0, np.int32)
        for key in syn_iter(c, below.size):
            below[key], so_far.v = so_far.v, so_far + below[key]
        for i in syn_iter(c, watched.size):
            ranks[round_ - 1, i] = below[keys[watched[i]]]
    return c


def problem(size: str) -> list[Any]:
    count, bound, watched, _ = CLASSES[size]
    keys = (bound // 4 * uniform(4 * count).reshape(-1, 4).sum(axis=1)).astype(np.int32)
    shapes = [(bound,), (MOST_WORKERS, bound), (ROUNDS, len(watched))]
    return [keys, np.array(watched, np.int32), *(np.zeros(shape, np.int32) for shape in shapes)]


def verified(size: str, arguments: list[Any], result: None) -> bool:
    keys, _, below, _, ranks = arguments
    in_order = np.array_equal(below, np.searchsorted(np.sort(keys), np.arange(below.size)))
    return in_order and ranks.tolist() == [CLASSES[size][3](n + 1) for n in range(ROUNDS)]
