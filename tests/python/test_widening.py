"""Long loops, which the JIT widens, against NumPy. The C++ tests compare random ones."""

import numpy as np
import pytest
import synth
from synth import ppc, spu, syn_iter, var, var_iter, vec_iter, zip_iter

TARGETS = {"PPE": (ppc, var_iter), "VMX": (ppc, vec_iter), "SPU": (spu, vec_iter)}


def elementwise(proc, target, formula, dtype, inputs=2):
    isa, iterator = TARGETS[target]
    c = isa.InstructionStream()
    arrays = [iterator(c, c.array(f"a{i}", dtype)) for i in range(inputs + 1)]
    for *operands, out in zip_iter(c, *arrays):
        out.v = formula(*operands)
    return proc.compile(c)


@pytest.mark.parametrize("target", ["PPE", "VMX"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_special_floats_anywhere_in_a_loop(proc, target, dtype):
    kernel = elementwise(proc, target, lambda x, y: x * 2.5 + x * y, dtype)
    random, tiny = np.random.default_rng(0), np.finfo(dtype).smallest_subnormal
    for special in (0, -0.0, np.nan, np.inf, 6 * tiny, 7 * tiny, np.finfo(dtype).max):
        for share in (0.002, 0.5, 1):
            x, y, out = random.normal(size=(3, 3001)).astype(dtype)
            x[random.random(3001) < share] = special
            kernel(x, y, out)
            with np.errstate(all="ignore"):
                expected = x * 2.5 + x * y
            np.testing.assert_array_equal(out, expected)
            assert (np.signbit(out) == np.signbit(expected))[~np.isnan(out)].all()


@pytest.mark.parametrize("distance", [-70, -16, -1, 0, 1, 2, 15, 16, 17, 70])
def test_a_scalar_loop_keeps_its_order_at_any_distance(proc, distance):
    kernel = elementwise(proc, "PPE", lambda x: x * 3 + 1, "i4", inputs=1)
    values = np.arange(700, dtype="i4")
    expected = values.tolist()
    for i in range(100, 600):
        expected[i + distance] = (expected[i] * 3 + 1 + 2**31) % 2**32 - 2**31
    kernel(values[100:600], values[100 + distance : 600 + distance])
    assert values.tolist() == expected


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("dtype", ["u2", "i4"])
def test_arrays_that_are_larger_than_the_caches(target, dtype):
    kernel = elementwise(synth.Processor(), target, lambda x: x + 1, dtype, inputs=1)
    values = np.arange(26_000_003 // np.dtype(dtype).itemsize).astype(dtype)
    for skip in (0, 1):
        guarded = np.zeros(values.size + 2, dtype)
        kernel(values, guarded[skip : skip + values.size])
        assert (guarded[skip : skip + values.size] == values + 1).all()
        assert not guarded[:skip].any() and not guarded[skip + values.size :].any()


def test_one_kernel_with_more_shift_counts_than_variants(proc, isa):
    c = isa.InstructionStream()
    count = c.param("count", "u1")
    for x in vec_iter(c, c.array("a", "u1")):
        x.v = x >> count
    kernel = proc.compile(c)
    for count in [*range(9), 3, 0]:
        values = np.arange(5000).astype("u1")
        kernel(count, values)
        assert (values == np.arange(5000).astype("u1") >> count).all()


def test_a_bound_that_outgrows_its_lanes(proc):
    c = ppc.InstructionStream()
    limit, above, most = c.param("limit", "i8"), var(c, 0, "i4"), var(c, c.param("most", "i8"))
    for x in var_iter(c, c.array("a", "i2")):
        most.v = synth.vmax(most, x)
        with c.if_(x > limit):
            above += 1
    c.ret(most + above)
    kernel, values = proc.compile(c), np.arange(-3000, 3000, dtype="i2")
    for limit, most in [(5, 0), (-5, 4000), (2**32 + 5, 0), (-(2**40), 2**40), (0, -(2**40))]:
        assert kernel(limit, most, values) == max(most, 2999) + (values.astype("i8") > limit).sum()


@pytest.mark.parametrize("width", [128, 131])
def test_rows_that_are_aligned_and_rows_that_are_not(any_proc, isa, width):
    c = isa.InstructionStream()
    a, b = c.array("a", "i4", ndim=2), c.array("b", "i4")
    for i in syn_iter(c, a.shape[0]):
        for x, y in zip_iter(c, vec_iter(c, a[i]), vec_iter(c, b[1:])):
            x += y
    matrix, row = (
        np.arange(9 * width, dtype="i4").reshape(9, width),
        np.arange(width + 1, dtype="i4"),
    )
    expected = matrix + row[1:]
    any_proc.execute(c, params=[matrix, row])
    assert (matrix == expected).all()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("factor", [2, 3, 4, 8])
@pytest.mark.parametrize("in_place", [False, True])
def test_unrolled_bodies(proc, target, factor, in_place):
    isa, iterator = TARGETS[target]
    c = isa.InstructionStream()
    total = var(c, 0, "i4") if target == "PPE" else synth.vector(c, 0)
    loop = zip_iter(c, *(iterator(c, c.array(name, "i4")) for name in "ab"))
    for x, y in synth.unroll(loop, factor):
        total += x
        y.v = x * x + 3
    c.ret(total)
    values = np.random.default_rng(0).integers(-999, 999, 20_003, "i4")
    expected, out = (values.sum(), values * values + 3), values if in_place else values * 0
    assert np.sum(proc.execute(c, params=[values, out])) == expected[0]
    assert (out == expected[1]).all()


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("bound", [-1, 50, 98, 100])
def test_a_store_and_a_last_value_under_a_condition(proc, dtype, bound):
    c = ppc.InstructionStream()
    last = var(c, -7, dtype)
    for x, y in zip_iter(c, *(var_iter(c, c.array(name, dtype)) for name in "ab")):
        with c.if_(x > bound):
            y.v = x * 3
            last.v = x
    c.ret(last)
    values, out = np.random.default_rng(0).integers(0, 100, (2, 20_003)).astype(dtype)
    expected = np.where(values > bound, values * 3, out)
    assert proc.execute(c, params=[values, out]) == [-7, *values[values > bound]][-1]
    assert (out == expected).all()


@pytest.mark.parametrize("place", [0, 63, 64, 65, 1000, 4998, 4999, None])
def test_a_search_keeps_what_came_before_its_find(proc, place):
    c = ppc.InstructionStream()
    before = var(c, -1, "i4")
    for x in var_iter(c, c.array("a", "i4")):
        with c.if_(x < 0):
            c.break_()
        before.v = x
        x.v = 0
    c.ret(before)
    values = np.arange(1, 5001, dtype="i4")
    end = 5000 if place is None else place
    values[end : end + 1] = -5
    assert proc.execute(c, params=[values]) == (end or -1)
    assert not values[:end].any() and values[end:].all()


@pytest.mark.parametrize("types", ["i2 f4", "i4 f4", "u4 f4", "i8 f8", "f8 i8", "f4 i4"])
def test_conversions_of_small_and_large_numbers(proc, types):
    source, wanted = types.split()
    c = ppc.InstructionStream()
    for x, y in zip_iter(c, var_iter(c, c.array("a", source)), var_iter(c, c.array("b", wanted))):
        y.v = x.astype(wanted)
    values = np.random.default_rng(0).uniform(0 if source == "u4" else -1, 1, 5003) * 30000
    values[3000:3009] *= 2.0 ** (8 * np.dtype(source).itemsize - 16)
    values, out = values.astype(source), np.zeros(5003, wanted)
    proc.execute(c, params=[values, out])
    assert (out == values.astype(wanted)).all()


@pytest.mark.parametrize("size", [256, 200])
def test_a_table_that_is_smaller_at_the_next_call(proc, size):
    c = ppc.InstructionStream()
    values, counts = c.array("values", "u1"), c.array("counts", "i8")
    for x in var_iter(c, values):
        counts[x] += 1
    kernel, values = proc.compile(c), np.arange(5000).astype("u1")
    kernel(values % size if size < 256 else values, np.zeros(size, "i8"))
    guarded = np.zeros(256, "i8")
    with pytest.raises(synth.Fault, match="counts"):
        kernel(values, guarded[:100])
    assert guarded.tolist() == [1] * 100 + [0] * 156


@pytest.mark.parametrize("leaves", ["", "break_", "continue_"])
def test_only_a_buffer_that_is_filled_goes_without_its_get(any_proc, leaves):
    c = spu.InstructionStream()
    for x, y in zip_iter(c, *(var_iter(c, c.array(name, "i4")) for name in "ab")):
        if leaves:
            with c.if_(x >= 5000):
                getattr(c, leaves)()
        y.v = x
    values, out = np.arange(9001, dtype="i4"), np.full(9001, -1, "i4")
    any_proc.execute(c, params=[values, out])
    assert (out == np.where(values < (5000 if leaves else 9001), values, -1)).all()


@pytest.mark.parametrize("dtype", ["i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("order", ["random", "rising", "falling", "with NaNs"])
def test_the_place_of_a_maximum(proc, dtype, order):
    c = ppc.InstructionStream()
    a = c.array("a", dtype)
    best, place = var(c, a[0]), var(c, 0)
    for i in syn_iter(c, a.size):
        x = a[i]
        with c.if_(x > best):
            best.v, place.v = x, i
    c.ret(place)
    kernel = proc.compile(c)
    for size in (30, 1000, 70_001):
        values = np.random.default_rng(size).uniform(-3e4, 3e4, size).astype(dtype)
        if order in ("rising", "falling"):
            values = np.sort(values)[:: 1 if order == "rising" else -1].copy()
        if order == "with NaNs" and dtype[0] == "f":
            values[5::17] = np.nan
        assert kernel(values) == np.nanargmax(values)


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_a_filter_that_appends(proc, share):
    c = ppc.InstructionStream()
    a, kept, count = c.array("a", "f4"), c.array("kept", "f4"), var(c, 0)
    for x in var_iter(c, a):
        with c.if_(x < share):
            kept[count] = x
            count += 1
    c.ret(count)
    values = np.random.default_rng(1).random(30_003, "f4")
    out = np.zeros_like(values)
    found = proc.execute(c, params=[values, out])
    assert out[:found].tolist() == values[values < share].tolist()
    assert not out[found:].any()


@np.errstate(all="ignore")
def test_rare_lanes_among_the_quotients_and_roots_of_vmx(proc):
    kernel = elementwise(proc, "VMX", lambda x, y: synth.sqrt(x) / y + y / x, "f4")
    random, limits = np.random.default_rng(0), np.finfo("f4")
    for special in (
        0,
        -0.0,
        -1,
        np.nan,
        np.inf,
        limits.smallest_subnormal,
        limits.tiny,
        limits.max,
    ):
        for share in (0.002, 0.5):
            x, y, out = random.uniform(0.5, 99, (3, 3001)).astype("f4")
            x[random.random(3001) < share] = y[random.random(3001) < share] = special
            kernel(x, y, out)
            np.testing.assert_array_equal(out, np.sqrt(x) / y + y / x)


@pytest.mark.parametrize(
    ("work", "dtype", "usual", "inexact"),
    [
        ("lfd 2,0(3); fctidz 2,2", "f8", 2, 2.5),
        ("lwa 5,0(3); std 5,-8(1); lfd 2,-8(1); fcfid 2,2; frsp 2,2", "i4", 2, 2**24 + 1),
        ("lfd 2,0(3); fadd 2,2,1", "f8", np.nan, 1e-30),
    ],
)
def test_a_result_that_nothing_uses_is_still_inexact(proc, work, dtype, usual, inexact):
    values = np.full(1000, usual, dtype)
    c = ppc.assemble(f"""
        li 4,1000; mtctr 4
    1:  {work}; fmr 2,1; addi 3,3,{values.itemsize}; bdnz 1b
        mffs 2; stfd 2,-8(1); lwz 3,-4(1); rlwinm 3,3,7,31,31; blr
    """)
    assert proc.execute(c, params=[values, 1.0]) == 0
    values[500] = inexact
    assert proc.execute(c, params=[values, 1.0]) == 1
