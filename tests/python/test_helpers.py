"""The kernel's helpers for DMA, other SPUs and atomics."""

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
import synth
from conftest import workers
from synth import (
    Fault,
    Group,
    SynthesisError,
    atomic_add,
    dma_copy,
    mfc_get,
    mfc_put,
    mfc_wait_all,
    ppc,
    spu,
    syn_iter,
)


def slices(extent, count):
    """Slices of `count` elements of an axis."""
    steps = st.sampled_from([s for s in (1, 1, 1, 2, 3, -1, -2) if abs(s) * count <= extent])

    def with_step(step):
        span = abs(step) * max(count - 1, 0) + min(count, 1)
        return st.integers(0, extent - span).map(lambda low: (low, low + span, step))

    def to_slice(parts):
        low, high, step = parts
        if step > 0 or count == 0:
            return slice(low, high, abs(step))
        return slice(high - 1, low - 1 if low else None, step)

    return steps.flatmap(with_step).map(to_slice)


@hypothesis.settings(max_examples=60, deadline=None, derandomize=True, database=None)
@hypothesis.given(st.data())
def test_dma_copy_equals_numpy_assignment(any_proc, data):
    dtype = data.draw(st.sampled_from(["u1", "i2", "f4", "i8"]))
    shape = data.draw(st.sampled_from([(20011,), (301,), (13, 37), (3, 5, 7)]))
    counts = [data.draw(st.integers(0, extent)) for extent in shape]
    source, middle, target = (
        tuple(data.draw(slices(*axis)) for axis in zip(shape, counts, strict=True))
        for _ in range(3)
    )
    c = spu.InstructionStream()
    a, b, whole = (c.array(name, dtype, ndim=len(shape)) for name in ("a", "b", "whole"))
    local = c.local_array("local", dtype, shape)
    dma_copy(c, local[middle], a[source])
    dma_copy(c, b[target], local[middle])
    dma_copy(c, whole, local)
    values = np.random.default_rng(1).integers(1, 100, shape).astype(dtype)
    out, seen = np.full(shape, 101, dtype), np.ones(shape, dtype)
    expected_out, expected_seen = out.copy(), np.zeros(shape, dtype)
    expected_out[target] = expected_seen[middle] = values[source]
    any_proc.execute(c, params=[values, out, seen])
    np.testing.assert_array_equal(out, expected_out)
    np.testing.assert_array_equal(seen, expected_seen)


def test_a_strided_copy_crosses_4_gib(proc):
    matrix = np.zeros((9, 1 << 27), np.int64)  # its pages are never touched
    matrix[:, 5] = range(1, 10)
    c = spu.InstructionStream()
    local = c.local_array("local", np.int64, 9)
    dma_copy(c, local, c.array("a", np.int64, ndim=2)[:, 5])
    dma_copy(c, c.array("out", np.int64), local)
    out = np.zeros(9, np.int64)
    proc.execute(c, params=[matrix, out])
    assert out.tolist() == list(range(1, 10))


def test_shapes_and_sizes_are_checked(proc):
    for copy, rule in [
        (dma_copy, "differ in axis 0"),
        (mfc_get, "80 bytes does not fit array 'l'"),
    ]:
        c = spu.InstructionStream()
        copy(c, c.local_array("l", np.int32, 16), c.array("a", np.int32))
        with pytest.raises(Fault, match=rule):
            proc.execute(c, params=[np.zeros(20, np.int32)])


@pytest.mark.parametrize(
    "build, error, message",
    [
        (lambda c, a, b: mfc_get(c, a, b), SynthesisError, "local end of a transfer comes first"),
        (lambda c, a, b: mfc_get(c, b, a[::2]), SynthesisError, "has gaps; use dma_copy"),
        (lambda c, a, b: mfc_get(c, b, a[0]), SynthesisError, "give a slice"),
        (lambda c, a, b: mfc_get(c, b, a, tag=32), SynthesisError, "outside 0..31"),
        (lambda c, a, b: mfc_get(c, b, a, order="first"), ValueError, "'fence' or 'barrier'"),
        (lambda c, a, b: mfc_put(c, 0x1000, a.address), SynthesisError, "needs a size"),
        (lambda c, a, b: dma_copy(c, a, a), SynthesisError, "one array in the local store"),
        (lambda c, a, b: atomic_add(b, 0, 1), SynthesisError, "in main memory"),
        (lambda c, a, b: atomic_add(c.array("h", "i2"), 0, 1), TypeError, "4 or 8 bytes"),
        (lambda c, a, b: atomic_add(a, 0, 0.5), SynthesisError, "astype"),
        (lambda c, a, b: synth.spu_read_signal(c, 0), SynthesisError, "1 and 2"),
        (lambda c, a, b: synth.spu_read_channel(c, 21), SynthesisError, "MFC_Cmd cannot be read"),
        (lambda c, a, b: synth.spu_send_mail(c, 8, 0), SynthesisError, "outside 0..7"),
        (lambda c, a, b: a.on_spu(1), SynthesisError, "no local array"),
        (lambda c, a, b: mfc_wait_all(ppc.InstructionStream(), 1), SynthesisError, "only an SPU"),
    ],
)
def test_misuse_names_the_line(build, error, message):
    c = spu.InstructionStream()
    with pytest.raises(error, match=rf"test_helpers.py:\d+: .*{message}"):
        build(c, c.array("a", np.int32), c.local_array("b", np.int32, 4))


