import builtins
import gc
import weakref

import numpy as np
import pytest
import synth
from synth import (
    Deadlock,
    Processor,
    ppc,
    spu,
    spu_read_in_mbox,
    spu_write_out_mbox,
    var,
    var_iter,
    vec_iter,
    zip_iter,
)


def test_hand_written_code_follows_the_abi(proc):
    c = ppc.InstructionStream()
    c.add(ppc.fadd(1, 1, 2))
    c.add(ppc.subf(3, 5, 3))  # a float uses up a general register too
    assert proc.execute(c, params=[1, 0.5, 43, 2.0]) == -42
    assert proc.execute(c, params=[1, 0.5, 43, 2.0], returns=float) == 2.5
    c = spu.InstructionStream()
    c.add(spu.stop(7))
    assert proc.execute(c, n_spus=2) == [7, 7]


def test_a_stream_grows_and_a_kernel_is_a_snapshot(proc):
    c = ppc.InstructionStream()
    assert c.add(ppc.li(3, 31)) == 0
    kernel = proc.compile(c)
    assert c.add(ppc.addi(3, 3, 11)) == 1
    assert (kernel(), proc.execute(c)) == (31, 42)


def test_arguments_by_name(proc):
    c = ppc.InstructionStream()
    c.ret(c.param("a", np.int32) - c.param("b", np.int32))
    assert proc.execute(c, params={"b": 1, "a": 5}) == proc.compile(c)(5, b=1) == 4


@pytest.mark.parametrize("iterator", [var_iter, vec_iter])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("view", [np.s_[1:], np.s_[::-1], np.s_[2::3]], ids=str)
def test_any_byte_order_and_stride(proc, isa, iterator, order, view):
    c = isa.InstructionStream()
    for x in iterator(c, c.array("a", np.int16)):
        x += 300
    values = np.arange(100, dtype=order + "i2")
    expected = values.copy()
    expected[view] += 300
    assert proc.execute(c, params=[values[view]]) is None
    np.testing.assert_array_equal(values, expected)


def test_a_scalar_loop_sees_aliasing(proc):
    c = ppc.InstructionStream()
    values = np.ones(100, np.int32)
    for x, y in zip_iter(c, var_iter(c, values[:-1]), var_iter(c, values[1:])):
        y += x
    proc.execute(c)
    assert values.tolist() == list(range(1, 101))


def test_columns_of_one_matrix_do_not_overlap(proc):
    c = ppc.InstructionStream()
    matrix = np.arange(10.0).reshape(5, 2)
    for x, y in zip_iter(c, var_iter(c, matrix[:, 0]), var_iter(c, matrix[:, 1])):
        y.v = -x
    proc.execute(c)
    assert matrix.sum(axis=1).tolist() == [0] * 5


def test_the_guest_sees_big_endian_bytes(proc):
    c = ppc.InstructionStream()
    c.add(ppc.lwz(3, 1, 3))
    for dtype in ["u1", "u2", "u4", "u8"]:
        values = np.frombuffer(bytes(range(8)), ">" + dtype).astype(dtype)
        assert proc.execute(c, params=[values]) == 0x01020304


def test_a_running_kernel_keeps_its_array_alive_and_no_longer(proc):
    c = spu.InstructionStream()
    total = var(c, spu_read_in_mbox(c))
    for x in var_iter(c, c.array("a", np.uint32)):
        total += x
    c.ret(total)
    values = np.ones(100_000, np.uint32)
    alive = weakref.ref(values)
    thread = proc.execute(c, params=[values], mode="async")
    del values
    gc.collect()
    thread.write_in_mbox(5)
    assert thread.join() == 100_005
    del thread
    assert alive() is None


def test_mailboxes_have_their_depths(proc):
    c = spu.InstructionStream()
    spu_write_out_mbox(c, 1)
    spu_write_out_mbox(c, 2)
    thread = proc.execute(c, mode="async")
    with pytest.raises(TimeoutError):
        thread.join(timeout=0.02)
    for word in range(4):
        thread.write_in_mbox(word)
    assert (thread.stat_in_mbox(), thread.stat_out_mbox()) == (0, 1)
    with pytest.raises(TimeoutError):
        thread.write_in_mbox(4, timeout=0.01)
    assert [thread.read_out_mbox(), thread.read_out_mbox()] == [1, 2]
    with pytest.raises(Deadlock, match="has ended"):
        thread.read_out_mbox()


def test_a_processor_stops_its_threads_when_it_goes():
    c = ppc.InstructionStream()
    c.add(ppc.b(0))
    values = np.zeros(1)
    alive = weakref.ref(values)
    Processor().execute(c, params=[values], mode="async", n_threads=3)
    del values
    assert alive() is None


def test_a_star_import_shadows_no_builtin():
    assert set(synth.__all__) & set(dir(builtins)) == set()


def test_calls_of_the_same_form_share_nothing(proc):
    c = synth.ppc.InstructionStream()
    k, seen = c.param("k", "i4"), c.local_array("seen", "i4", 2)
    for x, y in synth.zip_iter(c, *(synth.var_iter(c, c.array(name, "i4")) for name in "ab")):
        y.v = x * k
        seen[1] += 1
    c.ret(seen[1])
    kernel = proc.compile(c)
    for k, start, end, shift in [
        (2, 0, 4, 4),
        (3, 1, 5, 4),
        (2, 0, 4, 1),
        (2, 0, 4, 4),
        (5, 0, 2, 2),
    ]:
        values = np.arange(1, 11, dtype="i4")
        expected, alive = values.tolist(), weakref.ref(values)
        for i in range(start, end):
            expected[i + shift] = expected[i] * k
        assert kernel(k, values[start:end], values[start + shift : end + shift]) == end - start
        assert values.tolist() == expected
        del values
        assert alive() is None
    frozen = np.zeros(2, "i4")
    frozen.flags.writeable = False
    for arguments, error in [
        ((1, frozen, frozen), "read-only"),
        ((2**40, frozen, frozen.copy()), "hold"),
    ]:
        kernel(1, frozen, frozen.copy())
        with pytest.raises(ValueError, match=error):
            kernel(*arguments)


@pytest.mark.parametrize("busy", range(10))
def test_a_wild_pointer_faults_after_an_access_through_the_toc_pointer(proc, busy):
    """The count of busy registers moves the lookup from one host register to another."""
    before = "".join(f"mulld {r},{r},4;" for r in range(20, 20 + busy))
    after = "".join(f"add 5,5,{r};" for r in range(20, 20 + busy))
    c = ppc.assemble(f"""
        addi 2,1,-64; li 4,-4096; bl 1f
    1:  {before} lbz 5,0(2); lwz 3,8(4); {after} trap
    """)
    with pytest.raises(synth.Fault, match="lwz"):
        proc.execute(c, params=[np.zeros(4, "i4")])
