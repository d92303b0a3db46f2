"""Registers: running out of them, sharing them with raw code, pins and backing stores."""

import numpy as np
import pytest
from synth import SynthesisError, ppc, spu, syn_iter, var, vector, vmx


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


def test_thousands_of_live_values(proc, isa):
    c = isa.InstructionStream()
    x = c.param("x", np.int32)
    terms = [x ^ i for i in range(5000)]
    c.ret(sum(reversed(terms)))
    assert proc.execute(c, params=[77]) == sum(77 ^ i for i in range(5000))


def test_a_pinned_variable_is_its_register(proc, isa):
    c = isa.InstructionStream()
    k = c.param("k", np.int32)
    pinned = var(c, k, reg=isa.r4)
    before = pinned.v
    for _ in syn_iter(c, 3):
        c.add((spu.ai if isa is spu else ppc.addi)(isa.r4, isa.r4, -10))
        pinned *= 2
    c.ret(pinned * 100 + before)
    assert proc.execute(c, params=[7]) == -84 * 100 + 7


def test_a_variable_in_a_return_register_is_the_result(proc):
    c = ppc.InstructionStream()
    x = var(c, 1.5, reg=ppc.fp_return)
    x *= 3
    assert proc.execute(c) == 4.5


@pytest.mark.parametrize(
    ("make", "error", "text"),
    [
        (lambda c: var(c, 0, reg=ppc.r1), SynthesisError, "reserves it"),
        (lambda c: var(c, 0, reg=32), SynthesisError, "does not exist"),
        (lambda c: var(c, 0, reg=vmx.v1), TypeError, "to pin int64"),
        (lambda c: vector(c, 0, np.int64, 4, vmx.v1), TypeError, "fit one register"),
        (lambda c: [var(c, 0, reg=5), var(c, 1, reg=5)], SynthesisError, "holds another variable"),
        (lambda c: vector(c, 0, np.int64, 4).reg, SynthesisError, "several registers"),
        (lambda c: var(c, 0).value, SynthesisError, r"call its store\(\)"),
    ],
)
def test_misuse_is_explained(make, error, text):
    with pytest.raises(error, match=text):
        make(ppc.InstructionStream())


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "u8", "f4", "f8", "?"])
def test_backing_stores_hold_the_last_run(proc, isa, dtype):
    c = isa.InstructionStream()
    x = var(c, c.param("x", dtype))
    v = vector(c, x, lanes=4)
    v[2] = False
    for variable in (x, v):
        variable.store()
    for number in np.array([-3, 0, 100]).astype(dtype):
        assert proc.execute(c, params=[number]) is None
        assert x.value == number
        assert v.value.dtype == dtype
        assert v.value.tolist() == [number, number, 0, number]
