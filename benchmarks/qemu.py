"""Times PowerPC code under qemu-ppc64, inside a C program."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import synth

DRIVER = Path(__file__).with_name("timing_driver.c")
CROSS_COMPILER = ["powerpc64-linux-gnu-gcc", "-O2", "-static", "-mcpu=970"]
QEMU = ["qemu-ppc64", "-cpu", "970"]


def time_program(
    compiler: list[str], runner: list[str], code: Callable[[Path], Path], arrays: list[Any]
) -> tuple[float, float, Any]:
    """The best time, the result, and the last array after one call. `code` gives a file to link."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([*compiler, DRIVER, code(folder), "-o", folder / "program"], check=True)
        arguments = []
        for i, array in enumerate(arrays):
            array.astype(array.dtype.newbyteorder(">")).tofile(folder / f"array{i}")
            arguments += [f"array{i}", *map(str, array.shape)]
        rounds = 5 if arrays and arrays[0].size > 100_000 else 20
        output = subprocess.check_output(
            [*runner, "./program", str(rounds), *arguments], cwd=folder
        )
        last = None
        if arrays:
            last = np.fromfile(
                folder / f"array{len(arrays) - 1}", arrays[-1].dtype.newbyteorder(">")
            )
    seconds, result = map(float, output.split())
    return seconds, result, last


def time_stream(c: synth.Stream, arrays: list[Any], result: Any) -> tuple[float, float, Any]:
    """`result` is of the kind that the stream returns."""

    def code(folder: Path) -> Path:
        (folder / "kernel.o").write_bytes(synth.elf_object(c))
        return folder / "kernel.o"

    kind = "double" if isinstance(result, float) else "int64_t"
    return time_program([*CROSS_COMPILER, f"-DRESULT={kind}"], QEMU, code, arrays)
