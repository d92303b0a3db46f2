"""Runs four of NASA's NAS Parallel Benchmarks on 8 SPUs, each from one scalar PPE kernel."""

import conjugate_gradient
import fourier
import integer_sort
import multigrid
from synth import Processor, offload

KERNELS = {"CG": conjugate_gradient, "MG": multigrid, "FT": fourier, "IS": integer_sort}

if __name__ == "__main__":
    for name, kernel in KERNELS.items():
        run = Processor().compile(offload(kernel.build()), n_spus=8)
        for size in kernel.CLASSES:
            arguments = kernel.problem(size)
            passed = kernel.verified(size, arguments, run(*arguments))
            print(f"{name} class {size}: {'verified' if passed else 'FAILED'}")
