"""Expressions against NumPy, and the SPU's floats against exact fractions."""

import operator
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from synth import ppc, spu, syn_iter, var, var_iter, vec_iter, vector, vmadd, zip_iter

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype("f4"), np.dtype("f8")]
ARITHMETIC = [operator.add, operator.sub, operator.mul]
BITWISE = [operator.and_, operator.or_, operator.xor]
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def formulas(operators):
    """Functions of two arguments, for staged values and NumPy arrays alike."""
    leaves = st.sampled_from([lambda x, y: x, lambda x, y: y])

    def grow(inner):
        ops, numbers = st.sampled_from(operators), st.integers(1, 100)
        return st.one_of(
            st.builds(lambda op, f, g: lambda x, y: op(f(x, y), g(x, y)), ops, inner, inner),
            st.builds(lambda op, f, n: lambda x, y: op(f(x, y), n), ops, inner, numbers),
            st.builds(lambda op, f, n: lambda x, y: op(n, f(x, y)), ops, inner, numbers),
            inner.map(lambda f: lambda x, y: -f(x, y)),
        )

    return st.recursive(leaves, grow, max_leaves=6)


def run_elementwise(proc, isa, iterator, formula, inputs, dtype):
    c = isa.InstructionStream()
    out = np.zeros(len(inputs[0]), dtype)
    for *xs, r in zip_iter(c, *(iterator(c, a) for a in [*inputs, out])):
        value = formula(*xs)
        assert value.dtype == dtype
        r.v = value
    proc.execute(c)
    return out


def check_against_numpy(proc, isa, iterator, formula, data, dtypes):
    inputs = [data.draw(arrays(dtype, 19)) for dtype in dtypes]
    with np.errstate(all="ignore"):
        expected = formula(*inputs)
    actual = run_elementwise(proc, isa, iterator, formula, inputs, expected.dtype)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    assert actual[numbers].tobytes() == expected[numbers].tobytes()


@quick
@given(formula=formulas(ARITHMETIC + BITWISE), data=st.data())
def test_integer_scalars(proc, isa, formula, data):
    pairs = st.tuples(st.sampled_from(INTEGERS), st.sampled_from(INTEGERS))
    dtypes = data.draw(pairs.filter(lambda pair: np.result_type(*pair).kind != "f"))
    check_against_numpy(proc, isa, var_iter, formula, data, dtypes)


@quick
@given(formula=formulas([*ARITHMETIC, operator.truediv]), data=st.data())
def test_any_scalars_on_the_ppe(proc, formula, data):
    dtypes = [data.draw(st.sampled_from(INTEGERS + 4 * FLOATS)) for _ in range(2)]
    check_against_numpy(proc, ppc, var_iter, formula, data, dtypes)


@quick
@given(formula=formulas(ARITHMETIC + BITWISE), data=st.data())
def test_integer_vectors(proc, isa, formula, data):
    dtype = data.draw(st.sampled_from([d for d in INTEGERS if d.itemsize < 8 or isa is spu]))
    check_against_numpy(proc, isa, vec_iter, formula, data, [dtype, dtype])


@quick
@given(formula=formulas(ARITHMETIC), data=st.data())
def test_vmx_floats_keep_their_denormals(proc, formula, data):
    check_against_numpy(proc, ppc, vec_iter, formula, data, [np.float32, np.float32])


@pytest.mark.parametrize("source", ["i8", "u8"])
def test_large_integers_are_rounded_once(proc, source):
    values = np.array([2**62 + 2**38 + 1, 2**53 + 1, 2**24 + 1, 0, -(2**38) - 1]).astype(source)
    actual = run_elementwise(proc, ppc, var_iter, lambda x: x.astype("f4"), [values], "f4")
    np.testing.assert_array_equal(actual, values.astype("f4"))


def spu_value(bits):
    exponent = bits >> 23 & 0xFF
    size = (bits & 0x7FFFFF | 0x800000) * Fraction(2) ** (exponent - 150) if exponent else 0
    return -size if bits >> 31 else size


def spu_bits(value):
    """The largest SPU float that is no larger in magnitude, found by bisection."""
    low, high = 0, 0x7FFFFFFF
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if spu_value(middle) <= abs(value) else (low, middle - 1)
    return 0 if low < 0x800000 else low | (value < 0) << 31


SPU_WORDS = st.builds(
    lambda sign, exponent, fraction: sign << 31 | exponent << 23 | fraction,
    st.integers(0, 1),
    st.sampled_from([0, 1, 2, 63, 64, 103, 126, 127, 128, 151, 190, 191, 254, 255]),
    st.sampled_from([0, 1, 0x400000, 0x7FFFFF]) | st.integers(0, 0x7FFFFF),
)


@quick
@given(words=arrays("u4", (3, 8), elements=SPU_WORDS), op=st.sampled_from([*ARITHMETIC, vmadd]))
def test_spu_floats_truncate_and_saturate(proc, words, op):
    operands = words if op is vmadd else words[:2]
    exact = (lambda x, y, z: x * y + z) if op is vmadd else op
    expected = [spu_bits(exact(*map(spu_value, column))) for column in operands.T.tolist()]
    actual = run_elementwise(proc, spu, vec_iter, op, list(operands.view("f4")), "f4")
    assert actual.view("u4").tolist() == expected


def test_a_value_is_taken_where_it_is_written(proc, isa):
    c = isa.InstructionStream()
    a, b = var(c, 1), var(c, 20)
    before = a.v
    for _ in syn_iter(c, 3):
        a.v, b.v = b.v, a.v
        b += before
    c.ret(a * 100 + b)
    assert proc.execute(c) == 2103


@pytest.mark.parametrize("make", [var, vector])
def test_more_variables_than_registers(proc, isa, make):
    c = isa.InstructionStream()
    variables = [make(c, i, np.int32) for i in range(200)]
    for _ in syn_iter(c, 3):
        for i, v in enumerate(variables):
            v += variables[i - 1]
    c.ret(sum(variables))
    expected = np.arange(200)
    for _ in range(3):
        expected = expected.cumsum() + expected[-1]
    assert np.all(proc.execute(c) == expected.sum().astype(np.int32))


def test_a_loop_body_beyond_the_reach_of_a_conditional_branch(proc):
    c = ppc.InstructionStream()
    total = var(c, 0)
    for _ in syn_iter(c, c.param("n", np.int64)):
        for _ in range(9000):
            total += 1
    c.ret(total)
    assert [proc.execute(c, params=[n]) for n in (0, 3)] == [0, 27000]


def test_generated_code_keeps_clear_of_raw_registers(proc):
    c = ppc.InstructionStream()
    total = var(c, 0)
    c.add(ppc.li(ppc.r5, 7))
    c.add(ppc.mtctr(ppc.r5))
    c.add(ppc.cmpdi(ppc.r5, 7))
    for i in syn_iter(c, 4):
        total += i * i
        skip = c.label()
        c.add(ppc.bne(skip))
        c.add(ppc.add(total.reg, total.reg, ppc.r5))
        c.bind(skip)
    c.add(ppc.mfctr(ppc.r5))
    c.add(ppc.add(total.reg, total.reg, ppc.r5))
    c.ret(total)
    assert proc.execute(c) == 14 + 4 * 7 + 7


def test_more_parameters_than_argument_registers(proc):
    c = ppc.InstructionStream()
    dtypes = [np.int32, np.float32, np.float64] * 10
    c.ret(sum(c.param(f"p{i}", dtype) * i for i, dtype in enumerate(dtypes)))
    assert proc.execute(c, params=list(range(-5, 25))) == sum(i * (i - 5) for i in range(30))
