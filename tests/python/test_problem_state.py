"""Local stores and problem state in main storage, and what the host can do with an SPU."""

import numpy as np
import pytest
from spu_scripts import meet, notes_of, script, start
from synth import Fault, Group, Processor, ppc, spu, spu_read_in_mbox, var_iter, wait_for_any

SIGNAL_1, SIGNAL_2, IN_MBOX = 0x5400C, 0x5C00C, 0x4400C
# r6 and r7 point at the local store and the problem state of SPU 0.
PPE = r"""lis 6,0xE000; clrldi 6,6,32; addis 7,6,4
.macro put offset, value
  lis 8,(\value)@h; ori 8,8,(\value)@l; stw 8,\offset(7)
.endm
.macro proxy opcode, local, offset, size, tag=0
  put 0x3004,\local; srdi 8,3,32; stw 8,0x3008(7); put 0x300C,\offset
  put 0x3010,(\size<<16)+\tag; put 0x3014,\opcode; lwz 9,0x3014(7)
.endm
.macro until offset, bits
  1: lwz 9,\offset(7); andi. 10,9,\bits; beq 1b
.endm
"""


def together(proc, *programs):
    group = Group(proc)
    for c in programs:
        group.add(c)
    return group


@pytest.mark.parametrize("opcode", [0xA0, 0xA1, 0xA2])
def test_sndsig_and_mail_between_spus(any_proc, opcode):
    sender = f"""poke 0x100C,5; poke 0x101C,6; poke 0x102C,7
        peer {opcode},0x100C,1,{SIGNAL_1}; peer {opcode},0x101C,1,{SIGNAL_2}
        peer 0x20,0x102C,1,{IN_MBOX}; wait"""
    receiver = "1: rchcnt $5,3; brz $5,1b; read 3; read 4; read 29"
    threads = together(any_proc, script(sender), script(receiver)).start()
    assert notes_of(threads[1]) == [5, 6, 7]


@pytest.mark.parametrize(
    "command, rule",
    [
        (f"0xA0,0x1000,0,{SIGNAL_1}", "equal low four bits"),
        (f"0xA0,0x100C,1,{SIGNAL_1}", "this run has no SPU 1"),
        ("0x20,0x1000,0,0x54000,16", "one aligned word"),
        ("0x20,0x1000,0,0x54000", "no register to write at offset 0x14000"),
        (f"0x40,0x100C,0,{IN_MBOX}", "no register to read at offset 0x400c"),
        ("0x40,0x1000,0,0x3FFF0,32", "leaves the local store of SPU 0"),
    ],
)
def test_bad_addresses(proc, command, rule):
    with pytest.raises(Fault, match=rule):
        proc.execute(script(f"peer {command}; wait"))


def test_dma_between_local_stores(any_proc):
    first = f"""read 3; peer 0x40,0x2000,1,0x1000,16; peer 0x22,0x2000,1,0x3000,16
        peer 0xA2,0x100C,1,{SIGNAL_1}; wait"""
    second = f"poke 0x1004,9; peer 0xA0,0x100C,0,{SIGNAL_1}; wait; read 3; peek 0x3004"
    assert notes_of(together(any_proc, script(first), script(second)).start()[1]) == [0, 9]


def test_code_that_a_peer_has_changed_runs_as_changed(any_proc):
    patch = spu.stop(9).word
    group = together(
        any_proc,
        spu.assemble("1: br 1b"),
        ppc.assemble(PPE + f"li 8,{patch}; stw 8,0(6); li 3,0; blr"),
    )
    assert group.run(timeout=10) == [9, 0]


def test_the_ppe_loads_and_stores_a_local_store(any_proc):
    driver = """li 8,0x1234; sth 8,0x1002(6); vspltisw 2,3; li 8,0x1010; stvx 2,6,8; sync
        put 0x400C,0; until 0x4014,1; lwz 9,0x4004(7); lbz 3,0x1007(6); blr"""
    c = script("mail; peek 0x1000; peek 0x101C; poke 0x1004,0x55; ready")
    own, ppe = together(any_proc, c, ppc.assemble(PPE + driver)).start()
    assert (ppe.join(), notes_of(own)) == (0x55, [0x1234, 3])


