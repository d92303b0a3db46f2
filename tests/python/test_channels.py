"""An SPU's channels: mailboxes, signals, events, the decrementer and interrupts."""

import time

import numpy as np
import pytest
from spu_scripts import meet, notes_of, run, script, start
from synth import Deadlock, Fault, spu

EMPTY_AT_RESET = [0, 3, 4, 24, 25, 27, 29]
READ = [*EMPTY_AT_RESET, 8, 11, 12, 13, 15]
WRITTEN = [1, 2, 7, 9, 14, 16, 17, 18, 19, 20, 21, 22, 23, 26, 28, 30]
UNASSIGNED = [5, 6, 10, 31, 64, 127]


def test_counts_at_reset(proc):
    channels = READ + WRITTEN + UNASSIGNED
    expected = [16 if n == 21 else int(n not in EMPTY_AT_RESET + UNASSIGNED) for n in channels]
    assert run(proc, "".join(f"count {n}\n" for n in channels)) == expected


def test_a_read_fills_the_preferred_slot_alone(proc):
    thread = start(proc, "il $20,-1; il $21,-1; write 22,0x1234; read 12; count 21")
    thread.join()
    registers = thread.read_registers()
    assert (registers["r20"], registers["r21"]) == ((0x1234, 0, 0, 0), (16, 0, 0, 0))


@pytest.mark.parametrize(
    "instruction",
    [f"rdch $4,{n}" for n in WRITTEN + UNASSIGNED] + [f"wrch {n},$4" for n in READ + UNASSIGNED],
)
def test_a_channel_used_the_wrong_way_stops_the_spu(proc, instruction):
    thread = proc.execute(spu.assemble(instruction), mode="async")
    with pytest.raises(Fault, match=r"channel \S+ cannot be"):
        thread.join()
    assert thread.read_problem_state(spu.PS_STATUS) == 0x40


@pytest.mark.parametrize("channel", EMPTY_AT_RESET)
def test_an_empty_channel_blocks(proc, channel):
    with pytest.raises(Deadlock, match="waits on channel"):
        proc.execute(script(f"read {channel}"))


def test_masks_and_srr0_read_back(proc):
    source = "write 1,0x230; read 11; write 22,0x80000001; read 12; write 14,-1; read 15; read 13"
    assert run(proc, source) == [0x230, 0x80000001, 0x3FFFC, 0]


def test_a_write_to_a_full_inbound_mailbox_replaces_the_newest_entry(proc):
    thread = start(proc, "read 3; count 29; read 29; read 29; read 29; read 29; count 29")
    for word in range(1, 6):
        thread.write_problem_state(spu.PS_IN_MBOX, word)
    thread.write_signal(1, 9)
    assert notes_of(thread) == [9, 4, 1, 2, 3, 5, 0]


@pytest.mark.parametrize(
    "channel, name, status", [(28, "out_mbox", 0x401), (30, "out_intr_mbox", 0x10400)]
)
def test_an_outbound_mailbox_holds_one_word(proc, channel, name, status):
    thread = start(proc, f"write {channel},7; count {channel}; write {channel},8")
    while thread.read_problem_state(spu.PS_STATUS) != 9:  # running, and waiting on a channel
        pass
    assert getattr(thread, f"stat_{name}")() == 1
    assert thread.read_problem_state(spu.PS_MBOX_STATUS) == status
    assert [getattr(thread, f"read_{name}")() for _ in range(2)] == [7, 8]
    assert notes_of(thread) == [0]
    assert thread.read_problem_state(spu.PS_MBOX_STATUS) == 0x400
    thread.read_problem_state(spu.PS_OUT_MBOX)  # does not wait


@pytest.mark.parametrize("modes, values", [(("or", "overwrite"), [5, 8]), (None, [4, 8])])
def test_signals(proc, modes, values):
    source = "mail; count 3; read 3; count 3; read 4; ready; mail; count 4; read 4"
    thread = start(proc, source, signal_modes=modes)
    for number, value in [(1, 1), (1, 4), (2, 2), (2, 8)]:
        thread.write_signal(number, value)
    for _ in range(2):  # a read from outside does not clear
        assert [thread.read_problem_state(at) for at in (0x1400C, 0x1C00C)] == values
    thread.write_in_mbox(0)
    meet(thread)
    assert thread.read_problem_state(spu.PS_SIGNAL_1) == 0
    thread.write_signal(2, 0)  # a zero counts too
    thread.write_in_mbox(0)
    assert notes_of(thread) == [1, values[0], 0, values[1], 1, 0]


def test_signal_2_has_an_or_mode_too(proc):
    thread = start(proc, "mail; read 4", signal_modes=("overwrite", "or"))
    for value in (1, 2):
        thread.write_signal(2, value)
    thread.write_in_mbox(0)
    assert notes_of(thread) == [3]


