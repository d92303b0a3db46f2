"""Lanes, shuffles, reductions, tables, and instructions inside expressions."""

import numpy as np
import pytest
from synth import (
    Fault,
    SynthesisError,
    lookup,
    ppc,
    reduce_add,
    reduce_all,
    reduce_any,
    reduce_max,
    reduce_min,
    selb,
    shuffle,
    simdize,
    spu,
    syn_iter,
    var,
    var_iter,
    vec_iter,
    vector,
    vmadd,
    vmx,
    with_lane,
    zip_iter,
)

SHAPES = [(d, n) for d in ["i1", "u2", "i4", "u8", "f4", "f8"] for n in (2, 4, 8, 16)]
each_shape = pytest.mark.parametrize(("dtype", "lanes"), SHAPES)


def numbers(dtype, lanes, seed=0):
    values = np.random.default_rng(seed).integers(-100, 100, lanes)
    return values.astype(dtype)


def result(proc, isa, make, *params):
    c = isa.InstructionStream()
    c.ret(make(c))
    return proc.execute(c, params=params)


@each_shape
def test_shuffles(proc, isa, dtype, lanes):
    a, b = numbers(dtype, lanes), numbers(dtype, lanes, 1)
    for count in (2, 4, 16):
        picks = np.random.default_rng(count).integers(0, 2 * lanes, count).tolist()
        actual = result(
            proc, isa, lambda c, picks=picks: shuffle(vector(c, a), vector(c, b), picks)
        )
        assert actual.dtype == dtype
        assert actual.tolist() == np.concatenate([a, b])[picks].tolist()
    backwards = list(range(lanes))[::-1]
    assert (
        result(proc, isa, lambda c: shuffle(vector(c, a) > 0, backwards)).tolist()
        == (a > 0)[::-1].tolist()
    )


@each_shape
def test_lanes_are_read_and_written(proc, isa, dtype, lanes):
    a = numbers(dtype, lanes)
    c = isa.InstructionStream()
    i = c.param("i", np.int32)
    v = vector(c, a)
    v[0], v[-1] = v[-1], v[0]
    c.ret(with_lane(v, i, v[i] + 1))
    for lane in range(lanes):
        expected = a.copy()
        expected[[0, -1]] = a[[-1, 0]]
        expected[lane : lane + 1] += 1
        assert proc.execute(c, params=[lane]).tolist() == expected.tolist()
    with pytest.raises(Fault, match=f"lane {lanes} is outside a vector of {lanes}"):
        proc.execute(c, params=[lanes])


@each_shape
def test_reductions(proc, isa, dtype, lanes):
    a = numbers(dtype, lanes)
    for staged, plain in [(reduce_add, np.sum), (reduce_min, np.min), (reduce_max, np.max)]:
        assert result(proc, isa, lambda c, f=staged: f(vector(c, a))) == plain(a)
    for limit in (a.min(), a.max(), a[1]):
        for staged, plain in [(reduce_any, np.any), (reduce_all, np.all), (reduce_add, np.sum)]:
            assert result(proc, isa, lambda c, f=staged, n=limit: f(vector(c, a) > n)) == plain(
                a > limit
            )


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4", "i8"])
@pytest.mark.parametrize("size", [1, 5, 32, 33, 256])
@pytest.mark.parametrize("index_dtype", ["u1", "i4"])
def test_table_lookup(proc, isa, dtype, size, index_dtype):
    table = numbers(dtype, size)
    indices = np.arange(-20, 300).astype(index_dtype)
    out = np.ones(len(indices), dtype)
    c = isa.InstructionStream()
    for i, r in zip_iter(c, vec_iter(c, indices), vec_iter(c, out)):
        r.v = lookup(table, i)
    proc.execute(c)
    assert out.tolist() == [table[i] if 0 <= i < size else 0 for i in indices.tolist()]


def test_a_view_is_big_endian(proc, isa):
    assert result(proc, isa, lambda c: vector(c, [0x01020304, 5, 6, 7]).view(np.uint8))[
        :4
    ].tolist() == [1, 2, 3, 4]
    assert result(proc, isa, lambda c: var(c, 1.0, np.float32).view(np.int32)) == 0x3F800000


def test_a_mask_can_live_in_a_variable(proc, isa):
    c = isa.InstructionStream()
    x = vector(c, [1.0, 5.0, 3.0, 9.0], np.float64)
    seen = var(c, x < 0)
    for i in syn_iter(c, 4):
        seen |= x == i
    c.ret(selb(seen, vector(c, 7, np.int8, lanes=4), c.param("flag", bool)))
    assert proc.execute(c, params=[True]).tolist() == [7, 1, 7, 1]


def test_vmadd_rounds_once(proc, isa):
    x = 1 + 2.0**-30
    assert result(proc, isa, lambda c: vmadd(var(c, x), x, -(1 + 2.0**-29))) == 2.0**-60
    assert result(proc, isa, lambda c: var(c, x) * x - (1 + 2.0**-29)) == 0


