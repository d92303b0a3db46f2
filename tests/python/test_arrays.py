"""Subscripts, views and local arrays."""

import itertools

import numpy as np
import pytest
from conftest import workers
from synth import (
    Fault,
    SynthesisError,
    parallel,
    ppc,
    spu,
    stream_buffer,
    syn_iter,
    syn_range,
    unroll,
    var,
    var_iter,
    vec_iter,
    vector,
    vmadd,
    zip_iter,
)

each_iterator = pytest.mark.parametrize("iterator", [var_iter, vec_iter])


@pytest.mark.parametrize(("m", "n", "k"), [(0, 3, 2), (1, 1, 1), (5, 7, 3), (4, 2, 0)])
def test_matrix_product(proc, isa, m, n, k):
    c = isa.InstructionStream()
    a, b, out = (c.array(name, np.float32, ndim=2) for name in "ABC")
    for i in parallel(syn_range(c, out.shape[0])):
        for j in syn_range(c, out.shape[1]):
            for p in unroll(syn_range(c, a.shape[1]), 2):
                out[i, j] = vmadd(a[i, p], b[p, j], out[i, j])
    rng = np.random.default_rng(0)
    x, y = (rng.integers(-9, 9, shape).astype("f4") for shape in [(m, k), (n, k)])
    product = np.zeros((m, n), "f4", order="F")
    proc.execute(c, params=[x, y.T, product], **workers(isa, 3))
    np.testing.assert_array_equal(product, x @ y.T)


@each_iterator
@pytest.mark.parametrize("step", [1, 2, -1, -3])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8"])
def test_slices_with_staged_bounds(proc, isa, iterator, step, dtype):
    c = isa.InstructionStream()
    view = c.array("a", dtype)[c.param("start", np.int64) : c.param("stop", np.int32) : step]
    for x in iterator(c, view):
        x += 1
    c.ret(view.size)
    kernel = proc.compile(c)
    for start, stop in itertools.product([-99, -7, -1, 0, 1, 3, 16, 33, 69, 70, 99], repeat=2):
        actual = np.arange(70).astype(dtype)
        expected = actual.copy()
        expected[start:stop:step] += 1
        assert kernel(actual, start, stop) == len(expected[start:stop:step])
        assert actual.tolist() == expected.tolist(), (start, stop)


S = np.s_
VIEWS = [S[:], S[1], S[-1, 2], S[1:, 0, 3], S[2, :, -2], S[1, 1:3], S[0, 1, 4:], S[2:, 1, ::-1]]


@each_iterator
@pytest.mark.parametrize("key", VIEWS, ids=str)
def test_views_of_three_axes(proc, isa, iterator, key):
    actual = np.arange(4 * 5 * 9, dtype="i4").reshape(4, 5, 9)
    expected = actual.copy()
    expected[key] *= -1
    c = isa.InstructionStream()
    view = c.array(actual)[key]
    assert view.ndim == expected[key].ndim
    if view.ndim > 1 and not expected[key].flags.c_contiguous:
        for i in syn_iter(c, view.shape[0]):
            for x in iterator(c, view[i]):
                x *= -1
    else:
        for x in iterator(c, view):
            x *= -1
    proc.execute(c)
    np.testing.assert_array_equal(actual, expected)


@each_iterator
@pytest.mark.parametrize("length", [2, 3, 7, 19, 4099, 10007])
@pytest.mark.parametrize(("source", "target"), [("f4", "f4"), ("u1", "i8"), ("i8", "i8")])
def test_a_stencil_of_shifted_views(proc, isa, iterator, length, source, target):
    c = isa.InstructionStream()
    a, out = c.array("a", source), c.array("out", target)
    for left, right, r in parallel(
        zip_iter(c, *(iterator(c, v) for v in (a[:-2], a[2:], out[1:-1])))
    ):
        r.v = left.astype(target) + right
    x, y = (np.arange(length) % 251).astype(source), np.full(length, 9, target)
    proc.execute(c, params=[x, y], **workers(isa, 3))
    assert y.tolist() == [9, *(x[:-2].astype(target) + x[2:]), 9]