@pytest.mark.parametrize(
    "event, setup, cause",
    [
        (0x1, "dma 0x40,0x1000,0,16; ask 1,2", None),
        (0x2, "poke 0x2000,0x80000000; dma 0x44,0x1000,0x2000,16", None),
        (0x10, "", lambda thread: thread.write_in_mbox(1)),
        (0x20, "write 7,1000", None),
        (0x40, "write 30,1", lambda thread: thread.read_out_intr_mbox()),
        (0x80, "write 28,1", lambda thread: thread.read_out_mbox()),
        (0x100, "", lambda thread: thread.write_signal(2, 1)),
        (0x200, "", lambda thread: thread.write_signal(1, 1)),
        (0x1000, "write 9,0", None),
    ],
)
def test_each_event(any_proc, event, setup, cause):
    thread = start(any_proc, f"write 1,-1\n{setup}\nread 0; count 0", np.zeros(32, np.int32))
    if cause:
        cause(thread)
    assert notes_of(thread) == [event, 0]


def test_events_latch_while_masked_and_only_an_acknowledgement_clears_them(proc):
    source = """write 9,0; count 0
        write 1,0x1001; count 0; read 0; count 0
        write 1,0x1001; read 0
        ask 0,0; read 0
        write 2,1; count 0; read 0
        write 2,0x1000; count 0"""
    assert run(proc, source) == [0, 1, 0x1000, 0, 0x1000, 0x1001, 1, 0x1000, 0]


def test_a_signal_raises_its_event_only_as_its_count_rises(proc):
    thread = start(proc, "write 1,0x200; read 0; write 2,0x200; ready; mail; count 0")
    thread.write_signal(1, 1)
    meet(thread)
    thread.write_signal(1, 2)
    thread.write_in_mbox(0)
    assert notes_of(thread) == [0x200, 0]


def test_the_decrementer_counts_down_at_the_time_base(proc):
    before = time.monotonic()
    thread = start(proc, "read 8; write 7,0xF0000000; ready; mail; read 8")
    meet(thread)
    time.sleep(0.01)
    thread.write_in_mbox(0)
    at_reset, later = notes_of(thread)
    assert at_reset == 0
    assert 0.01 <= (0xF0000000 - later) / 79.8e6 <= time.monotonic() - before


def test_the_decrementer_wraps_and_stops_when_acknowledged_while_masked(proc):
    pause = "ila $5,100000\n1: ai $5,$5,-1; brnz $5,1b\n"
    source = f"""write 1,0x20; write 7,80000; read 0; write 2,0x20; read 8
        {pause} read 8; write 1,0; write 2,0x20; read 8
        {pause} read 8"""
    event, wrapped, running, stopped, still = run(proc, source)
    assert event == 0x20
    assert wrapped > running >= stopped == still > 0x80000000
    assert proc.execute(script("write 1,0x20; write 7,80000; read 0")) == 1  # no deadlock


HANDLER = """read 13; read 15; read 0; read 29; write 2,0x10; il $6,1; {leave}
main: write 1,0x10; il $6,0; ila $5,resume; ready; bie $5
resume: brz $6,resume
read 13"""


@pytest.mark.parametrize("leave, enabled", [("iret", 0), ("irete", 1)])
def test_an_interrupt_enters_at_zero(proc, leave, enabled):
    c = script(HANDLER.format(leave=leave))
    thread = proc.spu()
    thread.load(c)
    thread.start(c.symbols["main"])
    meet(thread)
    thread.write_in_mbox(77)
    assert notes_of(thread) == [0, c.symbols["resume"], 0x10, 77, enabled]


def test_an_interrupt_breaks_into_a_blocked_read_which_then_goes_on(proc):
    c = script(
        """rdch $7,0; rdch $7,29; write 2,0x10; write 30,5; irete
        main: write 1,0x10; ila $5,resume; bie $5
        resume: read 3; ila $5,off; bid $5
        off: read 13; read 15"""
    )
    thread = proc.spu()
    thread.load(c)
    thread.start(c.symbols["main"])
    thread.write_in_mbox(0)
    assert thread.read_out_intr_mbox() == 5
    thread.write_signal(1, 6)
    assert notes_of(thread) == [6, 0, c.symbols["resume"]]


@pytest.mark.parametrize("event, code", [("", 3), ("write 9,0", 4)])
def test_bisled_links_always_and_branches_on_an_event(proc, event, code):
    c = script(f"write 1,0x1000\n{event}\nila $5,1f; bisled $6,$5\nnext: stop 3\n1: stop 4")
    thread = proc.execute(c, mode="async")
    assert thread.join() == code
    assert thread.read_registers()["r6"][0] == c.symbols["next"]


def test_stops_resume_at_the_next_word(proc):
    thread = proc.execute(spu.assemble("stop 0x102; stopd 0,0,0; heq 0,0,0"), mode="async")
    for pc, code in [(4, 0x102), (8, 0x3FFF)]:
        assert (thread.join(), thread.pc) == (code, pc)
        assert thread.read_problem_state(spu.PS_STATUS) == code << 16 | 2
        assert thread.read_problem_state(spu.PS_NEXT_PC) == pc
        thread.start()
    with pytest.raises(Fault, match="halt"):
        thread.join()
    assert thread.read_problem_state(spu.PS_STATUS) == 4


def test_an_illegal_instruction_shows_in_the_status(proc):
    thread = proc.execute(spu.assemble(".long 0x00a00000"), mode="async")
    with pytest.raises(Fault, match="illegal"):
        thread.join()
    assert thread.read_problem_state(spu.PS_STATUS) == 0x20
