"""Writes a few valid inputs for each fuzzer into the given folder."""

import struct
import sys
from pathlib import Path

import synth

SOURCES = Path(__file__).parents[1] / "programs"
DATA = "\n.data\nvalue: .quad start\n.bss\n.space 64\n"

for number, (name, isa) in enumerate([("ppc", synth.ppc), ("spu", synth.spu)]):
    source = "".join((SOURCES / f"{part}_syntax.s").read_text() for part in ("shared", name)) + DATA
    c = isa.assemble(source)
    mnemonics = [
        m for m in [*vars(isa).values(), *vars(synth.vmx).values()] if hasattr(m, "operands")
    ]
    seeds = {
        "assembler": [source.encode(), *(repr(m).encode() for m in mnemonics[::10])],
        "decoder": [struct.pack("<BI", number, word) for word in c.words()],
        "elf": [synth.elf_executable(c)],
    }
    for target, files in seeds.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for i, content in enumerate(files):
            (folder / f"{name}-{i}").write_bytes(content)