@pytest.mark.parametrize(
    ("base", "exponent"), [(3, 0), (3, 5), (1.5, 2), (2.0, -3), (9, 0.5), (3, 2.0)]
)
def test_powers(proc, isa, base, exponent):
    actual = result(proc, isa, lambda c: var(c, base) ** exponent)
    assert (actual, type(actual)) == (base**exponent, type(base**exponent))


def test_instructions_inside_ppe_expressions(proc):
    c = ppc.InstructionStream()
    a = c.array("a", np.int32)
    x = c.param("x", np.uint64)
    low = ppc.addc.ex(x, x)
    halved = var(c, -8) >> 1  # sets the carry on its own
    high = ppc.addze.ex(halved)
    total = (
        ppc.cntlzd.ex(low).astype(np.int64)
        + high * 1000
        + ppc.lwz.ex(4, a.address)
        + ppc.rlwinm.ex(var(c, 3), 4, 0, 27)
    )
    c.ret(vmx.vaddsbs.ex(vector(c, 100, np.int8), vector(c, 99, np.int8))[0] + total)
    assert (
        proc.execute(c, params=[np.array([0, 20000], "i4"), 2**63 + 1])
        == 127 + 62 - 3000 + 20000 + 48
    )


def test_instructions_inside_spu_expressions(proc):
    c = spu.InstructionStream()
    v = vector(c, [1, 2, 4, 8])
    rotated = spu.rotqby.ex(v, var(c, 4, np.int32))
    c.ret(spu.addx.ex(1, spu.clz.ex(rotated), v) + spu.ai.ex(c.param("k", np.int32), 5))
    assert proc.execute(c, params=[95]).tolist() == [132, 132, 133, 140]


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda v: ppc.stw.ex(v[0], 0, v[1]), TypeError, "stw has no result"),
        (lambda v: ppc.add.ex(v, v), TypeError, "not a vector of 4 int32"),
        (lambda v: spu.a.ex(v, v), TypeError, "other processor"),
        (lambda v: ppc.addi.ex(v[0], 40000), SynthesisError, "outside -32768..32767"),
        (lambda v: ppc.addi.ex(v[0], v[1]), TypeError, "must be an integer literal"),
        (lambda v: shuffle(v, [0, 4]), SynthesisError, "lane 4 of a shuffle is outside 0..3"),
        (lambda v: shuffle(v, [0, 1, 2]), SynthesisError, "2, 4, 8 or 16 lanes, not 3"),
        (lambda v: v[4], SynthesisError, "has no lane 4"),
        (lambda v: v[0].view(np.int64), TypeError, "astype converts"),
        (lambda v: v**1.5, SynthesisError, "not a whole number"),
        (lambda v: v**-1, SynthesisError, "negative exponent"),
        (lambda v: v + shuffle(v, [0, 1]), SynthesisError, "differ in their lanes"),
        (lambda v: lookup(np.zeros(257), v), SynthesisError, "outside 1..256"),
    ],
)
def test_misuse_is_explained(make, error, text):
    with pytest.raises(error, match=f"test_vectors.py:.*{text}"):
        make(vector(ppc.InstructionStream(), 1))


@pytest.mark.parametrize("skip", [0, 1])
@pytest.mark.parametrize("size", [0, 1, 2, 5, 1003])
@pytest.mark.parametrize("iterator", ["vectors", "simdized"])
def test_loops_over_doubles_stay_inside_their_arrays(proc, isa, iterator, size, skip):
    c = isa.InstructionStream()
    a, out = c.array("a", "f8"), c.array("out", "f8")
    each = vec_iter if iterator == "vectors" else var_iter
    loop = zip_iter(c, each(c, a[skip:]), each(c, out[1 - skip :]))
    for x, y in loop if iterator == "vectors" else simdize(loop):
        y.v = selb((x > 0) & (x < 1), x * x, y - x.astype("f4").astype("i4"))
    random = np.random.default_rng(size)
    values, results = random.normal(size=size + skip), random.normal(size=size + 1 - skip)
    x, expected = values[skip:], results.copy()
    expected[1 - skip :] = np.where((x > 0) & (x < 1), x * x, results[1 - skip :] - np.trunc(x))
    proc.execute(c, params=[values, results])
    assert results.tolist() == expected.tolist()


def test_a_vmx_quotient_keeps_clear_of_a_raw_comparison(proc):
    c = ppc.InstructionStream()
    x = vector(c, c.param("x", "f4"))
    c.add(vmx.vcmpequw_rc(vmx.v1, vmx.v1, vmx.v1))
    quotient = var(c, x / 3)
    flags = var(c, 0)
    c.add(ppc.mfcr(flags))
    c.ret(quotient + (flags >> 4 & 15).astype("f4"))
    assert proc.execute(c, params=[6]).tolist() == [2 + 0b1000] * 4
