"""Our words against the GNU tools."""

import random
import re
import struct
import subprocess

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
    flags = ["-W"] if isa is spu else ["-a64", "-mcell", "-maltivec"]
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
    mnemonics = [line.split()[0] for line in objdump(gnu, isa, c.words(), tmp_path)]
    assert mnemonics.count("fma" if isa is spu else "vmaddfp") == 4  # unrolled, rest and tail
    assert gnu_as(gnu, isa, c.listing(), tmp_path)[: len(c.words())] == c.words()


def draw(generator, name, low, high, step):
    if name in ("BO", "SPR"):  # GNU as refuses the values that the architecture reserves
        return generator.choice([4, 12, 20] if name == "BO" else [1, 8, 9, 256])
    if name == "FXM":  # for a single field, GNU as would choose mtocrf
        return generator.choice([0x38, 0xC1, 0xFF])
    if name == "REL":
        low, high = -0x20000, 0x1FFFC
    return generator.choice([low, high, generator.randrange(low, high + 1, step)])


@pytest.mark.parametrize("module", [ppc, vmx, spu], ids=["ppc", "vmx", "spu"])
def test_every_row_encodes_as_gnu_as_does(gnu, module, tmp_path):
    generator = random.Random(1)
    instructions = []
    for mnemonic in vars(module).values():
        for _ in range(12 if isinstance(mnemonic, synth._core.Mnemonic) else 0):
            try:
                instructions.append(mnemonic(*(draw(generator, *f) for f in mnemonic.operands)))
            except synth.SynthesisError as error:
                assert "must differ" in str(error)
    source = "".join(f"{instruction}\n" for instruction in instructions)
    words = gnu_as(gnu, spu if module is spu else ppc, source, tmp_path)
    assert [i for i, word in zip(instructions, words, strict=False) if i.word != word] == []
    assert len(words) >= len(instructions) > 500
