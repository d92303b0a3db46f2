"""A million lines through synth's assembler and through GNU as."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import synth
from measure import best_times, duration, print_table

LINES = 1_000_000
PPC = """\
.L{n}: lwz %r3,{small}(%r4)  # load
    addi 5,3,{small}+1
    rlwinm 6,5,2,0,29
    cmpwi 7,6,{small}
    beq 7,.L{next}
    fmadd 1,2,3,4
    vperm %v1,%v2,%v3,%v4
    lis 9,0x{n:x}@ha
    std 9,16(1)
    bdnz .L{n}
"""
SPU = """\
.L{n}: lqd $3,32($4)  # load
    ai $5,$3,{small}+1
    shli $6,$5,2
    ceqi $7,$6,{small}
    brz $7,.L{next}
    fma $1,$2,$3,$4
    shufb $10,$20,$30,$40
    ilhu $9,0x{n:x}@h
    stqd $9,16($sp)
    brnz $5,.L{n}
"""


def compare(name: str, block: str, gnu: list[str], folder: Path) -> list[str]:
    source, theirs = folder / "source.s", folder / "theirs.o"
    blocks = LINES // block.count("\n")
    text = "".join(block.format(n=n, next=n + 1, small=n % 500) for n in range(blocks))
    source.write_text(f"{text}.L{blocks}:\n")
    isa = synth.spu if name == "SPU" else synth.ppc
    run_gnu = partial(subprocess.run, [*gnu, source, "-o", theirs], check=True)
    ours, gnu_time = best_times([lambda: isa.assemble(source.read_bytes()), run_gnu], rounds=5)
    words = isa.assemble(source.read_bytes()).words()
    assert b"".join(word.to_bytes(4) for word in words) in theirs.read_bytes()
    return [name, duration(ours), duration(gnu_time), f"{gnu_time / ours:.1f}x"]


def main() -> None:
    spu_as = Path(__file__).parents[1] / "build" / "spu-binutils" / "spu-elf-as"
    with tempfile.TemporaryDirectory() as folder:
        rows = [
            compare("PowerPC", PPC, ["powerpc64-linux-gnu-as", "-a64", "-mcell"], Path(folder)),
            compare("SPU", SPU, [str(spu_as)], Path(folder)),
        ]
    print_table(f"Assembling {LINES:,} lines", [["", "synth", "GNU as", "ratio"], *rows])


if __name__ == "__main__":
    main()
