"""The same PowerPC words on synth's JIT and on qemu-ppc64."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import programs
import synth
from measure import best_times, duration, print_table

N = 10_000_000
FUNCTION = """\
    .section .opd,"aw"
    .globl kernel
kernel: .quad .Lentry, .TOC.@tocbase, 0
    .text
.Lentry:
"""


def on_qemu(c: synth.Stream, job: str) -> tuple[float, int]:
    """The kernel's best time inside a C program, and that program's checksum."""
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "kernel.s"), Path(folder, "program")
        source.write_text(FUNCTION + c.listing())
        driver = Path(__file__).with_name("qemu_driver.c")
        flags = ["-O2", "-static", "-mcpu=cell", "-Wl,-z,noexecstack", f"-DN={N}", f"-D{job}"]
        subprocess.run(
            ["powerpc64-linux-gnu-gcc", *flags, driver, source, "-o", program], check=True
        )
        seconds, checksum = subprocess.check_output(["qemu-ppc64", "-cpu", "970", program]).split()
    return float(seconds), int(checksum)


def main() -> None:
    integers = np.arange(N, dtype=np.int32)
    x, y, z = ((integers % period).astype(np.float32) / 7 for period in (1000, 77, 13))
    r = np.ones(N, np.float32)

    def add_reduce() -> int:
        return int(synth.Processor("jit").execute(programs.add_reduce(), params=[integers]))

    def multiply_add() -> None:
        c = programs.multiply_add(synth.ppc.InstructionStream())
        synth.Processor("jit").execute(c, params=[x, y, z, r])

    ours = best_times([add_reduce, multiply_add], rounds=15)
    sum_time, total = on_qemu(programs.add_reduce(), "ADD_REDUCE")
    vmx_time, checksum = on_qemu(programs.multiply_add(synth.ppc.InstructionStream()), "VMADD")
    assert (total, checksum) == (add_reduce(), r.view(np.uint32).sum())
    rows = zip(["add/reduce, int32", "vmadd, VMX"], ours, [sum_time, vmx_time], strict=True)
    print_table(
        f"{N:,} elements; synth's time includes code generation",
        [("", "synth", "qemu-ppc64", "ratio")]
        + [(name, duration(a), duration(b), f"{b / a:.1f}x") for name, a, b in rows],
    )


if __name__ == "__main__":
    main()
