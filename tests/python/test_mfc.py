"""The SPU's own command queue: transfers, order, tags, lists and atomics."""

import numpy as np
import pytest
from spu_scripts import meet, notes_of, run, script, start
from synth import Deadlock, Fault, Group, Processor, ppc, spu

GET, PUT, GETL, PUTL = 0x40, 0x20, 0x44, 0x24
STALL = 0x80000000


def words(count=64):
    return np.arange(100, 100 + count, dtype=np.uint32)


def dma_list(*elements, at=0x2000):
    return "".join(
        f"poke {at + 8 * i},{size}; poke {at + 8 * i + 4},{offset}\n"
        for i, (size, offset) in enumerate(elements)
    )


# Its first element stalls, so it stays in the queue until tag 5 is acknowledged.
STALLED_GET = dma_list((STALL + 16, 0), (16, 16)) + f"dma {GETL},0x1000,0x2000,16,5; read 25\n"


@pytest.mark.parametrize("get", [0x40, 0x41, 0x42, 0x01020040])
@pytest.mark.parametrize("put", [0x20, 0x21, 0x22, 0x30, 0x31, 0x32])
def test_every_plain_form(any_proc, get, put):
    data = words()
    run(any_proc, f"dma {get},0x1000,0,32,3; wait 8; dma {put},0x1000,64,32,31; wait 1<<31", data)
    assert data[15:25].tolist() == [115, *range(100, 108), 124]


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u4", "<u4", "<u8"])
@pytest.mark.parametrize("size", [0, 1, 2, 4, 8, 16, 48, 16384])
def test_legal_sizes_move_big_endian_bytes(proc, dtype, size):
    raw = np.random.default_rng(size).integers(0, 256, 40000, np.uint8)
    big = np.dtype(dtype).newbyteorder(">")
    data = raw.view(big).astype(dtype)
    at = size if size < 16 else 16
    source = (
        f"dma {GET},{0x1000 + at},{at},{size}; wait; dma {PUT},{0x1000 + at},{20000 + at},{size}"
    )
    thread = start(proc, source + "; wait", data)
    thread.join()
    expected = [0, *raw[at : at + size], 0]
    assert thread.read_local_store(0xFFF + at, np.uint8, size + 2).tolist() == expected
    raw[20000 + at :][:size] = raw[at : at + size]
    assert data.astype(big).tobytes() == raw.tobytes()


@pytest.mark.parametrize(
    "command, rule",
    [
        *[(f"0x40,0x1000,0,{size}", "size must be") for size in (3, 12, 24, 16400)],
        ("0x40,0x1000,4,4", "equal low four bits"),
        ("0x20,0x1002,2,4", "multiples of 4"),
        ("0x40,0x1008,8,16", "multiples of 16"),
        ("0x40,0x1000,0,16,32", "tag 32"),
        *[
            (f"{opcode},0x1000,0,16", "not an MFC command")
            for opcode in (0, 0x23, 0x43, 0x50, 0xA4)
        ],
        *[(f"{opcode},0x1000,0,16", "only for the proxy") for opcode in (0x28, 0x48, 0x4A)],
        ("0xA0,0x1000,0,16", "sndsig moves 4 bytes"),
        ("0x44,0x1000,0x2004,8", "multiple of 8"),
        ("0x44,0x1000,0x2000,12", "multiple of 8"),
        ("0x44,0x1000,0x2000,16392", "2048 elements"),
        ("0x40,0x1000,256,16", "outside array"),
        ("0x20,0x1000,240,32", "outside array"),
    ],
)
def test_a_command_that_the_hardware_refuses(any_proc, command, rule):
    data = words()
    with pytest.raises(Fault, match=rule) as caught:
        any_proc.execute(script(f"dma {command}; wait"), params=[data])
    assert caught.value.instruction == "wrch $MFC_Cmd,$2"
    assert (data == words()).all()


def test_local_addresses_wrap(proc):
    source = f"dma {GET},0x7FFF0,0,32; wait; peek 0x3FFF0; peek 0"
    assert run(proc, source, words()) == [100, 104]


