"""Draws a Lyapunov fractal: where the logistic map, with two rates in turn, is stable or chaotic.

The order of the rates is written into the kernel. Give a file's name to save the picture there.
"""

import sys

import numpy as np
from matplotlib import pyplot
from numpy.typing import NDArray
from synth import Processor, Stream, log, parallel, spu, syn_iter, vec_iter, vector, vmax, zip_iter

SETTLING, ROUNDS = 20, 40


def build(pattern: str) -> Stream:
    c = spu.InstructionStream()
    across, down = c.array("across", np.float32), c.array("down", np.float32)
    image = c.array("image", np.float32, ndim=2)
    for row in parallel(syn_iter(c, down.size), "dynamic"):
        b = down[row]
        for a, pixel in zip_iter(c, vec_iter(c, across), vec_iter(c, image[row])):
            x, total = vector(c, 0.4), vector(c, 0.0)
            for turn in syn_iter(c, SETTLING + ROUNDS):
                slope = vector(c, 1.0)
                for rate in ({"A": a, "B": b}[letter] for letter in pattern):
                    slope *= rate * (1 - 2 * x)
                    x.v = rate * x * (1 - x)
                with c.if_(turn >= SETTLING):
                    total += log(vmax(abs(slope), 1e-30))
            pixel.v = total / (ROUNDS * len(pattern))
    return c


def exponents(pattern: str, side: int) -> NDArray[np.float32]:
    rates = np.linspace(2.5, 3.99, side, dtype=np.float32)
    image = np.empty((side, side), np.float32)
    Processor().execute(build(pattern), [rates, rates, image], n_spus=8)
    return image


if __name__ == "__main__":
    pyplot.imshow(
        exponents("AABAB", 600),
        "cividis_r",
        vmin=-1,
        vmax=0.5,
        origin="lower",
        extent=(2.5, 3.99) * 2,
    )
    pyplot.colorbar(label="Lyapunov exponent")
    pyplot.xlabel("rate A")
    pyplot.ylabel("rate B")
    if len(sys.argv) > 1:
        pyplot.savefig(sys.argv[1])
    else:
        pyplot.show()
