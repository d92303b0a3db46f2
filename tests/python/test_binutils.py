"""Our words against the GNU tools."""

import random
import re
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import synth
from synth import ppc, spu, vmx


def objdump(gnu, isa, words, folder):
    """One line of text for each word, with no extended mnemonics."""
    path = folder / "code.bin"
    path.write_bytes(struct.pack(f">{len(words)}I", *words))
    machine = ["-mspu:256K"] if isa is spu else ["-mpowerpc:common64", "-Mcell,raw"]
    command = [gnu(isa, "objdump"), "-Dz", "-bbinary", "-EB", "--no-show-raw-insn", *machine, path]
    text = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    lines = re.findall(r"^ *[0-9a-f]+:\t([^#\n]*)", text, re.MULTILINE)
    return [" ".join(line.split()) for line in lines]


def gnu_as(gnu, isa, source, folder):
    flags = ["-W"] if isa is spu else ["-a64", "-mcell", "-mregnames"]
    (folder / "code.s").write_text(source)
    subprocess.run([gnu(isa, "as"), *flags, "code.s", "-o", "code.o"], check=True, cwd=folder)
    link = [gnu(isa, "ld"), "-Ttext=0", "-e0", "--noinhibit-exec", "code.o", "-o", "code.elf"]
    subprocess.run(link, check=True, cwd=folder)
    copy = [gnu(isa, "objcopy"), "-Obinary", "-j.text", "code.elf", "code.bin"]
    subprocess.run(copy, check=True, cwd=folder)
    return np.fromfile(folder / "code.bin", ">u4").tolist()


def test_objdump_reads_powerpc_as_we_meant(gnu, tmp_path):
    c = ppc.InstructionStream()
    top = c.label()
    meant = {
        "addi r3,0,31": ppc.addi(ppc.r3, 0, 31),
        "lwz r5,-8(r4)": ppc.lwz(ppc.r5, -8, ppc.r4),
        "add. r3,r3,r5": ppc.add_rc(3, 3, 5),
        "rldicr r6,r7,35,28": ppc.sldi(6, 7, 35),
        "mtspr 9,r4": ppc.mtctr(4),
        "fmadds f1,f2,f3,f4": ppc.fmadds(1, 2, 3, 4),
        "lvx v2,0,r3": vmx.lvx(vmx.v2, 0, ppc.r3),
        "vmaddfp v1,v2,v3,v4": vmx.vmaddfp(1, 2, 3, 4),
        "bc 16,lt,0x0": ppc.bdnz(top),
    }
    c.bind(top)
    for instruction in meant.values():
        c.add(instruction)
    assert objdump(gnu, ppc, c.words(), tmp_path) == [*meant, "bclr 20,lt,0"]


def test_objdump_reads_spu_code_as_we_meant(gnu, tmp_path):
    c = spu.InstructionStream()
    top = c.label()
    meant = {
        "il $3,-2": spu.il(spu.r3, -2),
        "lqd $4,32($1)": spu.lqd(4, 32, spu.sp),
        "fma $5,$6,$7,$8": spu.fma(5, 6, 7, 8),
        "shufb $127,$2,$3,$4": spu.shufb(127, 2, 3, 4),
        "wrch $ch28,$3": spu.wrch(spu.SPU_WrOutMbox, 3),
        "brnz $3,0x0": spu.brnz(3, top),
    }
    c.bind(top)
    for instruction in meant.values():
        c.add(instruction)
    assert objdump(gnu, spu, c.words(), tmp_path) == [*meant, "stop"]


def test_gnu_tools_agree_with_the_listing_of_a_generated_kernel(gnu, isa, tmp_path):
    c = isa.InstructionStream()
    arrays = [synth.vec_iter(c, c.array(name, np.float32)) for name in "xyzr"]
    for x, y, z, r in synth.parallel(synth.unroll(synth.zip_iter(c, *arrays), 2)):
        r.v = synth.vmadd(x, y, z)
    assert gnu_as(gnu, isa, c.listing(), tmp_path)[: len(c.words())] == c.words()
    c.optimize = False
    mnemonics = [line.split()[0] for line in objdump(gnu, isa, c.words(), tmp_path)]
    # Unrolled, rest and tail. An SPU has two more in the division that shares the loop out.
    assert mnemonics.count("fma" if isa is spu else "vmaddfp") == (6 if isa is spu else 4)
    assert gnu_as(gnu, isa, c.listing(), tmp_path)[: len(c.words())] == c.words()