@pytest.mark.parametrize("get", [0x48, 0x49, 0x4A])
def test_the_ppe_loads_and_starts_a_raw_spu(any_proc, get):
    code = spu.assemble("rdch $3,$SPU_RdMachStat; ai $3,$3,41; stqa $3,0x200; stop 0x77").words()
    data = np.array([*code, 0, 0, 0, 0], np.uint32)
    driver = f"""put 0x4034,0x101; proxy {get},0x100,0,16; until 0x4024,2; mr 11,9
        proxy 0x20,0x200,16,16,15; put 0x321C,0x8000; put 0x3204,2; until 0x322C,0x8000
        lwz 3,0x4034(7); sldi 3,3,32; or 3,3,11; blr"""
    group = Group(any_proc)
    group.add(spu.assemble(""), start=False)
    group.add(ppc.assemble(PPE + driver), [data])
    assert group.run(timeout=10) == [0x77, 0x111 << 32 | 0x770002]
    assert data[4] == 42


def test_the_ppe_stops_and_restarts_an_spu(any_proc):
    driver = """until 0x4014,1; put 0x401C,0
        2: lwz 9,0x4024(7); andi. 9,9,1; bne 2b
        lwz 3,0x4034(7); put 0x4034,8; put 0x401C,1; until 0x4024,2; blr"""
    c = spu.assemble("wrch $SPU_WrOutMbox,$3\n1: br 1b\n stop 5")
    assert together(any_proc, c, ppc.assemble(PPE + driver)).run(timeout=10) == [5, 4]


def proxy(thread, opcode, local=0x1000, address=0xE0002000, size=16, tag=0):
    fields = [local, address >> 32, address & 0xFFFFFFFF, size << 16 | tag, opcode]
    for offset, value in zip(range(0x3004, 0x3018, 4), fields, strict=True):
        thread.write_problem_state(offset, value)
    return thread.read_problem_state(spu.PS_MFC_COMMAND)


def test_the_proxy_queue_has_eight_entries(proc):
    thread = Processor(proc.engine, check=True).spu()  # its commands complete as late as they can
    assert thread.read_problem_state(spu.PS_MFC_QUEUE_STATUS) == 0x80000008
    assert thread.read_problem_state(spu.PS_MFC_COMMAND) == 1  # nothing was written
    assert [proxy(thread, 0x42, tag=3) for _ in range(10)] == [0] * 8 + [2, 0]
    thread.write_problem_state(spu.PS_QUERY_MASK, 0x18)
    statuses = [thread.read_problem_state(spu.PS_TAG_STATUS) for _ in range(9)]
    assert statuses == [0x10] * 8 + [0x18]
    assert thread.read_problem_state(spu.PS_MULTISOURCE_SYNC) == 0


@pytest.mark.parametrize("opcode", [0x24, 0x44, 0x34, 0xD0, 0xB4, 0xB0, 0xB8, 0x8D, 0x8F])
def test_commands_that_the_proxy_lacks(proc, opcode):
    with pytest.raises(ValueError, match="only for the SPU's own queue"):
        proxy(proc.spu(), opcode)


def test_puts_starts_the_spu_and_the_proxy_takes_the_shared_commands(any_proc):
    thread = any_proc.spu()
    thread.write_local_store(0, np.array([spu.stop(3).word], np.uint32))
    for opcode in (0x80, 0x81, 0x89, 0xC8, 0xCC, 0xC0):
        assert proxy(thread, opcode) == 0
    assert thread.done
    assert proxy(thread, 0x28, local=0) == 0
    assert thread.join() == 3
    assert thread.read_local_store(0x2000, np.uint32, 1) == [3]


def test_proxy_dma_from_the_host(any_proc):
    thread = any_proc.spu()
    thread.mfc_get(0x1000, np.arange(16, dtype=">i4")[::2])
    code = spu.assemble("lqa $4,0x1010; ai $4,$4,1; stqa $4,0x1010; stop 6").words()
    thread.mfc_gets(0x400, np.array(code, np.uint32), pc=0x400)
    assert thread.join() == 6
    out = np.zeros(16, np.int32)
    thread.mfc_put(0x1000, out[::-2])
    assert out[::-2].tolist() == [0, 2, 4, 6, 9, 11, 13, 15]
    assert not out[::2].any()
    for address, size, rule in [(0, 24, "size must"), (8, 16, "multiples"), (0x3FFF0, 32, "fit")]:
        with pytest.raises(ValueError, match=rule):
            thread.mfc_get(address, bytes(size))
    with pytest.raises(ValueError, match="read-only"):
        thread.mfc_put(0, bytes(16))


