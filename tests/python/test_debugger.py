"""The debugger, from Python and from the command line."""

import subprocess
import sys

import numpy as np
import pytest
import synth
from synth import Fault, Processor, ppc, spu
from synth._console import Console

SOURCES = {
    "spu": """
        il $4,0
    top: a $4,$4,$3
        stqa $4,total
        ai $3,$3,-1
        brnz $3,top
    done: rdch $5,$SPU_RdInMbox
        rdch $6,$SPU_RdSigNotify1
        a $5,$5,$6
        wrch $SPU_WrOutMbox,$5
        stop 7
        .data
    total: .long 0,0,0,0""",
    "ppc": """
        li 4,0; lis 9,total@ha
    top: add 4,4,3
        stw 4,total@l(9)
        addic. 3,3,-1
        bne top
    done: mr 3,4
        blr
        .data
    total: .long 0,0,0,0""",
}
# Each command, with what it prints on both processors or on each.
SCRIPT = [
    ("help", "continue"),
    ("break top", "breakpoint 1"),
    ("continue", "breakpoint 1\na.s:3: "),
    ("list 3", "top:\n=>"),
    ("step", "a.s:4: "),
    ("registers r4", {"spu": "r4    00000003* 0", "ppc": "r4    0000000000000003*"}),
    ("REGISTERS r4 /int16", {"spu": "0 3* 0 0", "ppc": "0 0 0 3*"}),
    ("delete 1", ""),
    ("watch total 4", "watchpoint 2"),
    ("c", "was 00000000, and is 00000003"),
    ("memory total 2 /int32", ": 3 0"),
    ("points", "2: watch 0x"),
    ("delete 2  # a comment", ""),
    ("watch r3", "watchpoint 3"),
    ("continue", "watchpoint 3: r3 of "),
    ("delete 3", ""),
    ("trace 1", {"spu": "ai $3,$3,-1", "ppc": "addic. %r3,%r3,-1"}),
    ("break :7", "breakpoint 4"),
    ("continue", "breakpoint 4\na.s:7: "),
    ("write total 1.5 /float32", ""),
    ("memory total 1", ": 3fc00000"),
    ("set r4 40", ""),
    ({"spu": "execute ai $4,$4,2", "ppc": "execute addi 4,4,2"}, "2a*"),
    ("worker 0", "cycles"),
    ("continue", {"spu": "the mailbox is empty", "ppc": "result: 42"}),
    ("mail 0x10", ""),
    ("signal 1 5", ""),
    ("continue", {"spu": "result: 7", "ppc": "result: 42"}),
    ("mail", {"spu": "0x15", "ppc": ""}),
    ("quit", ""),
]


def debug_command(folder, commands, *arguments):
    command = [sys.executable, "-m", "synth", "debug", *arguments]
    script = "\r\n\r\n".join(commands)
    return subprocess.run(command, cwd=folder, input=script, capture_output=True, text=True)


@pytest.mark.parametrize("name", SOURCES)
def test_a_script_with_every_command(tmp_path, name):
    (tmp_path / "a.s").write_text(SOURCES[name])
    script = [[part[name] if isinstance(part, dict) else part for part in step] for step in SCRIPT]
    commands = [command for command, _ in script]
    assert {f"do_{c.split()[0]}" for c in commands} >= {n for n in dir(Console) if n[:3] == "do_"}
    done = debug_command(tmp_path, commands, "--isa", name, "a.s", "3")
    rest = done.stdout
    for command, expected in script:
        assert expected in rest, command
        rest = rest[rest.index(expected) + len(expected) :]
    refusals = 0 if name == "spu" else 3
    assert done.stderr.count("a PPE thread has no mailboxes") == refusals
    assert (len(done.stderr.splitlines()), done.returncode) == (refusals, refusals > 0)


