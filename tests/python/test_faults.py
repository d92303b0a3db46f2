"""Faults, deadlocks and the races that check=True finds."""

import inspect
import pickle

import numpy as np
import pytest
import synth
from conftest import ENGINES
from spu_scripts import run, script
from synth import Deadlock, Fault, Group, Processor, mfc_get, mfc_put, mfc_wait_all, ppc, spu


def here():
    return inspect.currentframe().f_back.f_lineno


@pytest.fixture(params=ENGINES)
def checked(request):
    return Processor(request.param, check=True)


def test_a_fault_carries_its_details(proc):
    c = ppc.InstructionStream()
    c.add(ppc.li(9, 16))
    line = c.add(ppc.lwz(4, 8, 9)) and here()
    with pytest.raises(Fault) as caught:
        proc.execute(c)
    fault = pickle.loads(pickle.dumps(caught.value))
    assert (fault.processor, fault.pc, fault.instruction) == (
        "PPE thread 0",
        0x10004,
        "lwz %r4,8(%r9)",
    )
    assert (fault.file, fault.line) == (__file__, line)
    assert fault.rule == "load of 4 bytes at unmapped address 0x18"
    assert (fault.registers["r9"], fault.registers["lr"]) == (16, 0xFFF0)
    assert str(fault).endswith("\n  r9 = 0x10")


def test_a_late_dma_fault_names_the_command(proc):
    for seed in range(10):
        c = spu.InstructionStream()
        line = mfc_put(c, 0x1000, 0x1230, size=16) or here()
        mfc_wait_all(c, 1)
        with pytest.raises(Fault, match="unmapped address 0x1230") as caught:
            Processor(proc.engine, seed=seed).execute(c)
        assert caught.value.line == line


def test_a_fault_in_one_spu_ends_the_waits_of_its_group(any_proc):
    c = spu.InstructionStream()
    with c.if_(c.rank == 5):
        c.add(spu.heq(0, 0, 0))
    synth.spu_read_signal(c, 1)
    with pytest.raises(Fault, match="SPU 5") as caught:
        any_proc.execute(c, n_spus=8)
    assert not isinstance(caught.value, Deadlock)
    group = Group(any_proc)
    group.add(ppc.assemble("1: b 1b"))
    group.add(c, n_spus=8)
    spinner, spus = group.start()
    for wait in (spinner.join, spus[0].read_out_mbox, spus[7].join):
        with pytest.raises(Fault, match="SPU 5"):
            wait()


def test_a_deadlock_names_who_waits_for_what(any_proc):
    c = spu.InstructionStream()
    with c.if_(c.rank == 0):
        signal_line = synth.spu_read_signal(c, 2) is None or here()
    barrier_line = c.barrier() or here()
    group = Group(any_proc)
    group.add(c, n_spus=3)
    group.add(script("write 28,1; write 28,2"))
    group.add(spu.assemble("stop"))
    with pytest.raises(Deadlock) as caught:
        group.run(timeout=1000)
    lines = [line.split(":", 1)[-1] for line in str(caught.value).splitlines()[1:]]
    assert lines[0].startswith(f"{signal_line}: SPU 0")
    assert lines[0].endswith("waits on channel SPU_RdSigNotify2: no signal has come")
    for rank in (1, 2):
        assert lines[rank].startswith(f"{barrier_line}: SPU {rank}")
        assert lines[rank].endswith("waits for the other workers")
    assert lines[3].endswith("SPU_WrOutMbox: the mailbox is full")
    assert lines[4] == "  SPU 4 has ended"
    assert (caught.value.processor, caught.value.line) == ("SPU 0", signal_line)


def test_an_async_wait_is_a_deadlock_only_if_the_host_cannot_help(any_proc):
    c = spu.InstructionStream()
    with c.if_(c.rank == 0):
        synth.spu_read_in_mbox(c)
    c.barrier()
    first, second = any_proc.execute(c, n_spus=2, mode="async")
    with pytest.raises(TimeoutError):
        second.join(timeout=0.01)
    first.stop()
    with pytest.raises(TimeoutError):
        second.join(timeout=0.01)
    with pytest.raises(Deadlock, match=r"(?s)SPU 1 .* other workers.*SPU 0 has ended"):
        second.join()