def test_a_mutex_cannot_be_left_locked(isa):
    c = isa.InstructionStream()
    for _ in syn_iter(c, 2):
        with c.mutex(c.array("lock", np.int32), 0):
            for leave in (c.break_, c.continue_, lambda: c.ret(0)):
                with pytest.raises(SynthesisError, match="mutex"):
                    leave()


def test_double_buffering_by_hand(any_proc):
    c = spu.InstructionStream()
    data, buffers = c.array("data", np.int32), c.local_array("buffers", np.int32, (2, 64))
    mfc_get(c, buffers[0], data[:64])
    for i in syn_iter(c, data.size // 64):
        own, other = i & 1, ~i & 1
        mfc_get(c, buffers[other], data[64 * i + 64 : 64 * i + 128], tag=other, order="fence")
        with c.while_(lambda own=own: synth.mfc_poll(c, 1 << own) == 0):
            pass
        for x in synth.vec_iter(c, buffers[own]):
            x += 1
        mfc_put(c, buffers[own], data[64 * i : 64 * i + 64], tag=own)
    mfc_wait_all(c, 3 ^ synth.mfc_wait_any(c, 3))
    values = np.arange(640, dtype=np.int32)
    any_proc.execute(c, params=[values])
    assert values.tolist() == list(range(1, 641))


def test_a_scatter_by_list_and_other_commands(any_proc):
    c = spu.InstructionStream()
    out = c.array("out", np.uint8)
    elements = c.local_array("elements", np.array([[16, 64], [16, 0]], np.uint32))
    synth.mfc_putl(c, c.local_array("data", np.arange(32, dtype=np.uint8)), out, elements, tag=2)
    synth.mfc_command(c, spu.MFC_BARRIER_CMD)
    synth.mfc_command(c, spu.MFC_SDCRZ, main=out[64:72], tag=1)
    mfc_wait_all(c, 2)
    values = np.ones(80, np.uint8)
    any_proc.execute(c, params=[values])
    assert values.tolist() == [*range(16, 32), *[1] * 48, *[0] * 8, *range(8, 16)]


def test_channel_helpers(any_proc):
    c = spu.InstructionStream()
    synth.spu_write_out_intr_mbox(c, -1)
    events = synth.spu_wait_for_event(c, spu.EVENT_SIGNAL_2)
    stats = [synth.spu_stat_in_mbox, synth.spu_stat_out_mbox, synth.spu_stat_out_intr_mbox]
    found = [events, *(stat(c) for stat in stats), *(synth.spu_stat_signal(c, n) for n in (1, 2))]
    found.append(synth.spu_read_signal(c, 2))
    synth.spu_write_channel(c, spu.SPU_WrDec, 10)
    found.append(synth.spu_wait_for_event(c, spu.EVENT_DECREMENTER))
    for word in found:
        synth.spu_write_out_mbox(c, word)
    thread = any_proc.execute(c, mode="async")
    for _ in range(3):
        thread.write_in_mbox(0)
    thread.write_signal(2, 9)
    assert [thread.read_out_mbox() for _ in found] == [0x100, 3, 1, 0, 0, 1, 9, 0x20]
    assert thread.read_out_intr_mbox() == 0xFFFFFFFF


def test_an_address_travels_by_mail(any_proc, isa):
    """The driver, a PPE thread or an SPU, lends its array to SPU 0."""
    worker = spu.InstructionStream()
    high, low, length = (synth.spu_read_in_mbox(worker).astype(np.int64) for _ in range(3))
    for x in synth.vec_iter(worker, worker.array_at(high << 32 | low, np.int16, length)):
        x += 1
    synth.spu_write_out_mbox(worker, synth.spu_read_signal(worker, 1))

    driver = isa.InstructionStream()
    part = driver.array("a", np.int16)[3:-2]
    for word in (part.address >> 32, part.address, part.size):
        synth.spu_send_mail(driver, 0, word.astype(np.uint32))
    synth.spu_write_problem_state(driver, 0, spu.PS_RUN_CONTROL, 1)
    synth.spu_send_signal(driver, 0, 1, 42)
    driver.ret(synth.spu_receive_mail(driver, 0) + part[0])

    values = np.zeros(1000, np.int16)
    group = Group(any_proc)
    group.add(worker, start=False)
    group.add(driver, [values])
    assert group.run(timeout=10) == [None, 43]
    assert values.tolist() == [0] * 3 + [1] * 995 + [0] * 2


def test_the_ppe_lends_its_stack_and_reads_a_local_store(any_proc):
    worker = spu.InstructionStream()
    own = worker.local_array("own", np.int32, 4)
    dma_copy(worker, own, worker.array_at(synth.spu_read_in_mbox(worker).astype("i8"), "i4", 4))
    synth.spu_write_out_mbox(worker, own.address)
    driver = ppc.InstructionStream()
    block = driver.local_array("block", np.array([1, 2, 3, 4], np.int32))
    synth.spu_send_mail(driver, 0, block.address.astype(np.uint32))
    address = synth.spu_local_store_address(driver, 0) + synth.spu_receive_mail(driver, 0)
    driver.ret(driver.array_at(address, np.int32, 4)[2])
    group = Group(any_proc)
    group.add(ppc.assemble("li 3,5; blr"))  # so that the driver moves
    group.add(driver)
    group.add(worker)
    assert group.run(timeout=10) == [5, 3, None]


@pytest.mark.parametrize("dtype", ["i4", ">u4", "i8", "f4", "f8"])
def test_each_atomic(any_proc, isa, dtype):
    c = isa.InstructionStream()
    a, out = c.array("a", dtype, ndim=2), c.array("out", dtype)
    olds = [
        atomic_add(a, (1, 0), 5),
        synth.atomic_exchange(a, (1, 1), 7),
        synth.atomic_compare_exchange(a, (1, 2), 42, 1),
        synth.atomic_compare_exchange(a, (1, 3), 42, 1),
        synth.atomic_update(a, (1, -1), lambda old: synth.vmax(old * 2, 3)),
        synth.atomic_load(a, (1, 0)),
    ]
    for i, old in enumerate(olds):
        out[i] = old
    values = np.arange(81).astype(dtype)[1:].reshape(2, 40)
    values -= 1
    seen = np.zeros(6, dtype)
    any_proc.execute(c, params=[values, seen])
    assert seen.tolist() == [40, 41, 42, 43, 79, 45]
    assert values.ravel().tolist() == [*range(40), 45, 7, 1, *range(43, 79), 158]


def on_nine_workers(proc, build, *arrays):
    group = Group(proc)
    for isa, count in [(spu, 8), (ppc, 1)]:
        c = isa.InstructionStream()
        build(c, *(c.array(f"a{i}", array.dtype) for i, array in enumerate(arrays)))
        group.add(c, arrays, **workers(isa, count))
    return group.run(timeout=120)


def test_no_atomic_addition_is_lost(proc):
    def build(c, counter):
        for _ in syn_iter(c, 100_000):
            atomic_add(counter, 0, 1)

    counter = np.zeros(1, np.int32)
    on_nine_workers(proc, build, counter)
    assert counter == 900_000


def test_separate_runs_on_different_views_share_atomics(proc):
    values = np.zeros(64, np.int64)
    threads = []
    for isa, skip in [(spu, 0), (spu, 3), (ppc, 9)]:
        c = isa.InstructionStream()
        for _ in syn_iter(c, 20_000):
            atomic_add(c.array(values[skip:]), 17 - skip, 1)
        threads += proc.execute(c, mode="async", **workers(isa, 2))
    for thread in threads:
        thread.join()
    assert (values[17], values.sum()) == (120_000, 120_000)


def test_mutex_and_barrier_across_programs(any_proc):
    def build(c, shared):
        late = synth.var(c, 0)
        for turn in syn_iter(c, 30):
            with c.mutex(shared, 0):
                shared[1] += 1
            c.barrier(shared, 2, 9)
            late += synth.atomic_load(shared, 1) != 9 * (turn + 1)
            c.barrier(shared, 2, 9)
        c.ret(late)

    shared = np.array([0, 0, -256], np.int32)  # the count of rounds wraps
    assert on_nine_workers(any_proc, build, shared) == [[0] * 8, [0]]
    assert shared[:2].tolist() == [0, 270]