def test_a_persistent_spu_keeps_registers_local_store_and_mail(any_proc):
    thread = any_proc.spu()
    assert (thread.done, thread.join(), thread.local_store_address) == (True, None, 0xE0000000)
    thread.write_register("r9", [1, 2, 3, -1])
    thread.write_local_store(0x1001, b"\x01\x02\x03")
    thread.write_in_mbox(5)
    for _ in range(2):
        thread.load(spu.assemble("lqa $8,0x1000; a $9,$9,$8; stop 1"))
        thread.start()
        thread.join()
    assert thread.read_registers()["r9"] == (0x20407, 2, 3, 0xFFFFFFFF)
    c = spu.InstructionStream()
    step = spu_read_in_mbox(c)
    for x in var_iter(c, c.array("a", np.uint32)):
        x += step
    for word in (6, 7):
        values = np.zeros(9, np.uint32)
        thread.load(c, {"a": values[::2]})
        thread.start()
        thread.write_in_mbox(word)
        thread.join()
        assert values.tolist() == [word - 1, 0] * 4 + [word - 1]


def test_an_spu_can_be_used_again_after_a_fault_or_a_stop(proc):
    thread = proc.execute(spu.assemble("heqi 0,$9,0\n1: brz $10,1b\n stop 2"), mode="async")
    with pytest.raises(Fault):
        thread.join()
    thread.write_register("r9", (1, 0, 0, 0))
    thread.start()
    for action in (thread.start, lambda: thread.load(spu.assemble("stop"))):
        with pytest.raises(ValueError, match="still runs"):
            action()
    thread.stop()
    assert thread.join() is None
    thread.start()
    thread.write_register("r10", (1, 0, 0, 0))  # while it runs
    assert thread.join() == 2


def test_a_suspended_thread_stands_still(any_proc, isa):
    source = "1: ai $3,$3,1; br 1b" if isa is spu else "1: addi 3,3,1; b 1b"
    thread = any_proc.execute(isa.assemble(source), mode="async")
    thread.suspend()
    before = thread.read_registers()
    with pytest.raises(TimeoutError):
        thread.join(0.005)
    assert thread.read_registers() == before
    thread.resume()
    while thread.read_registers() == before:
        assert not thread.done
    thread.stop()


def test_the_registers_of_a_ppe_thread(proc):
    source = "1: cmpdi 7,9,0; beq 7,1b; mfxer 4; mfctr 5; fadd 2,1,1; vadduwm 3,2,2; blr"
    thread = proc.execute(ppc.assemble(source), mode="async")
    given = {"xer": 0x2000007F, "ctr": 5, "f1": 1.5, "v2": (1, 2, 3, 4), "r9": -1}
    for name, value in given.items():
        thread.write_register(name, value)
    thread.join()
    after = thread.read_registers()
    assert [after[n] for n in ("r4", "r5", "f2", "v3", "cr")] == [0x2000007F, 5, 3, (2, 4, 6, 8), 8]
    with pytest.raises(ValueError, match="no register 'r32'"):
        thread.write_register("r32", 0)
    with pytest.raises(TypeError, match="takes four words"):
        thread.write_register("v0", 0)
    for action in (thread.start, thread.stat_in_mbox, lambda: thread.write_signal(1, 0)):
        with pytest.raises(TypeError, match="a PPE thread has no"):
            action()


def test_waiting_for_any_of_several_threads(any_proc):
    threads = [
        start(any_proc, source) for source in ("mail; ready; mail", "mail; write 30,1; mail")
    ]
    with pytest.raises(TimeoutError):
        wait_for_any(threads, timeout=0.005)
    threads[0].write_in_mbox(0)
    assert set(wait_for_any(threads)) == {threads[0]}
    meet(threads[0])
    threads[1].write_in_mbox(0)
    assert wait_for_any(threads) == [threads[1]]
    threads[0].stop()
    assert wait_for_any(threads) == threads
    threads[1].stop()
