"""Each rule under "What a kernel means" in docs/language.md. Floats are in test_expressions.py, and
the rules of C++ in tests/cpp/kernels_test.cpp."""

import builtins
import inspect
import warnings

import numpy as np
import pytest
import synth
from conftest import workers
from synth import (
    Fault,
    SynthesisError,
    SynthesisWarning,
    parallel,
    ppc,
    reduce_add,
    reduce_all,
    reduce_max,
    reduce_min,
    schedule,
    spu,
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


def test_the_names_shadow_no_builtin():
    assert not set(synth.__all__) & set(dir(builtins))


def test_values_are_taken_where_they_are_written(proc, isa):
    c = isa.InstructionStream()
    a, b = var(c, 1), var(c, 20)
    before, smaller = a.v, a < b
    for _ in syn_iter(c, 3):
        a.v, b.v = b.v, a.v
        with c.if_(smaller):
            b += before
    c.ret(a * 100 + b)
    assert proc.execute(c) == 2103


def test_values_of_elements_are_snapshots(proc, isa):
    c = isa.InstructionStream()
    values = np.array([1, 2, 3])
    a = c.array(values)
    a[0], a[2] = a[2], a[0]
    a[1] += a[0]
    proc.execute(c)
    assert values.tolist() == [3, 5, 1]


def test_values_do_not_leave_their_loop_or_branch(isa):
    c = isa.InstructionStream()
    total = other = var(c, 0)
    for i in syn_iter(c, 3):
        total = total + i
    with c.if_(other):
        other = other + 1
    for leaked in (total, other):
        with pytest.raises(SynthesisError, match=r"test_rules.py:.*`\.v =`"):
            c.ret(leaked)


@pytest.mark.parametrize("use", [bool, lambda x: 0 < x < 2, lambda x: max(x, 1), lambda x: not x])
def test_values_have_no_truth(use):
    with pytest.raises(SynthesisError, match=r"no truth value.*c\.if_"):
        use(var(ppc.InstructionStream(), 1))


def test_values_that_are_never_used_are_warned_of_once(proc):
    c = ppc.InstructionStream()
    for x in var_iter(c, np.zeros(3)):
        x = x * 2
        line = inspect.currentframe().f_lineno - 1
    with pytest.warns(SynthesisWarning, match=r"never used.*`\.v =`") as caught:
        proc.execute(c)
    assert [(w.filename, w.lineno) for w in caught] == [(__file__, line)]
    with warnings.catch_warnings(action="error"):
        proc.execute(c)


def test_a_block_left_by_an_exception_names_its_line(proc):
    c = ppc.InstructionStream()
    line = inspect.currentframe().f_lineno + 1
    with pytest.raises(KeyError), c.if_(var(c, 1)):
        raise KeyError
    with pytest.raises(
        SynthesisError, match=f"test_rules.py:{line}: this synthetic block was left"
    ):
        proc.execute(c)


def test_types_of_literals_and_indices_are_weak(isa):
    c = isa.InstructionStream()
    single, byte = var(c, 1, np.float32), var(c, 1, np.uint8)
    for i in syn_iter(c, 3):
        values = [
            single * 0.5,
            single * i,
            byte + i,
            byte + 1,
            byte * 0.5,
            i / 2,
            byte + np.int16(1),
        ]
    assert [v.dtype for v in values] == ["f4", "f4", "u1", "u1", "f8", "f8", "i2"]


def test_types_are_assigned_as_same_kind(proc, isa):
    c = isa.InstructionStream()
    narrow, unsigned = var(c, 0, np.int8), var(c, 0, np.uint8)
    for target, value in [
        (narrow, var(c, 1.5)),
        (narrow, 0.5),
        (narrow, 128),
        (unsigned, -1),
        (unsigned, narrow),
    ]:
        with pytest.raises(SynthesisError, match="astype"):
            target.v = value
    narrow.v = var(c, 200)
    c.ret(var(c, narrow, np.float32))
    assert proc.execute(c) == -56


@pytest.mark.parametrize("make", [var, vector])
@pytest.mark.parametrize(
    ("a", "b", "quotient", "remainder"),
    [(-7, 2, -4, 1), (7, -2, -4, -1), (5, 0, 0, 0), (-(2**31), -1, -(2**31), 0)],
)
def test_division_floors_and_never_traps(proc, isa, make, a, b, quotient, remainder):
    for divide, expected in [(lambda x, y: x // y, quotient), (lambda x, y: x % y, remainder)]:
        for divisor in (lambda c: b, lambda c: var(c, b, np.int32)):
            c = isa.InstructionStream()
            c.ret(divide(make(c, a, np.int32), divisor(c)))
            assert np.all(proc.execute(c) == expected)


def test_ppe_floats_restore_the_mode_of_the_vector_unit(proc):
    c = ppc.InstructionStream()
    tiny = vector(c, 1e-40)
    c.ret(tiny + tiny)
    assert proc.execute(c)[0] == np.float32(1e-40) * 2
    # The kernel as a function, and then a caller that reads the VSCR.
    caller = "mflr 14; bl 1f; mtlr 14; mfvscr 0; li 4,-16; stvx 0,1,4; lwz 3,-4(1); blr\n1:\n"
    assert proc.execute(ppc.assemble(caller + c.listing())) == 0x10000


def test_vectors_broadcast_and_keep_their_lanes(proc, isa):
    c = isa.InstructionStream()
    v = vector(c, list(range(16)), np.uint8)
    with pytest.raises(SynthesisError, match="reduce_add"):
        var(c, 0).v = v
    c.ret(v * var(c, 0.5) + v.astype(np.int32))
    result = proc.execute(c)
    assert (result.dtype, result.tolist()) == ("f8", [1.5 * i for i in range(16)])


def test_vectors_in_a_zip_step_by_the_largest_lane_count(isa):
    c = isa.InstructionStream()
    for x, y in zip_iter(
        c, vec_iter(c, c.array("x", np.float64)), vec_iter(c, c.array("y", np.int16))
    ):
        assert (x.lanes, y.lanes) == (8, 8)


@pytest.mark.parametrize("length", [1, 3, 4, 5, 4099])
@pytest.mark.parametrize("dtype", ["i1", "f4", "i8"])
def test_tails_stay_out_of_reductions(proc, isa, length, dtype):
    c = isa.InstructionStream()
    count, least, most, positive = var(c, 0.0), var(c, 99, dtype), var(c, -99, dtype), var(c, True)
    for x in vec_iter(c, np.full(length, 7, dtype)):
        count += reduce_add(x - 6)
        least.v = synth.vmin(least, reduce_min(x))
        most.v = synth.vmax(most, reduce_max(-x))
        positive &= reduce_all(x > 0)
    for variable in (count, least, most, positive):
        variable.store()
    proc.execute(c)
    assert [v.value for v in (count, least, most, positive)] == [length, 7, -7, True]


def test_tails_stay_out_of_variables_that_are_assigned_later(proc, isa):
    c = isa.InstructionStream()
    total = var(c, 0)
    for x in vec_iter(c, np.full(5, 3, "i4")):
        k, unrelated = vector(c, 0), vector(c, 1000)
        with c.while_(lambda k=k: synth.reduce_any(k < 10)):
            k += x
        total += reduce_add(k) + reduce_add(unrelated)
    c.ret(total)
    assert proc.execute(c, timeout=60) == 5 * 12 + 2 * 4000


def test_tails_of_unequal_length_are_refused(proc, isa):
    c = isa.InstructionStream()
    for x, y in zip_iter(c, *(vec_iter(c, c.array(name, np.int32)) for name in "xy")):
        y.v = x
    with pytest.raises(ValueError, match="'x' has 4 elements and 'y' has 5"):
        proc.execute(c, params=[np.zeros(4, "i4"), np.zeros(5, "i4")])


@pytest.mark.parametrize("index", [3, -1, 2**31 - 1])
def test_subscripts_outside_their_axis_fault(proc, isa, index):
    c = isa.InstructionStream()
    c.ret(c.array("grid", np.int32, ndim=2)[0, c.param("j", np.int64)])
    with pytest.raises(
        Fault, match=f"test_rules.py:.*index {index} is outside axis 1 of array 'grid', which has 3"
    ):
        proc.execute(c, params=[np.zeros((5, 3), "i4"), index])
    with pytest.raises(Fault, match="'grid'"):
        proc.execute(c, params=[np.zeros((5, 3), "i4"), 2**32])
    assert proc.execute(c, params=[np.arange(15, dtype="i4").reshape(5, 3), 2]) == 2


def test_subscripts_that_are_affine_are_checked_before_the_loop(proc, isa):
    c = isa.InstructionStream()
    a = c.array("a", np.int32)
    for i in syn_range(c, c.param("n", np.int32)):
        a[2 * i + 1] = 1
    values = np.zeros(6, "i4")
    with pytest.raises(Fault, match="index 7 is outside array 'a'"):
        proc.execute(c, params=[values, 4])
    assert not values.any()
    proc.execute(c, params=[values[:0], 0])
    proc.execute(c, params=[values, 3])
    assert values.tolist() == [0, 1] * 3


def test_subscripts_under_a_condition_are_checked_only_when_they_run(proc, isa):
    c = isa.InstructionStream()
    values = np.arange(5)
    a = c.array(values)
    for i in syn_range(c, a.size):
        with c.if_(i + 1 < a.size):
            a[i] = a[i + 1]
    proc.execute(c)
    assert values.tolist() == [1, 2, 3, 4, 4]


@pytest.mark.parametrize("iterator", [var_iter, vec_iter])
@pytest.mark.parametrize("view", [lambda a: a, lambda a: a[::-2], lambda a: a[1:, 1:].T])
@pytest.mark.parametrize("dtype", ["<i4", ">i4"])
def test_arrays_of_any_layout(proc, isa, iterator, view, dtype):
    c = isa.InstructionStream()
    for x in iterator(c, c.array("a", np.int32, ndim=2)):
        x += 1000
    actual = np.arange(35).reshape(7, 5).astype(dtype)
    expected = actual.copy()
    view(expected)[...] += 1000
    proc.execute(c, params=[view(actual)])
    np.testing.assert_array_equal(actual, expected)


def shifted_copy(isa, loop):
    c = isa.InstructionStream()
    source, target = c.array("source", np.int32), c.array("target", np.int32)
    for x, y in loop(c, source, target):
        y.v = x + 1
    return c


def scalars(c, *arrays):
    return zip_iter(c, *(var_iter(c, a) for a in arrays))


def test_arrays_that_are_copied_cannot_overlap(proc):
    values = np.zeros(8, "i4")
    with pytest.raises(ValueError, match="overlap"):
        proc.execute(shifted_copy(ppc, scalars), params=[values[:4], values[::2]])


def test_arrays_have_buffers_measured_in_bytes(proc):
    c = spu.InstructionStream()
    largest = var(c, 0)
    for buffer in stream_buffer(c, np.zeros(100), buffer_size=64):
        largest.v = synth.vmax(largest, buffer.size)
    c.ret(largest)
    assert proc.execute(c) == 8


def test_overlap_in_a_scalar_loop_gives_the_sequential_result(proc, isa):
    c = isa.InstructionStream()
    source, target = c.array("source", np.int32), c.array("target", np.int32)
    for i in syn_range(c, source.size):
        target[i] = source[i] + 1
    for kernel in (c, shifted_copy(isa, scalars)):
        values = np.zeros(9000, "i4")
        proc.execute(kernel, params=[values[:-1], values[1:]])
        np.testing.assert_array_equal(values, np.arange(9000))


@pytest.mark.parametrize(
    "loop",
    [
        lambda c, *a: zip_iter(c, *(vec_iter(c, x) for x in a)),
        lambda c, *a: parallel(scalars(c, *a)),
    ],
)
def test_overlap_in_a_reordered_loop_is_all_or_nothing(proc, isa, loop):
    kernel = proc.compile(shifted_copy(isa, loop))
    values = np.zeros(20, "i4")
    kernel(values, values)
    kernel(values[:10], values[10:])
    assert values.tolist() == [1] * 10 + [2] * 10
    with pytest.raises(ValueError, match="identical or disjoint"):
        kernel(values[:-1], values[1:])


def test_parallel_totals_are_combined_in_rank_order(proc, isa):
    c = isa.InstructionStream()
    terms = np.array([1e16, 1, 1, -1e16, 3, 1])
    a, total = c.array(terms), var(c, 0.0)
    for i in parallel(syn_iter(c, 6)):
        total += a[i]
    c.ret(total)
    in_pairs = ((terms[0] + terms[1]) + (terms[2] + terms[3])) + (terms[4] + terms[5])
    assert proc.execute(c, **workers(isa, 3)) == [in_pairs] * 3


@pytest.mark.parametrize(
    "body",
    [
        lambda t, i, a: setattr(t, "v", i),
        lambda t, i, a: setattr(t, "v", t * 2 + i),
        lambda t, i, a: setattr(t, "v", i - t),
        lambda t, i, a: setattr(t, "v", t + t),
        lambda t, i, a: (t.__iadd__(i), t.__imul__(2)),
        lambda t, i, a: (t.__iadd__(i), a.__setitem__(i, t)),
        lambda t, i, a: (a.__setitem__(i, t), t.__iadd__(i)),
        lambda t, i, a: (t.__iadd__(i), t.store()),
    ],
)
def test_parallel_refuses_any_other_carried_value(isa, body):
    c = isa.InstructionStream()
    total, a = var(c, 0), c.array("a", np.int64)
    with pytest.raises(SynthesisError, match=r"test_rules.py:.*parallel loop can only update"):
        for i in parallel(syn_iter(c, 9)):
            body(total, i, a)


def test_workers_must_not_all_write_the_same_place(proc, isa):
    c = isa.InstructionStream()
    c.array("out", np.int32)[0] = 1
    proc.execute(c, params=[np.zeros(1, "i4")])
    with pytest.raises(ValueError, match=r"'out'.*single\(\)"):
        proc.execute(c, params=[np.zeros(1, "i4")], **workers(isa, 2))


def test_workers_write_by_rank_or_under_single(proc, isa):
    c = isa.InstructionStream()
    out = np.zeros(9, "u1")
    a = c.array(out)
    a[c.rank] = c.n_workers - c.rank
    with c.single():
        for i in syn_iter(c, 8):
            a[8] += a[i]
    c.ret(a[8])
    assert proc.execute(c, **workers(isa, 8)) == [36] * 8
    assert out.tolist() == [*range(8, 0, -1), 36]


def test_overlap_of_a_loop_and_a_subscript_gives_the_sequential_result(proc, isa):
    for same in (False, True):
        c = isa.InstructionStream()
        a = c.array("a", np.int64)
        b = a if same else c.array("b", np.int64)
        for x in var_iter(c, a):
            for y in var_iter(c, b[:2]):
                x += y + b[0]
        values = np.array([1, 0, 0])
        proc.execute(c, params=[values] * (1 if same else 2))
        assert values.tolist() == [6, 30, 48]


@pytest.mark.parametrize("raw", [False, True])
def test_few_lines_can_make_subroutines_that_need_overlays(proc, raw):
    c = spu.InstructionStream()
    x = var(c, 1, np.int32)
    for _ in range(12):

        @c.subroutine(np.int32)
        def add_up(start):
            total = var(c, start)
            if raw:
                for _ in range(8192):
                    c.add(spu.ai(total, total, 1))
            else:
                for _ in unroll(syn_iter(c, 8192), 1024):
                    total.v = total * (total > 0) + 1
            return total

        x.v = add_up(x)
    c.ret(x)
    assert "overlays" in c.report()
    assert proc.execute(c) == 1 + 12 * 8192
    assert schedule(c).words() == c.words()


@pytest.mark.parametrize("bound", [3, 2**63, 2**64 - 1])
def test_unsigned_bounds_of_a_slice_do_not_count_from_the_end(proc, isa, bound):
    c, values = isa.InstructionStream(), np.zeros(5)
    a, given = c.array(values), c.param("bound", np.uint64)
    c.ret(a[:bound].size * 100 + a[:given].size * 10 + a[given:].size)
    assert proc.execute(c, [bound]) == len(values[:bound]) * 110 + len(values[bound:])
