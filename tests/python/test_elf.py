"""SPU executables, their callbacks, damaged files, and the synth command."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import synth
from synth import Fault, ppc, spu

# Asks for the C99 callback `operation` as newlib does, with the arguments at `block`.
CALL = r"""
    .macro c99 operation, block
    stop 0x2100
    .long (\operation << 24) + \block
    .endm
    .macro slot value
    .balign 16, 0
    .long \value
    .endm
"""

HELLO = (
    CALL
    + r"""
    .globl _start
_start:
    c99 25, greeting_call
    c99 35, report_call
    c99 39, convert_call
    c99 12, converted_call
    lqr $3, convert_call
    heqi $3, 0
    stop 0x2003
    .data
greeting: .string "hello"
report: .string "%-4d|%05.1f|%llx|%*s|%.2s|%c|%hhd|%u|%#o|%+e|%p|%%\n"
long_number: .string "%d"
buffer: .space 8
    .balign 16, 0
greeting_call: slot greeting
    .balign 16, 0
report_call: slot 3; slot report; slot first; slot frame
    .balign 16, 0
convert_call: slot buffer; slot 3; slot long_number; slot last; slot 0
    .balign 16, 0
converted_call: slot buffer; slot 2
    .balign 16, 0
first: slot -7; slot 0x40040000; slot 1; .long 2; slot 7; slot greeting
    .balign 16, 0
frame: .space 32
    slot greeting; slot 'x; slot 255; slot -1; slot 8; slot 0x3FF00000
    .balign 16, 0
