import numpy as np
import pytest
from synth import (
    parallel,
    spu,
    spu_write_out_mbox,
    stream_buffer,
    syn_iter,
    syn_range,
    unroll,
    var,
    var_iter,
    vec_iter,
    vector,
    zip_iter,
)

LENGTHS = [0, 1, 3, 4, 5, 17, 255, 256, 257, 260, 4095, 4097, 40009]


def workers(isa, count):
    return {"n_spus" if isa is spu else "n_threads": count}


def check_lengths(kernel, dtype):
    """The kernel must compute x * x + 1 in place, and leave the bytes around alone."""
    for length in LENGTHS:
        guarded = (np.arange(length + 40) % 11 + 1).astype(dtype)
        expected = guarded.copy()
        expected[3 : 3 + length] = expected[3 : 3 + length] ** 2 + 1
        kernel(guarded[3 : 3 + length])
        np.testing.assert_array_equal(guarded, expected)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4"])
@pytest.mark.parametrize("iterator", [var_iter, vec_iter])
@pytest.mark.parametrize(("factor", "count"), [(1, 1), (3, 3), (4, 8)])
def test_elements_of_every_length(proc, isa, dtype, iterator, factor, count):
    c = isa.InstructionStream()
    for x in parallel(unroll(iterator(c, c.array("a", dtype)), factor)):
        x.v = x * x + 1
    check_lengths(proc.compile(c, **workers(isa, count)), dtype)


@pytest.mark.parametrize("size", [16, 1024, 1040, 40000])
@pytest.mark.parametrize("double", [False, True])
@pytest.mark.parametrize(("dtype", "count"), [("u1", 1), ("f4", 6), ("i8", 8)])
def test_stream_buffers_of_every_length(proc, size, double, dtype, count):
    c = spu.InstructionStream()
    for buffer in parallel(stream_buffer(c, c.array("a", dtype), size, double=double)):
        for x in vec_iter(c, buffer):
            x.v = x * x + 1
    check_lengths(proc.compile(c, n_spus=count), dtype)


def test_zipped_streams_of_different_types(proc):
    c = spu.InstructionStream()
    small, large = np.arange(9001).astype("u1"), np.arange(9001)
    streams = stream_buffer(c, small, double=False), stream_buffer(c, large)
    for first, second in zip_iter(c, *streams):
        for x, y in zip_iter(c, var_iter(c, first), var_iter(c, second)):
            y -= x
    proc.execute(c)
    np.testing.assert_array_equal(large, np.arange(9001) // 256 * 256)


def test_an_unsaved_buffer_leaves_the_array_alone(proc):
    c = spu.InstructionStream()
    values = np.ones(10, "i4")
    for buffer in stream_buffer(c, values, save=False):
        for x in vec_iter(c, buffer):
            x.v = 5
    proc.execute(c)
    assert values.tolist() == [1] * 10


@pytest.mark.parametrize("length", [0, 1, 6, 4099])
def test_lanes_past_the_end_stay_out_of_variables(proc, isa, length):
    c = isa.InstructionStream()
    total = vector(c, 0)
    for x in vec_iter(c, c.array("a", np.int32)):
        total.v = total + x + 1
    c.ret(total)
    values = np.arange(length, dtype=np.int32)
    assert proc.execute(c, params=[values]).tolist() == [sum(values[i::4] + 1) for i in range(4)]


RANGES = [(0, 0, 1), (5, 2, 1), (10, 20, 2), (10, 0, -1), (-7, 50, 9), (2**40, 2**40 - 99, -5)]


@pytest.mark.parametrize(("start", "stop", "step"), RANGES)
@pytest.mark.parametrize("factor", [1, 3])
@pytest.mark.parametrize("staged", [False, True])
def test_ranges_match_python(proc, isa, start, stop, step, factor, staged):
    c = isa.InstructionStream()
    total = var(c, 0)
    bounds = [var(c, bound) if staged else bound for bound in (start, stop)]
    for i in unroll(syn_range(c, *bounds, step), factor):
        total.v = (total * 3 + i) & (2**50 - 1)
    c.ret(total)
    expected = 0
    for i in range(start, stop, step):
        expected = (expected * 3 + i) % 2**50
    assert proc.execute(c) == expected


@pytest.mark.parametrize(("start", "stop", "step"), RANGES[:5])
def test_parallel_ranges_drop_nothing(proc, start, stop, step):
    c = spu.InstructionStream()
    for i in parallel(syn_range(c, c.param("start", np.int64), stop, step)):
        spu_write_out_mbox(c, i + 100)
    spu_write_out_mbox(c, 0)
    threads = proc.execute(c, params=[start], n_spus=3, mode="async")
    seen = [word - 100 for thread in threads for word in iter(thread.read_out_mbox, 0)]
    assert seen == list(range(start, stop, step))


def test_a_range_numbers_the_elements_and_can_end_the_loop(proc, isa):
    c = isa.InstructionStream()
    values = np.zeros(9000, np.int32)
    for i, x in parallel(zip_iter(c, syn_range(c, 1, 17000, 2), var_iter(c, values))):
        x.v = i
    proc.execute(c, **workers(isa, 3))
    assert values.tolist() == [*range(1, 17000, 2), *[0] * 500]


def test_an_iterator_can_be_used_again_and_inside_itself(proc, isa):
    c = isa.InstructionStream()
    total = var(c, 0)
    loop = syn_iter(c, 5)
    for i in loop:
        for j in loop:
            total.v = total + i + j
    c.ret(total)
    assert proc.execute(c) == 100