def draw(generator, name, low, high, step):
    if name == "REL":  # the linker has no word for a branch that wraps around the local store
        low, high = -0x20000, 0x1FFFC
    return generator.choice([low, high, generator.randrange(low, high + 1, step)])


def instances(mnemonic, generator):
    found = []
    while len(found) < 12:
        try:
            found.append(mnemonic(*(draw(generator, *field) for field in mnemonic.operands)))
        except synth.SynthesisError as error:
            assert re.search("must differ|is reserved", str(error))
    return found


@pytest.mark.parametrize("module", [ppc, vmx, spu], ids=["ppc", "vmx", "spu"])
def test_every_row_encodes_as_gnu_as_does(gnu, module, tmp_path):
    isa, generator = (spu if module is spu else ppc), random.Random(1)
    mnemonics = [m for m in vars(module).values() if isinstance(m, synth._core.Mnemonic)]
    instructions = [i for mnemonic in mnemonics for i in instances(mnemonic, generator)]
    words = [instruction.word for instruction in instructions]
    source = "".join(f"{instruction}\n" for instruction in instructions)
    theirs = gnu_as(gnu, isa, source, tmp_path)
    assert [i for i, word in zip(instructions, theirs, strict=False) if i.word != word] == []
    assert len(theirs) >= len(words) > 2000
    assert isa.assemble(source).words() == words
    listing = isa.disassemble(words)
    assert set(re.findall(r"\.long .* # (\w+)", listing)) <= {"mtspr"}  # "syscall" sets spare bits
    assert gnu_as(gnu, isa, listing, tmp_path)[: len(words)] == words


def test_a_listing_of_any_words_assembles_back(gnu, isa, tmp_path):
    random_words = np.random.default_rng(2).integers(0, 2**32, (2, 30000))
    words = [
        *random_words[0].tolist(),
        *(random_words[0] & (random_words[1] | 0xFC0007FF)).tolist(),
    ]
    listing = isa.disassemble(words)
    assert 0 < listing.count(".long") < len(words) * 0.7
    assert gnu_as(gnu, isa, listing, tmp_path) == isa.assemble(listing).words() == words


PRIVILEGED = re.compile(
    r"attn|h?rfid?|slb.*|tlb.*|ec[io]wx|dcbi|lq|stq|mtctrl|mttb[lu]"
    r"|m[ft](msrd?|srd(in)?|rtc[lu]|dsisr|dar|dec|sdr1|srr[01]|sprg\d?|asr|ear|[id]bat[lu])"
)


def test_no_user_level_mnemonic_is_missing(gnu, isa, tmp_path):
    sources = Path(gnu(spu, "as")).parent
    text = (sources / ("spu-insns.h" if isa is spu else "ppc-opc.c")).read_text()
    candidates = sorted(set(re.findall(r'"([a-z][a-z0-9.]*[+-]?)",', text)))
    (tmp_path / "all.s").write_text("\n".join(candidates) + "\n")
    flags = [] if isa is spu else ["-a64", "-mcell"]
    command = [gnu(isa, "as"), *flags, "all.s"]
    complaints = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stderr
    unknown = re.findall(
        r"all.s:(\d+): Error: (?:unrecognized opcode|Invalid mnemonic)", complaints
    )
    known = set(candidates) - {candidates[int(line) - 1] for line in unknown}
    assert len(known) > (200 if isa is spu else 1100)

    def is_missing(name):
        try:
            isa.assemble(name)
        except synth.SynthesisError as error:
            return "not a user-level" in str(error) or "takes no hint" in str(error)
        return False

    assert sorted(n for n in known if is_missing(n) and not PRIVILEGED.fullmatch(n)) == []


def test_source_assembles_as_in_gnu_as(gnu, isa, root, tmp_path):
    parts = ["shared", "spu" if isa is spu else "ppc"]
    source = "".join((root / f"tests/programs/{part}_syntax.s").read_text() for part in parts)
    words = isa.assemble(source).words()
    assert gnu_as(gnu, isa, source, tmp_path)[: len(words)] == words