def test_aligned_views_of_wide_vectors_stay_inside_the_array(proc, isa):
    c = isa.InstructionStream()
    small, large = np.ones(14, "u1"), np.arange(16)
    for x, y in zip_iter(c, vec_iter(c, small), vec_iter(c, c.array(large)[2:])):
        y += x
    proc.execute(c)
    assert large.tolist() == [0, 1, *range(3, 17)]


def test_a_scalar_loop_sees_its_writes_through_another_view(proc, isa):
    c = isa.InstructionStream()
    a = c.array("a", np.int64)
    for before, x in zip_iter(c, var_iter(c, a[:-1]), var_iter(c, a[1:])):
        x += before
    values = np.arange(50)
    proc.execute(c, params=[values])
    assert values.tolist() == np.arange(50).cumsum().tolist()


def test_vector_loops_take_disjoint_views_and_refuse_overlapping_ones(proc, isa):
    c = isa.InstructionStream()
    a, gap = c.array("a", np.int32), c.param("gap", np.int32)
    for x, y in zip_iter(c, vec_iter(c, a[:9]), vec_iter(c, a[gap : gap + 9])):
        x.v, y.v = y.v, x.v
    values = np.arange(18, dtype="i4")
    proc.execute(c, params=[values, 9])
    assert values.tolist() == [*range(9, 18), *range(9)]
    with pytest.raises(Fault, match="identical or disjoint"):
        proc.execute(c, params=[values, 1])
    with pytest.raises(Fault, match="differ in length by 3"):
        proc.execute(c, params=[values, 12])


