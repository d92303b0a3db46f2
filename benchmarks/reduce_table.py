"""A synthesized add/reduce loop against NumPy and plain Python."""

import array
import importlib.util
import resource
from functools import partial

import numpy as np
from measure import best_times, duration, print_table

N = 10_000_000


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    values = np.arange(N, dtype=np.int32)
    before = peak_megabytes()
    # Imported here, so that they count towards the memory.
    import programs
    import synth

    def synthetic(engine: str | None) -> int:
        return int(synth.Processor(engine).execute(programs.add_reduce(), params=[values]))

    assert synthetic(None) == synthetic("interpreter") == np.add.reduce(values)
    extra = peak_megabytes() - before
    plain_python = partial(programs.total_of, array.array("i", values.tobytes()))
    assert plain_python() == synthetic(None)

    rivals = {"synth, JIT": lambda: synthetic(None), "NumPy": lambda: np.add.reduce(values)}
    if importlib.util.find_spec("numba"):
        import numba

        rivals["Numba, compiled before"] = partial(numba.njit(programs.total_of), values)
    times = dict(zip(rivals, best_times(list(rivals.values()), rounds=25), strict=True))
    slow, python = best_times([lambda: synthetic("interpreter"), plain_python], rounds=3)
    times |= {"synth, interpreter": slow, "Python": python}
    numpy = times["NumPy"]
    if synth.Processor().engine != "jit":
        del times["synth, JIT"]
    rows = [(name, duration(time), f"{numpy / time:.2f}x") for name, time in times.items()]
    print_table(
        f"add/reduce of {N:,} int32 = {synthetic(None):,}, code generation included",
        [("", "time", "speed against NumPy"), *rows],
    )
    print(f"Peak memory beyond NumPy and the array: {extra:.1f} MB")


if __name__ == "__main__":
    main()