def test_typed_instructions_on_an_empty_spu_and_bad_commands(tmp_path):
    mistakes = {
        "frobnicate": "no such command",
        "break": "the form is break PLACE",
        "break nowhere": "'nowhere' is not a number, a label or a :line",
        "break 2": "no instruction can be at 0x2",
        "step -1": "a count goes from 0",
        "registers r200": "has no register 'r200'",
        "registers /complex64": "complex64",
        "memory 0x3fff0 100": "run off the local store",
        "write 0 300 /uint8": "300",
        "set r3 1 2": "four words",
        "execute ai $3,$3,9999": "outside -512..511",
        "execute rdch $3,$ch29": "it would wait on channel SPU_RdInMbox",
        "execute heq $0,$0,$0": "the halt condition holds",
        "worker 1": "outside 0..0",
    }
    commands = [*mistakes, "execute ilhu $3,0x4000", "execute fm $4,$3,$3", "r $4 /float32"]
    done = debug_command(tmp_path, commands)
    for line, message in zip(done.stderr.splitlines(), mistakes.values(), strict=True):
        assert message in line
    assert done.stdout.endswith("r4    4* 4* 4* 4*\n") and done.returncode == 1


def test_workers_arrays_and_source_lines():
    c = spu.InstructionStream()
    for x in synth.parallel(synth.vec_iter(c, c.array("a", np.int32))):
        x.v = x + 1
    line = sys._getframe().f_lineno - 1
    values = np.zeros(10_000, np.int32)
    debugger = Processor().debug(c, [values], n_spus=2)
    with pytest.raises(ValueError, match="has not ended"):
        _ = debugger.result
    high, low = debugger.read_registers()["r3"][:2]
    point = debugger.break_at(f":{line}")
    assert f"test_debugger.py:{line}: SPU" in debugger.run().text
    debugger.remove(point)
    debugger.watch((high << 32 | low) + 4 * 9_999, 4)
    assert debugger.run().reason == "watchpoint" and values[-1] == 1
    assert debugger.read_memory(high << 32 | low, np.int32, 10_000)[-1] == 1
    assert debugger.run().reason == "finished"
    assert debugger.result == [None, None] and values.all()


def test_stepping_takes_the_cycles_of_a_profile():
    c = spu.assemble(SOURCES["spu"].replace("done:", "stop 1\n done:"))
    debugger = Processor().debug(c, [50])
    steps = 1
    while debugger.step().reason == "step":
        steps += 1
    (worker,) = Processor().profile(c, [50]).workers
    assert (steps, debugger.cycles) == (worker.instructions, worker.cycles)
    assert len(debugger.trace(5000).splitlines()) == steps


def test_a_fault_leaves_the_state_to_look_at():
    debugger = Processor().debug(ppc.assemble("li 4,8\n ld 5,0(4)\n blr"))
    stop = debugger.run()
    assert stop.reason == "fault" and "ld %r5,0(%r4)" in stop.text
    assert debugger.read_registers()["r4"] == 8 and debugger.step() == stop
    with pytest.raises(Fault):
        _ = debugger.result


def test_typed_branches_dma_and_changed_code():
    values = np.arange(4, dtype=np.uint32)
    source = "stop 1\n wait: wrch $MFC_WrTagUpdate,$6\n rdch $7,$MFC_RdTagStat\n end: stop 2"
    debugger = Processor().debug(spu.assemble(source), [values])
    for line in """rotqbyi $4,$3,4; ila $5,4096; wrch $MFC_LSA,$5; wrch $MFC_EAH,$3
        wrch $MFC_EAL,$4; il $6,16; wrch $MFC_Size,$6; il $6,64; wrch $MFC_Cmd,$6; il $6,1
        wrch $MFC_WrTagMask,$6; bra 4""".replace("\n", ";").split(";"):
        debugger.execute(line)
    debugger.write_memory("end", np.array([spu.stop(9).word], np.uint32))
    assert debugger.pc == 4 and debugger.run().reason == "finished"
    assert debugger.result == 9
    assert np.array_equal(debugger.read_memory(4096, np.uint32, 4), values)


def test_a_time_out_leaves_it_usable():
    debugger = Processor().debug(spu.assemble("1: ai $3,$3,1\n br 1b"), timeout=0.05)
    with pytest.raises(TimeoutError):
        debugger.run()
    assert debugger.step().reason == "step" and debugger.read_registers()["r3"][0] > 1000


def test_a_float_register_changes_when_its_bits_do():
    debugger = Processor().debug(ppc.assemble("nop\n fneg 2,2\n blr"))
    debugger.write_register("f1", float("nan"))
    assert debugger.execute("nop") == ""
    assert debugger.execute("fneg 3,3") == "f3    -0*\n"
    debugger.watch("f1")
    debugger.watch("f2")
    assert "f2 of PPE thread 0 was 0, and is -0" in debugger.run().text
    assert "f3 " in debugger.registers()