def test_a_time_out_says_where_each_worker_is(any_proc):
    c = spu.InstructionStream()
    with c.mutex(c.array(np.zeros(1, np.int32)), 0):
        synth.spu_read_in_mbox(c)
    with pytest.raises(TimeoutError, match=r"(?s)test_faults.py:\d+: SPU \d .* runs") as caught:
        any_proc.execute(c, n_spus=2, timeout=0.05)
    assert "waits on channel SPU_RdInMbox" in str(caught.value)


def test_the_limits_of_a_group(proc):
    group, values = Group(proc), np.zeros(8)
    with pytest.raises(ValueError, match="no program"):
        group.run()
    group.add(spu.assemble("stop 1"), [values[::2]], n_spus=7)
    with pytest.raises(ValueError, match="9 SPUs; the limit is 8"):
        group.add(spu.assemble("stop"), n_spus=2)
    assert group.run() == group.run() == [[1] * 7]
    group.add(ppc.assemble("blr"), [values[::2]])
    with pytest.raises(ValueError, match="not both contiguous"):
        group.run()


def read_before_wait(c, a, local):
    return mfc_get(c, local, a) or here(), c.ret(local[3]) or here()


def write_before_wait(c, a, local):
    first = mfc_put(c, local, a) or here()
    return first, local.__setitem__(3, 1) or here()


def wait_for_another_tag(c, a, local):
    first = mfc_get(c, local, a, tag=1) or here()
    mfc_wait_all(c, 1)
    return first, c.ret(local[3]) or here()


def ignore_a_poll(c, a, local):
    first = mfc_get(c, local, a) or here()
    synth.mfc_poll(c, 1)
    return first, c.ret(local[3]) or here()


def put_overtakes_get(c, a, local):
    return mfc_get(c, local, a) or here(), mfc_put(c, local[4:8], a[:4]) or here()


def get_overtakes_put(c, a, local):
    first = mfc_put(c, local[1:2], a[1:2]) or here()
    return first, mfc_get(c, local[8:], a[:8]) or here()


def fence_with_another_tag(c, a, local):
    first = mfc_put(c, local[:4], a[:4]) or here()
    return first, mfc_put(c, local[4:8], a[:4], tag=1, order="fence") or here()


def list_changed_before_wait(c, a, local):
    elements = c.local_array("elements", np.array([16, 0], np.uint32))
    first = synth.mfc_getl(c, local, a, elements) or here()
    return first, elements.__setitem__(0, 32) or here()


def stop_with_a_put(c, a, local):
    return mfc_put(c, local, a) or here(), c.add(spu.stop(1)) or here()


@pytest.mark.parametrize(
    "plant, rule",
    [
        (
            read_before_wait,
            "a read at .* races with a get of 64 bytes with tag 0: wait for the tag",
        ),
        (write_before_wait, "a write at .* races with a put"),
        (wait_for_another_tag, "races with a get of 64 bytes with tag 1"),
        (ignore_a_poll, "races with a get"),
        (put_overtakes_get, "this put of 16 bytes with tag 0 overlaps a get"),
        (get_overtakes_put, "this get of 32 bytes with tag 0 overlaps a put"),
        (fence_with_another_tag, "nothing orders them"),
        (list_changed_before_wait, "races with a get by list"),
        (stop_with_a_put, "stops with a put of 64 bytes with tag 0 outstanding"),
    ],
)
def test_a_planted_race_is_caught_with_its_lines(checked, plant, rule):
    c = spu.InstructionStream()
    transfer, access = plant(c, c.array("a", np.int32), c.local_array("local", np.int32, 16))
    values = np.zeros(16, np.int32)
    Processor(checked.engine).execute(c, params=[values])
    with pytest.raises(Fault, match=rule) as caught:
        checked.execute(c, params=[values])
    assert caught.value.line == access
    assert f"that transfer: {__file__}:{transfer}: SPU 0" in str(caught.value)


