"""Short SPU programs in assembly. $3 holds the first array, and some macros record a word."""

from synth import spu

MACROS = r"""
.set notes, 20
.macro write channel, value
  ilhu $2,((\value) >> 16) & 0xFFFF
  iohl $2,(\value) & 0xFFFF
  wrch \channel,$2
.endm
.macro read channel
  rdch $notes,\channel
  .set notes, notes + 1
.endm
.macro count channel
  rchcnt $notes,\channel
  .set notes, notes + 1
.endm
.macro peek address
  lqa $2,\address
  rotqbyi $notes,$2,(\address) & 15
  .set notes, notes + 1
.endm
.macro poke address, value
  ilhu $2,((\value) >> 16) & 0xFFFF
  iohl $2,(\value) & 0xFFFF
  lqa $10,\address
  ila $11,\address
  cwd $11,0($11)
  shufb $10,$2,$10,$11
  stqa $10,\address
.endm
.macro send opcode, local, low, size, tag
  write $MFC_LSA,\local
  write $MFC_EAL,\low
  write $MFC_Size,\size
  write $MFC_TagID,\tag
  write $MFC_Cmd,\opcode
.endm
.macro dma opcode, local=0, offset=0, size=0, tag=0
  wrch $MFC_EAH,$3
  send \opcode,\local,\offset,\size,\tag
.endm
.macro peer opcode, local, number, offset, size=4, tag=0
  write $MFC_EAH,0
  send \opcode,\local,0xE0000000+(\number)*0x100000+(\offset),\size,\tag
.endm
.macro ask mask, update
  write $MFC_WrTagMask,\mask
  write $MFC_WrTagUpdate,\update
.endm
.macro wait mask=1
  ask \mask,2
  rdch $2,$MFC_RdTagStat
.endm
.macro mail
  rdch $2,$SPU_RdInMbox
.endm
.macro ready
  wrch $SPU_WrOutMbox,$2
.endm
"""


def script(source):
    return spu.assemble(MACROS + source + "\n il $19,notes - 20\n stop 1")


def notes_of(thread):
    """What the script has read, counted and peeked at, in order."""
    assert thread.join(timeout=10) == 1
    registers = thread.read_registers()
    return [registers[f"r{20 + i}"][0] for i in range(registers["r19"][0])]


def start(proc, source, *arrays, **options):
    return proc.execute(script(source), params=arrays, mode="async", **options)


def run(proc, source, *arrays):
    return notes_of(start(proc, source, *arrays))


def meet(thread):
    """Waits for `ready`."""
    thread.read_out_mbox(timeout=10)
