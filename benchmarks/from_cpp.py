"""Times the kernels of suite_kernels.cpp, which C++ builds and calls."""

import ctypes
from typing import Any

from measure import BUILD

DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]


def time_from_cpp(name: str, target: str, engine: str, arrays: list[Any], calls: int) -> Any:
    """The best time, the result, and the last array after one call; None for an unknown kernel."""
    library = ctypes.CDLL(str(BUILD / "benchmarks" / "libsynth_suite.so"))
    library.prepare.restype, library.run.restype = ctypes.c_void_p, ctypes.c_double
    fields = [
        field
        for a in arrays
        for field in (a.ctypes.data, DTYPES.index(a.dtype.str[1:]), *(*a.shape, 0)[:2])
    ]
    given = (ctypes.c_int64 * len(fields))(*fields)
    interprets = ctypes.c_bool(engine == "interpreter")
    call = ctypes.c_void_p(
        library.prepare(name.encode(), target.encode(), interprets, given, len(arrays))
    )
    if not call:
        return None
    result = ctypes.c_double()
    times = [library.run(call, 1, ctypes.byref(result))]
    outcome = result.value, arrays[-1].copy()
    times += [library.run(call, calls, ctypes.byref(result)) for _ in range(1 if interprets else 7)]
    library.release(call)
    return min(times), *outcome
