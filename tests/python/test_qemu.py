"""PowerPC code against qemu-ppc64: compiled C, single instructions, and an exported kernel."""

import random
import re
import subprocess

import numpy as np
import pytest
import synth
from synth import ppc, vmx
from test_binutils import draw

PROGRAMS = ["sorting", "hashing", "floats", "vectors", "bytecode", "calls"]
FREESTANDING = ["-static", "-nostdlib", "-ffreestanding", "-fno-math-errno", "-maltivec"]


def on_qemu(path):
    return subprocess.run(["qemu-ppc64", "-cpu", "970", path], capture_output=True)


def compile_c(gnu, root, name, *flags):
    source = root / "tests" / "programs" / f"{name}.c"
    subprocess.run(
        [gnu(ppc, "gcc"), "-mcpu=970", *FREESTANDING, source, *flags, "-lgcc"], check=True
    )


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("level", ["-O0", "-O2", "-Os"])
def test_compiled_c(proc, gnu, root, tmp_path, capsys, name, level):
    program = tmp_path / "program"
    compile_c(gnu, root, name, level, "-o", program)
    expected = on_qemu(program)
    assert expected.returncode >= 0 and len(expected.stdout) > 50
    status = proc.execute(synth.load_elf(program.read_bytes()))
    assert (status, capsys.readouterr().out) == (expected.returncode, expected.stdout.decode())


def test_a_function_of_an_executable_can_be_called(proc, gnu, root, tmp_path):
    compile_c(gnu, root, "sorting", "-O2", "-o", tmp_path / "program")
    c = synth.load_elf((tmp_path / "program").read_bytes(), entry="heap_sort")
    values = np.random.default_rng(0).integers(-999, 999, 500, np.int32)
    proc.execute(c, params=[values, len(values)])
    assert np.all(np.diff(values) >= 0) and values[0] < values[-1]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_compilers_source_assembles_and_runs(proc, gnu, root, tmp_path, capsys, name):
    compile_c(gnu, root, name, "-O2", "-S", "-o", tmp_path / "program.s")
    c = ppc.assemble("b _start\n" + (tmp_path / "program.s").read_text())
    program = tmp_path / "program"
    program.write_bytes(synth.elf_executable(c))
    program.chmod(0o700)
    expected = on_qemu(program)
    assert (proc.execute(c), capsys.readouterr().out) == (42, expected.stdout.decode())


def test_an_exported_kernel_links_with_c(gnu, tmp_path):
    c = ppc.InstructionStream()
    k = c.param("k", np.float32)
    sums = [synth.var(c, i) for i in range(25)]  # more than the volatile registers
    for x in synth.vec_iter(c, c.array("a", np.float32)):
        x.v = synth.vmadd(x, x, k)
        for total in sums:
            total += 1
    c.ret(sum(sums))
    (tmp_path / "kernel.o").write_bytes(synth.elf_object(c, "square_plus"))
    (tmp_path / "main.c").write_text("""
        #include <stdio.h>
        long square_plus(float k, float *a, long n);
        int main(void) {
          _Alignas(16) float a[8] = {1, 2, 3, 4, 5, 6, 7, 8};
          long result = square_plus(0.5f, a, 7);
          printf("%ld %g %g %g", result, a[0], a[6], a[7]);
        }""")
    link = [gnu(ppc, "gcc"), "-O2", "-static", "-Wl,--fatal-warnings", "main.c", "kernel.o"]
    subprocess.run(link, check=True, cwd=tmp_path)
    assert on_qemu(tmp_path / "a.out").stdout == b"350 1.5 49.5 8"


# These leave the registers, give estimates or undefined bits, or differ between a 970 and the PPE.
NOT_COMPARED = re.compile(
    r"b.*|l[^i].*|st.*|t.*|d[^i].*|sc|icbi|.*sync|eieio|m[ft](?!cr|ocrf).*|mcrfs|cct.*"
    r"|divw.*|mulhw.*|fcti.*|fres.*|frsqrte.*|v(re|rsqrte|expte|loge)fp|vs[lr]|f.*_rc"
)
REGISTER_FIELDS = re.compile(r"[RFV][A-Z]+0?")
SAMPLES = [0, 1, 2, 0x7F, 0x80, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 0x3F800000, 0x7F800000, 0x7FFFFFFF]


def test_each_instruction_on_random_operands(proc, tmp_path, capsysbinary):
    generator = random.Random(3)
    cases = []
    for name, mnemonic in [*vars(ppc).items(), *vars(vmx).items()]:
        if not isinstance(mnemonic, synth._core.Mnemonic) or NOT_COMPARED.fullmatch(name):
            continue
        for _ in range(30):
            operands = [
                generator.randrange(3, 7) if is_register(field[0]) else draw(generator, *field)
                for field in mnemonic.operands
            ]
            if name.endswith("ocrf"):
                operands[name.startswith("mf")] = 1 << generator.randrange(8)
            cases.append(mnemonic(*operands))
    c = ppc.assemble(harness(cases, generator), origin=0x10000000)
    program = tmp_path / "program"
    program.write_bytes(synth.elf_executable(c))
    program.chmod(0o700)
    expected = np.frombuffer(on_qemu(program).stdout, "V160")
    proc.execute(c)
    actual = np.frombuffer(capsysbinary.readouterr().out, "V160")
    assert len(actual) == len(expected) == len(cases) > 9000
    assert [case for case, same in zip(cases, actual == expected, strict=True) if not same] == []


def is_register(field):
    return REGISTER_FIELDS.fullmatch(field) and not field.startswith(("FXM", "ROT"))


def harness(cases, generator):
    """A program that runs each case on fresh inputs, and writes out registers 3 to 6 and flags."""

    def word():
        if generator.random() < 0.5:
            return generator.getrandbits(32)
        return generator.choice(SAMPLES) ^ generator.choice([0, 0x80000000, 0xFFFFFFFF])

    def double():
        return generator.choice([generator.uniform(-4, 4), generator.uniform(-1e6, 1e6), 0.0, 1.0])

    data = []
    for _ in cases:
        words = [word() for _ in range(32)]
        words[1:8:2] = [w or 3 for w in words[1:8:2]]  # never divide by zero
        data.append(f".long {str(words[:24])[1:-1]}")
        data.append(f".double {double()}, {double()}, {double()}, {double()}")
        data.append(f".long {words[24]}, {words[25] & 0xE0000000}, 0, 0, 0, 0, 0, 0")
    calls = "".join(f"bl get; {case}; bl put\n" for case in cases)
    return rf"""
        .macro each int, float, vector
        .irp n, 3, 4, 5, 6
        \int \n, 8 * (\n - 3)(30); \float \n, 96 + 8 * (\n - 3)(30)
        li 9, 32 + 16 * (\n - 3); \vector \n, 9, 30
        .endr
        .endm
        lis 30, data@h; ori 30, 30, data@l; mr 29, 30; b 1f
        get: each ld, lfd, lvx
        lwz 9, 128(30); mtcr 9; lwz 9, 132(30); mtxer 9; vspltisw 9, 0; mtvscr 9; blr
        put: each std, stfd, stvx
        mfcr 9; stw 9, 128(30); mfxer 9; rlwinm 9, 9, 0, 0, 2; stw 9, 132(30)
        mfvscr 9; li 9, 144; stvx 9, 9, 30; addi 30, 30, 160; blr
        1: {calls}
        2: li 0, 4; li 3, 1; mr 4, 29; sub 5, 30, 29; sc; add 29, 29, 3; cmpd 29, 30; bne 2b
        li 0, 1; li 3, 0; sc
        .data
        data: {";".join(data)}"""
