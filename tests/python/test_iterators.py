import operator

import numpy as np
import pytest
from conftest import workers
from synth import (
    parallel,
    ppc,
    reduce_add,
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
    vmax,
    vmin,
    zip_iter,
)

WORKERS = [1, 3, 6, 8]


@pytest.fixture
def proc(any_proc):
    return any_proc


def lengths(dtype, buffer_size):
    buffer = buffer_size // np.dtype(dtype).itemsize
    return [0, 1, 3, 4, 5, 17, buffer, buffer - 1, buffer + 1, 40009]


def check_lengths(kernel, dtype, buffer_size, skip=0):
    """The kernel must compute x * x + 1 in place, and leave the bytes around alone."""
    for length in lengths(dtype, buffer_size):
        guarded = (np.arange(length + 40) % 11 + 1).astype(dtype)
        expected = guarded.copy()
        expected[3 : 3 + length] = expected[3 : 3 + length] ** 2 + 1
        kernel(guarded[3 - skip : 3 + length])
        np.testing.assert_array_equal(guarded, expected)


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "i8", "f8"])
@pytest.mark.parametrize("iterator", [var_iter, vec_iter])
@pytest.mark.parametrize("factor", [1, 3])
def test_elements_of_every_length(proc, isa, dtype, iterator, factor):
    c = isa.InstructionStream()
    for x in parallel(unroll(iterator(c, c.array("a", dtype)), factor)):
        x.v = x * x + 1
    for count in WORKERS:
        check_lengths(proc.compile(c, **workers(isa, count)), dtype, 16384)


@pytest.mark.parametrize("size", [16, 1024, 1040, 40000])
@pytest.mark.parametrize("double", [False, True])
@pytest.mark.parametrize("iterator", [var_iter, vec_iter])
@pytest.mark.parametrize(
    ("dtype", "skip", "factor"),
    [("u1", 0, 1), ("u1", 3, 2), ("f4", 0, 4), ("f4", 1, 1), ("i8", 1, 1)],
)
def test_stream_buffers_of_every_length(proc, size, double, iterator, dtype, skip, factor):
    c = spu.InstructionStream()
    for buffer in parallel(stream_buffer(c, c.array("a", dtype)[skip:], size, double=double)):
        for x in unroll(iterator(c, buffer), factor):
            x.v = x * x + 1
    for count in WORKERS:
        check_lengths(proc.compile(c, n_spus=count), dtype, size, skip)


def direct(c, iterator, arrays):
    yield from parallel(unroll(zip_iter(c, *(iterator(c, a) for a in arrays)), 2))


def buffered(c, iterator, arrays):
    for buffers in parallel(zip_iter(c, *(stream_buffer(c, a, 2048) for a in arrays))):
        yield from zip_iter(c, *(iterator(c, buffer) for buffer in buffers))


@pytest.mark.parametrize(
    ("isa", "loop"), [(ppc, direct), (spu, direct), (spu, buffered)], ids=["ppe", "spu", "buffers"]
)
@pytest.mark.parametrize("iterator", [var_iter, vec_iter])
@pytest.mark.parametrize(
    "dtypes", [("u1", "i2", "i8"), ("i2", "f4", "f8"), ("i4", "i4", "i4")], ids="-".join
)
def test_zips_with_reductions_of_every_length(proc, isa, loop, iterator, dtypes):
    c = isa.InstructionStream()
    total = var(c, 5, np.result_type(dtypes[2], "i8"))
    for x, y, r in loop(
        c, iterator, [c.array(name, d) for name, d in zip("xyr", dtypes, strict=True)]
    ):
        r.v = x + y
        total += reduce_add(r + 1) if r.lanes > 1 else r + 1
    c.ret(total)
    for count in WORKERS:
        kernel = proc.compile(c, **workers(isa, count))
        for length in [*lengths(dtypes[2], 2048), *lengths(dtypes[2], 16384)[-3:-1]]:
            x, y, guarded = ((np.arange(length + 9) % 97).astype(dtype) for dtype in dtypes)
            expected = guarded.copy()
            expected[1 : 1 + length] = x[:length] + y[:length]
            totals = kernel(x[:length], y[:length], guarded[1 : 1 + length])
            np.testing.assert_array_equal(guarded, expected)
            assert totals == [5 + length + expected[1 : 1 + length].sum()] * count


REDUCTIONS = [
    (operator.add, np.add),
    (operator.mul, np.multiply),
    (vmin, np.minimum),
    (vmax, np.maximum),
    (operator.and_, np.bitwise_and),
    (operator.or_, np.bitwise_or),
    (operator.xor, np.bitwise_xor),
]


@pytest.mark.parametrize(("staged", "plain"), REDUCTIONS)
@pytest.mark.parametrize("count", WORKERS)
def test_each_reduction_over_and_over(proc, isa, staged, plain, count):
    c = isa.InstructionStream()
    scalar, lanes = var(c, 1001), vector(c, [3, 5, 1001, -7], np.int64)
    for turn in syn_iter(c, 3):
        for i in parallel(syn_iter(c, 11)):
            scalar.v = staged(scalar, 2 * (i + turn) + 33)
            lanes.v = staged(2 * (i + turn) + 33, lanes)
    c.ret(lanes * 2 + scalar)
    terms = [2 * (i + turn) + 33 for turn in range(3) for i in range(11)]
    totals = np.array([plain.reduce([first, *terms]) for first in (3, 5, 1001, -7)])
    for result in proc.execute(c, **workers(isa, count)):
        assert result.tolist() == (totals * 2 + totals[2:3]).tolist()


def test_a_parallel_loop_sees_what_the_last_one_wrote(proc, isa):
    c = isa.InstructionStream()
    a, b = np.arange(30011, dtype="i4"), np.zeros(30011, "i4")
    for _ in syn_iter(c, 3):
        for source, target in [(a, b), (b, a)]:
            for x, y in parallel(
                zip_iter(c, vec_iter(c, c.array(source)[::-1]), vec_iter(c, target))
            ):
                y.v = x + 1
    proc.execute(c, **workers(isa, 8))
    np.testing.assert_array_equal(a, np.arange(30011) + 6)


def test_a_range_counts_vectors(proc, isa):
    c = isa.InstructionStream()
    values = np.zeros(18, "i4")
    for i, x in zip_iter(c, syn_range(c, 1, 4), vec_iter(c, values)):
        x.v = i
    proc.execute(c)
    assert values.tolist() == [1] * 4 + [2] * 4 + [3] * 4 + [0] * 6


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


RANGES = [
    (0, 0, 1),
    (5, 2, 1),
    (10, 20, 2),
    (10, 0, -1),
    (-7, 50, 9),
    (2**40, 2**40 - 99, -5),
    (2**63 - 1, -5, 1),
    (-(2**63), 5, -1),
]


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