def test_sdcrz_zeroes_and_the_other_cache_commands_do_nothing(any_proc):
    data = words()
    hints = "".join(f"dma {opcode},0,0,128\n" for opcode in (0x80, 0x81, 0x8D, 0x8F))
    run(any_proc, hints + "dma 0x89,0,128,128; wait", data)
    assert data.tolist() == [*range(100, 132), *[0] * 32]


def test_the_queue_has_sixteen_entries(any_proc):
    fill = f".rept 15\n dma {GET + 2},0x3000,0,16,5\n.endr\n"
    source = STALLED_GET + "count 21\n" + fill + "count 21; write 1,8; count 0\n"
    done = "write 26,5; read 0; wait 32; count 21"
    assert run(any_proc, source + done, words()) == [32, 15, 0, 0, 8, 16]
    with pytest.raises(Deadlock, match=r"queue is full, and the lists with tag mask 0x20"):
        any_proc.execute(script(source + f"dma {GET},0x4000,0,16,1"), params=[words()])


@pytest.mark.parametrize(
    "commands, waits",
    [
        (f"dma {GET},0x3000,0,16,5", False),
        (f"dma {GET + 2},0x3000,0,16,5", True),
        (f"dma {GET + 2},0x3000,0,16,6", False),
        (f"dma {GET + 2},0x4000,0,16,5; dma {GET},0x3000,0,16,5", False),
        (f"dma {GET + 1},0x3000,0,16,5", True),
        (f"dma {GET + 1},0x4000,0,16,5; dma {GET},0x3000,0,16,5", True),
        (f"dma {GET + 1},0x4000,0,16,5; dma {GET},0x3000,0,16,6", False),
        (f"dma 0xC0,0,0,0,1; dma {GET},0x3000,0,16,6", True),
        *[
            (f"dma {opcode},0,0,0,5; dma {GET},0x3000,0,16,{tag}", tag == 5)
            for opcode in (0xC8, 0xCC)
            for tag in (5, 6)
        ],
    ],
)
def test_what_waits_behind_a_stalled_list(proc, commands, waits):
    source = f"{STALLED_GET}{commands}; peek 0x3000; write 26,5; wait 0x62; peek 0x3000"
    assert run(proc, source, words()) == [32, 0 if waits else 100, 100]


def test_without_a_fence_one_tag_has_no_order(proc):
    def outcomes(put):
        found = set()
        for seed in range(40):
            data = words()
            source = f"dma {GET},0x1000,0,16; dma {put},0x1000,16,16; wait"
            run(Processor(proc.engine, seed=seed), source, data)
            found.add(data[4])
        return found

    assert outcomes(PUT) == {0, 100}
    assert outcomes(PUT + 2) == outcomes(PUT + 1) == {100}


def test_tag_update_modes(any_proc):
    source = """ask 0x21,0; count 24; read 24; count 24
        ask 0x21,1; read 24
        ask 0x21,2; count 24; write 26,5; read 24
        ask 0,2; read 24
        ask 0,1; count 24"""
    assert run(any_proc, STALLED_GET + source, words()) == [32, 1, 1, 0, 1, 0, 0x21, 0, 0]


@pytest.mark.parametrize(
    "source, reason",
    [
        ("read 24", "no tag update has been requested"),
        ("ask 0,1; read 24", "the tag mask is empty"),
        (STALLED_GET + "wait 32", "lists with tag mask 0x20 are stalled"),
        (STALLED_GET + "read 25", "no further list will stall"),
    ],
)
def test_a_wait_that_cannot_end_says_why(any_proc, source, reason):
    with pytest.raises(Deadlock, match=reason):
        start(any_proc, source, words()).join()


@pytest.mark.parametrize(
    "wait", ["1: ask 1,0; rdch $5,24; brz $5,1b", "ask 1,2\n1: rchcnt $5,24; brz $5,1b; rdch $5,24"]
)
def test_polling_for_a_tag_ends(any_proc, wait):
    assert run(any_proc, f"dma {GET},0x1000,0,16\n{wait}; peek 0x1000", words()) == [100]


