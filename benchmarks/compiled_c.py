"""Compiled C with branches and calls: on synth's JIT, under qemu-ppc64, and built for the host."""

import subprocess
import tempfile
from pathlib import Path

import synth
from measure import best_times, duration, print_table
from qemu import CROSS_COMPILER, QEMU, time_program

SOURCE = Path(__file__).with_name("branchy.c")


def on_synth(job: str) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program")
        flags = ["-nostdlib", "-fno-tree-loop-distribute-patterns", f"-Wl,-e,{job}"]
        subprocess.run([*CROSS_COMPILER, *flags, SOURCE, "-o", program], check=True)
        kernel = synth.Processor("jit").compile(synth.load_elf(program.read_bytes(), entry=job))
    return best_times([kernel], 20)[0], kernel()


def main() -> None:
    rows = [["", "synth", "qemu", "native", "against qemu"]]
    for job in ("recursion", "quicksort", "tree", "bytecode"):
        flags = ["-DRESULT=long", f"-D{job}=kernel"]
        ours, result = on_synth(job)
        qemu, emulated, _ = time_program([*CROSS_COMPILER, *flags], QEMU, lambda _: SOURCE, [])
        native, expected, _ = time_program(["gcc", "-O2", *flags], [], lambda _: SOURCE, [])
        assert result == emulated == expected, job
        rows.append([job, *map(duration, (ours, qemu, native)), f"{qemu / ours:.1f}x"])
    print_table("Compiled C", rows)


if __name__ == "__main__":
    main()
