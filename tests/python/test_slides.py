"""Every example of the talk "Synthetic Programming on the Cell BE", up to its stream buffers.

Each gives the slide's result, and the words that tests/cpp/slides_test.cpp gives.
"""

import os
import subprocess

import numpy as np
import pytest
from conftest import workers
from synth import (
    parallel,
    ppc,
    reduce_add,
    selb,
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
    vmin,
    vmx,
    zip_iter,
)


@pytest.fixture(scope="module")
def same_words(build):
    command = [build / "tests" / "synth_tests", "[slides]"]
    output = subprocess.check_output(
        command, env=os.environ | {"SYNTH_PRINT_WORDS": "1"}, text=True
    )
    rows = {tuple(line.split()[:2]): line.split()[2:] for line in output.splitlines()}

    def check(name, c):
        isa = "spu" if isinstance(c, spu.InstructionStream) else "ppc"
        assert c.words() == list(map(int, rows[name, isa]))

    return check


def test_answer(proc, same_words):
    c = ppc.InstructionStream()
    c.add(ppc.addi(ppc.gp_return, 0, 31))
    c.add(ppc.addi(ppc.gp_return, ppc.gp_return, 11))
    assert proc.execute(c) == 42
    same_words("answer", c)


def test_add_reduce_by_hand(proc, same_words):
    c = ppc.InstructionStream()
    r_sum, r_count, r_addr, r_current = 3, 4, 5, 6
    c.add(ppc.mtctr(r_count))
    c.add(ppc.mr(r_addr, 3))
    c.add(ppc.addi(r_sum, 0, 0))
    start = c.add(ppc.lwz(r_current, 0, r_addr))
    c.add(ppc.add(r_sum, r_sum, r_current))
    following = c.add(ppc.addi(r_addr, r_addr, 4)) + 1
    c.add(ppc.bdnz(-(following - start) * 4))
    n = 10_000_000
    assert proc.execute(c, params=[np.arange(n, dtype=np.int32), n]) == 49_999_995_000_000
    same_words("raw_reduce", c)


def test_parameters_and_results(proc, same_words):
    c = ppc.InstructionStream()
    c.add(ppc.add(ppc.gp_return, ppc.r3, ppc.r4))
    c.add(ppc.fadd(ppc.fp_return, ppc.f1, ppc.f1))
    assert proc.execute(c, params=[31, 11]) == 42
    assert proc.execute(c, params=[31, 11, 0.6], returns=float) == 1.2
    same_words("parameters", c)


def test_threads(proc, same_words):
    c = ppc.InstructionStream()
    n = c.param("n", np.int64)
    i = var(c, 0)
    with c.while_(lambda: i != n):
        i += 1
    c.ret(i)
    endless, brief = (proc.execute(c, params=[n], mode="async") for n in (-1, 1000))
    brief.suspend()
    brief.resume()
    endless.stop()
    assert brief.join() == 1000
    same_words("threads", c)


def test_stop_code(proc, same_words):
    c = spu.InstructionStream()
    c.add(spu.stop(7))
    assert proc.execute(c) == 7
    assert [thread.join() for thread in proc.execute(c, mode="async", n_spus=8)] == [7] * 8
    same_words("stop", c)


def test_scalar_variables(proc, same_words):
    c = ppc.InstructionStream()
    var(c, 0)
    b = var(c, 1.2)
    var(c, 4, reg=ppc.gp_return)
    b.store()
    assert proc.execute(c) == 4
    assert b.value == 1.2
    same_words("variables", c)


def test_vector_variables(proc, isa, same_words):
    c = isa.InstructionStream()
    a, b = vector(c, 1), vector(c, [1, 2, 3, 4])
    c.add((spu.a if isa is spu else vmx.vadduwm)(a.reg, a.reg, b.reg))
    a.store()
    proc.execute(c)
    assert a.value.tolist() == [2, 3, 4, 5]
    same_words("vectors", c)


def test_scalar_expression(proc, same_words):
    c = ppc.InstructionStream()
    a, b, result = var(c, 11), var(c, 31), var(c, 0, reg=ppc.gp_return)
    result.v = (a + b) * 10
    assert proc.execute(c) == 420
    same_words("scalar_expression", c)


def test_vector_expressions(proc, isa, same_words):
    c = isa.InstructionStream()
    a, b, result = vector(c, [2, 3, 4, 5]), vector(c, [3, 3, 3, 3]), vector(c, 0)
    result.v = vmin(a, b) * b + 10
    result.store()
    c.ret(selb(a < b, a, b))
    assert proc.execute(c).tolist() == [2, 3, 3, 3]
    assert result.value.tolist() == [16, 19, 19, 19]
    same_words("vector_expressions", c)


def test_nested_loops(proc, isa, same_words):
    c = isa.InstructionStream()
    a = var(c, 0)
    for i in syn_iter(c, 5):
        for j in syn_iter(c, 5):
            a.v = a + i + j
    c.ret(a)
    assert proc.execute(c) == 100
    same_words("nested", c)


@pytest.mark.parametrize(("name", "expected"), [("count", 190), ("range", 70)])
def test_a_count_and_a_range(proc, isa, same_words, name, expected):
    c = isa.InstructionStream()
    a = var(c, 0)
    for i in syn_range(c, 10, 20, 2) if name == "range" else syn_iter(c, 20):
        a.v = a + i
    c.ret(a)
    assert proc.execute(c) == expected
    same_words(name, c)


@pytest.mark.parametrize(("iterator", "make"), [(var_iter, var), (vec_iter, vector)])
def test_array_iterators(proc, isa, same_words, iterator, make):
    c = isa.InstructionStream()
    total = make(c, 0)
    for i in iterator(c, np.arange(32, dtype=np.int32)):
        total.v = total + i
    c.ret(reduce_add(total) if make is vector else total)
    assert proc.execute(c) == 496
    same_words(iterator.__name__, c)


@pytest.mark.parametrize(
    ("name", "modify", "count"),
    [("zip", lambda it: it, 1), ("unroll", lambda it: unroll(it, 3), 1), ("parallel", parallel, 2)],
)
def test_zip_unroll_and_parallel(proc, isa, same_words, name, modify, count):
    c = isa.InstructionStream()
    for x, y, z, r in modify(zip_iter(c, *(vec_iter(c, c.array(n, np.float32)) for n in "XYZR"))):
        r.v = vmadd(x, y, z)
    x, y, z, r = np.random.default_rng(0).integers(-99, 99, (4, 4099)).astype(np.float32)
    proc.execute(c, params=[x, y, z, r], **workers(isa, count))
    np.testing.assert_array_equal(r, x * y + z)
    same_words(name, c)


def test_stream_buffers(proc, same_words):
    c = spu.InstructionStream()
    data = np.arange(10_007, dtype=np.int32)
    for buffer in parallel(stream_buffer(c, data, 1024, double=True, save=True)):
        for x in vec_iter(c, buffer):
            x.v = x * x
    proc.execute(c, n_spus=4)
    np.testing.assert_array_equal(data, np.arange(10_007) ** 2)
    same_words("stream", c)