@pytest.mark.parametrize("get", [0x44, 0x45, 0x46])
@pytest.mark.parametrize("put", [0x24, 0x25, 0x26, 0x34, 0x35, 0x36])
def test_list_elements_take_whole_quadwords(any_proc, get, put):
    data = words()
    gather = dma_list((4, 0x1C), (0, 0x7FF0), (32, 0x40), (8, 8))
    scatter = dma_list((4, 0x8C), (32, 0xA0), (8, 0xF8), at=0x2800)
    source = f"""{gather}{scatter} dma {get},0x1000,0x2000,32; wait
        peek 0x100C; peek 0x1010; peek 0x1038; dma {put},0x1000,0x2800,24; wait"""
    assert run(any_proc, source, data) == [107, 116, 102]
    expected = words()
    expected[[35, *range(40, 48), 62, 63]] = [107, *range(116, 124), 102, 103]
    assert (data == expected).all()


def test_a_list_of_2048_elements(any_proc):
    data = words(4 * 2048)
    thread = any_proc.spu()
    thread.load(script(f"dma {GETL},0x10000,0x8000,16384; wait"), [data])
    elements = np.stack([np.full(2048, 16), np.arange(2048)[::-1] * 16], axis=1)
    thread.write_local_store(0x8000, elements.astype(np.uint32))
    thread.start()
    thread.join()
    gathered = thread.read_local_store(0x10000, np.uint32, data.size)
    assert (gathered.reshape(-1, 4) == data.reshape(-1, 4)[::-1]).all()


def test_a_stalled_list_can_be_edited(any_proc):
    source = f"""{dma_list((STALL + 16, 0), (STALL + 16, 16), (STALL + 16, 32))}
        dma {GETL},0x1000,0x2000,24,5; read 25; count 25; peek 0x1000
        poke 0x200C,0x80; write 26,5; read 25; write 26,5
        wait 32; count 25; peek 0x1010; peek 0x1020"""
    assert run(any_proc, source, words()) == [32, 0, 100, 32, 0, 132, 108]


def test_a_bad_list_element_is_named(any_proc):
    source = f"{dma_list((16, 0), (24, 16))} dma {GETL},0x1000,0x2000,16; wait"
    with pytest.raises(Fault, match=r"DMA of 24 bytes.*list element at 0x2008"):
        run(any_proc, source, words())


def test_a_stall_is_acknowledged_with_a_tag_and_not_a_mask(proc):
    with pytest.raises(Fault, match="with its tag"):
        run(proc, STALLED_GET + "write 26,32", words())


RESERVE = "dma 0xD0,0x1004,0x8C; read 27; poke 0x1000,7\n"  # the low seven bits are dropped
CONDITIONAL = "dma 0xB4,0x1000,0x80; read 27\n"


@pytest.mark.parametrize(
    "source, statuses, stored",
    [
        (RESERVE + CONDITIONAL, [4, 0], 7),
        (RESERVE + CONDITIONAL + "poke 0x1000,8\n" + CONDITIONAL, [4, 0, 1], 7),
        (CONDITIONAL, [1], 132),
        (RESERVE + "dma 0xD0,0x2000,0; read 27\n" + CONDITIONAL, [4, 4, 1], 132),
        (RESERVE + "dma 0xB4,0x1000,0; read 27\n" + CONDITIONAL, [4, 1, 1], 132),
        (RESERVE + "dma 0xB0,0x1000,0x80; read 27", [4, 2], 7),
        (RESERVE + "dma 0xB8,0x1000,0x80,0,3; wait 8; count 27", [4, 0], 7),
    ],
)
def test_atomic_commands(any_proc, source, statuses, stored):
    data = words()
    assert run(any_proc, source, data) == statuses
    assert data.tolist() == [*range(100, 132), stored, *range(133, 164)]


def test_putqlluc_acts_as_if_fenced(proc):
    data = words()
    source = "dma 0xB8,0x3000,0x80,0,5; ready; mail; write 26,5; wait 32"
    thread = start(proc, STALLED_GET + source, data)
    meet(thread)
    assert data[32] == 132
    thread.write_in_mbox(0)
    thread.join()
    assert not data[32:].any()