last: slot 4096
"""
)
REPORT = "-7  |002.5|100000002|  hello|he|x|-1|4294967295|010|+1.000000e+00|0x1000|%\n"


def test_a_program_from_the_gnu_linker_prints_and_exits(proc, gnu, tmp_path, capsys):
    (tmp_path / "hello.s").write_text(HELLO)
    subprocess.run([gnu(spu, "as"), "hello.s", "-o", "hello.o"], check=True, cwd=tmp_path)
    subprocess.run([gnu(spu, "ld"), "hello.o"], check=True, cwd=tmp_path, capture_output=True)
    c = synth.load_elf((tmp_path / "a.out").read_bytes())
    assert proc.execute(c) == 3
    assert capsys.readouterr() == ("hello\n40", REPORT)
    assert "_start:\n    stop 8448" in c.listing() and "greeting" in c.symbols


def test_the_host_keeps_its_files_to_itself(proc):
    with pytest.raises(Fault, match="C99 callback 10 is not served"):
        proc.execute(spu.assemble(CALL + "c99 10, 0"))
    with pytest.raises(Fault, match=r"\(sc\): system call 5 is not served"):
        proc.execute(ppc.assemble("li 0, 5; sc"))
    assert proc.execute(ppc.assemble("li 0, 4; li 3, 7; sc; bsolr; trap")) == 9  # EBADF


def test_an_exported_kernel_fetches_its_parameters_from_argp(proc, gnu, tmp_path):
    c = spu.InstructionStream()
    data, k = c.array("data", np.float32), c.param("k", np.float32)
    for x in synth.vec_iter(c, data):
        x *= k
    file = synth.elf_executable(c)
    values = np.arange(5001, dtype=np.float32)
    assert proc.execute(synth.load_elf(file), params=[(values, 5001, 2.0)]) == 0
    np.testing.assert_array_equal(values, np.arange(5001) * 2)
    (tmp_path / "kernel").write_bytes(file)
    command = [gnu(spu, "objdump"), "-fd", tmp_path / "kernel"]
    shown = subprocess.run(command, check=True, capture_output=True, text=True)
    assert "elf32-spu" in shown.stdout and "<_start>:" in shown.stdout and not shown.stderr


def test_an_executable_gets_its_id_argp_and_envp(proc):
    source = "a $3,$3,$4; a $3,$3,$5; rotqbyi $3,$3,4; wrch $SPU_WrOutMbox,$3; stop 0x2000"
    c = synth.load_elf(synth.elf_executable(spu.assemble(source)))
    threads = proc.execute(c, params=[10, 200], n_spus=2, mode="async")
    assert [(t.read_out_mbox(), t.join()) for t in threads] == [(210, 0), (211, 0)]


def test_an_spu_function_returns(any_proc):
    source = """
    twice: stqd $lr,16($sp); stqd $sp,-32($sp); ai $sp,$sp,-32
        brsl $lr,next; brsl $lr,next
        ai $sp,$sp,32; lqd $lr,16($sp); bi $lr
    next: ai $3,$3,1; bi $lr
    double: fa $3,$3,$3; bi $lr
    chain: lqd $3,0($sp); bi $lr
    exit: stop 0x2000
    """
    file = synth.elf_executable(spu.assemble(source))

    def call(entry, *params, **options):
        return any_proc.execute(synth.load_elf(file, entry), params, timeout=10, **options)

    assert call("next", 4) == 5
    assert call("twice", -9, n_spus=2) == [-7, -7]
    assert call("double", 1.25, returns=float) == 2.5
    assert call("chain") == 0x3FFF0
    assert call("exit", 4) == 0x2000


def test_an_spu_function_can_be_saved_and_timed(proc):
    c = synth.load_elf(synth.elf_executable(spu.assemble("f: ai $3,$3,1; bi $lr")), entry="f")
    report = proc.profile(pickle.loads(pickle.dumps(c)), [4], timeout=10)
    assert report.result == 5 and "ai $3,$3,1" in report.listing().text


def test_spu_code_that_runs_off_its_end_stops(proc):
    assert proc.execute(spu.assemble("il $3,1")) == 0


def test_a_file_is_given_by_its_path_or_its_bytes(tmp_path):
    file = synth.elf_executable(spu.assemble("stop 7"))
    path = tmp_path / "a.out"
    path.write_bytes(file)
    for given in path, str(path), bytearray(file), memoryview(file):
        assert synth.load_elf(given).words() == synth.load_elf(file).words()
    with pytest.raises(FileNotFoundError):
        synth.load_elf(tmp_path / "missing")


def test_a_damaged_file_is_refused_or_loads(isa):
    file = synth.elf_executable(isa.assemble("f: nop; .data; x: .long 1; .bss; .space 64"))
    assert synth.load_elf(file).symbols.keys() == {"f", "x"}
    for size in (0, 10, 40, 100, len(file) - 1):
        with pytest.raises(ValueError, match=r"not an ELF file|cut short"):
            synth.load_elf(file[:size])
    with pytest.raises(ValueError, match="little-endian"):
        synth.load_elf(file[:5] + b"\1" + file[6:])
    with pytest.raises(ValueError, match="no symbol 'g'"):
        synth.load_elf(file, entry="g")


def test_what_cannot_be_an_object():
    with pytest.raises(ValueError, match="link it first"):
        synth.load_elf(synth.elf_object(ppc.assemble("x: b x")))
    with pytest.raises(ValueError, match="absolute addresses"):
        synth.elf_object(ppc.assemble("x: lis 3, x@h"))


def test_a_symbol_cannot_add_lines_to_a_listing():
    file = synth.elf_executable(spu.assemble("abcdefg: br abcdefg"))
    c = synth.load_elf(file.replace(b"abcdefg", b"a:\nstop"))
    assert spu.assemble(c.listing()).words() == c.words()


def test_the_command(tmp_path):
    def synth_command(*arguments):
        command = [sys.executable, "-m", "synth", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    (tmp_path / "hello.s").write_text(HELLO)
    assert synth_command("as", "--isa=spu", "hello.s", "-o", "hello") == (0, "", "")
    assert synth_command("run", "hello") == (3, "hello\n40", REPORT)
    assert synth_command("run", "--isa=spu", "hello.s", "--engine=interpreter")[0] == 3
    assert "heqi $3,0" in synth_command("dis", "hello")[1]
    (tmp_path / "sum.s").write_text("add 3, 3, 4\nblr\n")
    assert synth_command("run", "--isa=ppc", "sum.s", "31", "0xB")[0] == 42
    assert synth_command("run", "sum.s", "--isa", "ppc", "45", "--timeout=9", "-3")[0] == 42
    status, _, complaint = synth_command("as", "--isa=spu", "sum.s", "-o", "bad")
    assert status == 125 and complaint.startswith("synth: sum.s:1:1: 'add' is not")
    assert not (tmp_path / "bad").exists()
    assert "is the input too" in synth_command("as", "--isa=ppc", "sum.s", "-o", "sum.s")[2]