@pytest.mark.parametrize("length", [0, 3, 4, 9])
def test_gather_and_scatter(proc, isa, length):
    c = isa.InstructionStream()
    table, out = c.array("table", np.float64), c.array("out", np.float64)
    for i in vec_iter(c, c.array("indices", np.int32)):
        out[i - 1] = table[i - 1] + 1  # a lane past the end would be -1
    indices = np.arange(length, 0, -1, dtype="i4")
    result = np.zeros(length)
    proc.execute(c, params=[np.arange(length) * 2.0, result, indices])
    assert result.tolist() == [2 * i + 1 for i in range(length)]


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "f4", "i8", "f8"])
def test_a_histogram_in_a_local_array(proc, isa, dtype):
    c = isa.InstructionStream()
    data, out = c.array("data", np.uint8), c.array("out", dtype)
    for _ in syn_iter(c, 2):
        counts = c.local_array("counts", dtype, (3, 7))  # zero on each trip
        for x in var_iter(c, data):
            counts[x // 7, x % 7] += 1
        for count, r in zip_iter(c, vec_iter(c, counts), vec_iter(c, out)):
            r += count
    values = np.random.default_rng(0).integers(0, 21, 999, "u1")
    result = np.zeros(21, dtype)
    proc.execute(c, params=[values, result])
    assert result.tolist() == (2 * np.bincount(values)).tolist()


@each_iterator
def test_a_large_local_array_beside_streams(proc, isa, iterator):
    c = isa.InstructionStream()
    local = c.local_array("copy", np.int32, 50000)
    a, b = np.arange(50000, dtype="i4"), np.zeros(50000, "i4")
    for x, y in zip_iter(c, iterator(c, a), iterator(c, local)):
        y.v = x
    for x, y in zip_iter(c, iterator(c, local[::-1]), iterator(c, b)):
        y.v = x
    proc.execute(c)
    np.testing.assert_array_equal(b, a[::-1])


def test_a_local_array_with_contents(proc, isa):
    table = np.arange(30, dtype=">i2").reshape(5, 6).T
    c = isa.InstructionStream()
    c.ret(c.local_array("table", table)[c.param("i", np.int8), vector(c, [0, 4, 2, 2])])
    assert proc.execute(c, params=[5]).tolist() == table[5, [0, 4, 2, 2]].tolist()


def test_buffers_take_subscripts_and_slices(proc):
    c = spu.InstructionStream()
    for number, buffer in zip_iter(
        c, syn_range(c, 100, 999), stream_buffer(c, c.array("a", np.int16), 32)
    ):
        buffer[-1] = number
        for x in vec_iter(c, buffer[1:4]):
            x.v = buffer.size
    values = np.zeros(22, "i2")
    proc.execute(c, params=[values])
    assert values.tolist() == [0, 16, 16, 16, *[0] * 11, 100, 0, 6, 6, 6, 0, 101]


def test_the_allocator_says_what_did_not_fit():
    c = spu.InstructionStream()
    c.local_array("weights", np.float32, (200, 256))
    with pytest.raises(
        SynthesisError,
        match=r"test_arrays.py:.*'more' needs 65536 .* 49024 are left; .*'weights' has 204800",
    ):
        c.local_array("more", np.uint8, 65536)


def test_code_that_runs_into_a_local_array_is_refused(proc):
    c = spu.InstructionStream()
    a = c.local_array("nearly all", np.uint8, 250000)
    x = var(c, a[0])
    for _ in range(3000):
        x.v = x * x + 1
    c.ret(x)
    with pytest.raises(SynthesisError, match="the local store has room for"):
        proc.execute(c)


@pytest.mark.parametrize(
    ("use", "error", "text"),
    [
        (lambda c, a: a[0, 0, 0], SynthesisError, "has 2 dimensions, and is given 3 subscripts"),
        (lambda c, a: a[0.5, 0], TypeError, "must be an integer"),
        (lambda c, a: a[::0], SynthesisError, "must not be 0"),
        (lambda c, a: a[:, :, :], SynthesisError, "no axis 2"),
        (lambda c, a: a.__setitem__(0, 1), SynthesisError, "only an element"),
        (lambda c, a: list(a), SynthesisError, "var_iter"),
        (lambda c, a: list(var_iter(c, a[:, 1:])), SynthesisError, "loop over the rows"),
        (lambda c, a: c.array("b", np.int32, ndim=9), SynthesisError, "1 to 8 dimensions"),
        (lambda c, a: c.local_array("b", np.int32, (2**40, 2**40)), SynthesisError, "does not fit"),
    ],
)
def test_misuse_is_explained(use, error, text):
    c = ppc.InstructionStream()
    with pytest.raises(error, match=f"test_arrays.py:.*{text}"):
        use(c, c.array("a", np.int32, ndim=2))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float64])
@pytest.mark.parametrize("columns", [32, 35])
@pytest.mark.parametrize("is_local", [False, True])
def test_whole_vectors(proc, isa, dtype, columns, is_local):
    values = (np.arange(3 * columns) % 50).astype(dtype).reshape(3, columns)
    lanes = 16 // values.itemsize
    c = isa.InstructionStream()
    a, j = c.array("a", dtype, ndim=2), c.param("j", np.int32)
    source = c.local_array("copy", values) if is_local else a
    for i in syn_range(c, 1, 3):
        a.vectors[i, j] = source.vectors[i, 0] + source[0, ::2].vectors[0]
    c.ret(source.vectors[0, -1])
    expected = values.copy()
    expected[1:, lanes : 2 * lanes] = values[1:, :lanes] + values[0, : 2 * lanes : 2]
    last = proc.execute(c, [values, 1])
    assert np.array_equal(values, expected)
    assert np.array_equal(last, values[0, : columns // lanes * lanes][-lanes:])
    with pytest.raises(Fault, match=f"which has {columns // lanes} whole vectors"):
        proc.execute(c, [values, columns // lanes])