@pytest.mark.parametrize("order", [None, "fence"])
def test_a_signal_must_be_fenced_behind_its_data(checked, isa, order):
    sender = spu.InstructionStream()
    mfc_put(sender, sender.local_array("data", np.arange(8)), sender.array("a", np.int64))
    register = synth.spu_local_store_address(sender, 0) + 0x40000 + spu.PS_IN_MBOX
    mfc_put(sender, 0x100C, register, size=4, order=order)
    synth.spu_read_signal(sender, 1)
    mfc_wait_all(sender, 1)
    receiver = isa.InstructionStream()
    with receiver.while_(
        lambda: synth.spu_read_problem_state(receiver, 0, spu.PS_MBOX_STATUS) == 0x400
    ):
        pass
    value = synth.var(receiver, receiver.array("a", np.int64)[7])
    synth.spu_send_signal(receiver, 0, 1, 0)
    receiver.ret(value)
    group, values = Group(checked), np.zeros(8, np.int64)
    for c in (sender, receiver):
        group.add(c, [values])
    if order:
        assert group.run() == [None, 7]
    else:
        with pytest.raises(Fault, match=r"(races with|overlaps) a put of 64 bytes"):
            group.run()


def test_code_cannot_run_before_its_get_is_waited_for(checked):
    code = np.array([spu.stop(2).word] * 4, np.uint32)
    assert checked.execute(script("dma 0x40,0x1000,0,16; wait; bra 0x1000"), params=[code]) == 2
    with pytest.raises(Fault, match="races with a get"):
        checked.execute(script("dma 0x40,0x1000,0,16; bra 0x1000"), params=[code])


def test_what_is_ordered_or_only_read_is_no_race(checked):
    source = """dma 0x20,0x1000,0,16,1; peek 0x1000; dma 0x20,0x1000,16,16,2
        dma 0x40,0x2000,32,16,3; dma 0x40,0x3000,32,16,4; dma 0xC0,0,0,0,5; wait 32; peek 0x2000
        dma 0x40,0x1000,0,16,1; dma 0x21,0x1000,48,16,1; dma 0x40,0x4000,32,16,1; wait 2"""
    assert run(checked, source, np.arange(16, dtype=np.int32)) == [0, 8]


RECURSION = {
    spu: "f: stqd $0,16($1)\n stqd $1,-64($1)\n ai $1,$1,-64\n brsl $0,f\n.bss\n.space 4096",
    ppc: "f: mflr 0\n stdu 1,-128(1)\n bl f\n.bss\n.space 4096",
}


def test_a_stack_that_runs_into_data(checked, isa):
    with pytest.raises(Fault, match=r"the stack has grown to .* runs into the data") as caught:
        checked.execute(isa.assemble(RECURSION[isa]))
    assert caught.value.line == 2


def test_a_stack_that_runs_into_a_local_array(checked):
    c = spu.InstructionStream()
    c.local_array("data", np.int32, 16)
    c.add(spu.ai(1, 1, -512))
    line = c.add(spu.stqd(3, -8192, 1)) and here()
    with pytest.raises(Fault, match="the stack has grown") as caught:
        checked.execute(c)
    assert caught.value.line == line


def test_a_program_may_keep_its_stack_among_its_data(checked):
    source = "ila $1,top; stqd $1,-32($1); stqa $1,top; stop 1\n.bss\n.space 1024\ntop: .space 16"
    assert checked.execute(spu.assemble(source)) == 1


def test_a_seed_repeats_its_order_of_workers(proc):
    c = spu.InstructionStream()
    counter, order = c.array("counter", np.int32), c.array("order", np.int32)
    for _ in synth.syn_iter(c, 50):
        order[synth.atomic_add(counter, 0, 1)] = c.rank

    def observe(seeded):
        seen = np.zeros(200, np.int32)
        seeded.execute(c, params=[np.zeros(1, np.int32), seen], n_spus=4)
        return seen.tobytes()

    orders = set()
    for seed in range(10):
        seeded = Processor(proc.engine, seed=seed)
        (only,) = {observe(seeded), observe(seeded), observe(Processor(proc.engine, seed=seed))}
        orders.add(only)
    assert len(orders) == 10