SAME_BYTES = {
    "put": script(f"dma {GET},0x1000,0xF0,4; wait; dma {PUT},0x1000,0xF0,4; wait"),
    "putlluc": script("dma 0xD0,0x1000,0x80; read 27; dma 0xB0,0x1000,0x80; read 27"),
    "putllc": script("dma 0xD0,0x1000,0x80; read 27\n" + CONDITIONAL),
    "stwcx.": ppc.assemble("li 4,0xF0; lwarx 5,3,4; stwcx. 5,3,4; blr"),
    "stw of other bytes": ppc.assemble("lwz 5,0xF0(3); addi 5,5,1; stw 5,0xF0(3); blr"),
}


@pytest.mark.parametrize("store", SAME_BYTES)
def test_a_store_by_another_party_loses_the_reservation(any_proc, store):
    data = words()
    thread = start(any_proc, RESERVE + "write 1,0x400; ready; read 0\n" + CONDITIONAL, data)
    meet(thread)
    any_proc.execute(SAME_BYTES[store], params=[data])
    assert notes_of(thread) == [4, 0x400, 1]
    assert data[32] == 132


def test_a_store_to_another_line_does_not(any_proc):
    data = words()
    thread = start(any_proc, RESERVE + "write 1,0x400; ready; mail; count 0\n" + CONDITIONAL, data)
    meet(thread)
    run(any_proc, f"dma {PUT},0x1000,0x70,16; wait", data)
    thread.write_in_mbox(0)
    assert notes_of(thread) == [4, 0, 0]


def test_the_host_can_end_a_wait_for_the_line(any_proc):
    data = words()
    c = script(RESERVE + "write 1,0x400; ready; read 0")
    with pytest.raises(Deadlock, match="event mask is 0x400"):
        any_proc.execute(c, params=[data])
    thread = any_proc.execute(c, params=[data], mode="async")
    meet(thread)
    data[40] = 0
    assert notes_of(thread) == [4, 0x400]


@pytest.mark.parametrize("check", [False, True])
def test_a_plain_store_of_the_same_bytes_is_seen_only_by_the_checker(proc, check):
    proc, data = Processor(proc.engine, check=check), words()
    thread = start(proc, RESERVE + "ready; mail\n" + CONDITIONAL, data)
    meet(thread)
    proc.execute(ppc.assemble("lwz 5,0xF0(3); stw 5,0xF0(3); blr"), params=[data])
    thread.write_in_mbox(0)
    assert notes_of(thread) == [4, int(check)]


def test_a_put_loses_the_reservation_of_a_ppe_thread(any_proc):
    source = """lis 6,0xE004; clrldi 6,6,32; lwarx 5,0,3; stw 5,0x400C(6)
        1: lwz 7,0x4014(6); andi. 7,7,1; beq 1b
        stwcx. 5,0,3; mfcr 3; rlwinm 3,3,3,31,31; blr"""
    for offset, stored in [(0x70, 0), (0x80, 1)]:
        data = np.zeros(64, np.uint32)
        group = Group(any_proc)
        group.add(ppc.assemble(source), [data])
        group.add(script(f"mail; dma {PUT},0x1000,{offset},16; wait; ready"), [data])
        assert group.run(timeout=10) == [stored, 1]


@pytest.mark.parametrize("store", ["stw 31,0(4)", "stmw 31,0(4)", "stswi 31,4,4", "stvlx 0,0,4"])
def test_any_store_to_a_mailbox_wakes_the_spu(store):
    group = Group(Processor(threads=1))
    group.add(spu.assemble("rdch $3,$SPU_RdInMbox; stop 1"))
    group.add(ppc.assemble(f"li 4,0x400C; oris 4,4,0xE004; {store}; blr"))
    assert group.run(timeout=10) == [1, 0]


@pytest.mark.parametrize("access", ["lwz 4,0(3)", "lmw 30,0(3)", "dcbz 0,3", "stvlx 0,0,3"])
def test_the_checker_sees_any_access_of_the_ppe(access):
    values = words()
    group = Group(Processor(check=True))
    put = """wrch $MFC_EAH,$3; rotqbyi $3,$3,4; wrch $MFC_EAL,$3; il $4,128; wrch $MFC_Size,$4
        il $4,0x20; wrch $MFC_Cmd,$4; rdch $4,$SPU_RdInMbox"""
    group.add(spu.assemble(put), [values])
    group.add(ppc.assemble(f"{access}; blr"), [values])
    with pytest.raises(Fault, match="races with a put"):
        group.run()
