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
