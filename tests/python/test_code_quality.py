"""What generated code looks like, and how large a kernel can be."""

import re
import subprocess

import numpy as np
import pytest
from synth import ppc, spu, syn_iter, syn_range, var, var_iter, vec_iter, vmadd, zip_iter


def add_reduce(c):
    total = var(c, 0)
    for x in var_iter(c, c.array("a", np.int32)):
        total += x
    c.ret(total)


def dot(c):
    total = var(c, 0.0)
    for x, y in zip_iter(c, *(var_iter(c, c.array(name, np.float64)) for name in "ab")):
        total.v = vmadd(x, y, total)
    c.ret(total)


def saxpy(c):
    k, x, y = c.param("k", np.float32), c.array("x", np.float32), c.array("y", np.float32)
    for i in syn_range(c, x.size):
        y[i] = vmadd(k, x[i], y[i])


def stencil(c):
    a, out = c.array("a", np.int32), c.array("out", np.int32)
    for i in syn_range(c, 1, a.size - 1):
        out[i] = a[i - 1] + a[i] + a[i + 1]


def count_above(c):
    count, limit = var(c, 0), c.param("limit", np.uint8)
    for x in var_iter(c, c.array("a", np.uint8)):
        with c.if_(x > limit):
            count += 1
    c.ret(count)


def vector_madd(c):
    for x, y, r in zip_iter(c, *(vec_iter(c, c.array(name, np.float32)) for name in "xyr")):
        r.v = vmadd(x, y, r)


def inner_loop(source):
    """The instructions from the target of a backward branch to that branch, for the shortest."""
    lines = [line.strip() for line in source.splitlines()]
    loops = [
        lines[lines.index(target[1] + ":") : end + 1]
        for end, line in enumerate(lines)
        if (target := re.match(r"b.*(\.L\w+)$", line)) and target[1] + ":" in lines[:end]
    ]
    return min(([line for line in loop if not line.startswith(".")] for loop in loops), key=len)


def listing(isa, build):
    c = isa.InstructionStream()
    build(c)
    return c.listing()


@pytest.mark.parametrize("build", [add_reduce, dot, saxpy, stencil, count_above, vector_madd])
@pytest.mark.parametrize("flags", ["", "-fno-unroll-loops -fno-tree-vectorize"])
def test_inner_loops_are_no_longer_than_gccs(gnu, root, build, flags):
    source = root / "tests" / "programs" / "simple_loops.c"
    text = subprocess.check_output(
        [gnu(ppc, "gcc"), "-O2", "-maltivec", *flags.split(), "-S", "-o-", source], text=True
    )
    theirs = inner_loop(text.split(f".L.{build.__name__}:")[1].split(".size")[0])
    ours = inner_loop(listing(ppc, build))
    print(build.__name__, len(ours), len(theirs))
    assert len(ours) <= len(theirs), (ours, theirs)


def test_constants_and_invariants_leave_the_loop_and_equal_values_are_shared(isa):
    def build(c):
        k, total = c.param("k", np.float32), var(c, 0, np.float32)
        for _ in syn_iter(c, c.param("n", np.int16)):
            total.v = (total * 1.2345 + k * k) * (total * 1.2345 + k * k)
        c.ret(total)

    control = ["ai", "cgti", "brnz"] if isa is spu else ["bdnz"]
    arithmetic = ["fm", "fa", "fm"] if isa is spu else ["fmuls", "fadds", "fmuls"]
    assert [line.split()[0] for line in inner_loop(listing(isa, build))] == arithmetic + control


@pytest.mark.parametrize("number", [511, 512, -512, -513, 32767, 32768, -32769, 2**31 - 1])
def test_immediates_are_used_where_they_fit(proc, isa, number):
    c = isa.InstructionStream()
    c.ret(c.param("x", np.int32) + number)
    assert proc.execute(c, params=[-5]) == number - 5
    fits = -512 <= number < 512 if isa is spu else -32768 <= number < 32768
    assert bool(re.search(rf"\b(ai|addi) .*,{number}$", c.listing(), re.MULTILINE)) == fits


def test_a_listing_shows_source_lines_as_comments(proc, isa):
    c = isa.InstructionStream()
    x = c.param("x", np.int32)
    c.ret(x * 3)  # /* not the start of a comment " ; blr
    text = c.listing(source=True)
    assert re.search(r"## .*test_code_quality.py:\d+: c.ret\(x \* 3\)", text)
    assert isa.assemble(text).words() == c.words()


def test_a_hundred_thousand_statements(proc):
    c = ppc.InstructionStream()
    x, expected = var(c, c.param("x", np.uint32)), 7
    for i in range(100_000):
        x.v = x * 3 + i
        expected = (expected * 3 + i) % 2**32
    c.ret(x)
    assert proc.execute(c, params=[7]) == expected


def test_an_expression_ten_thousand_deep(proc, isa):
    c = isa.InstructionStream()
    x = k = c.param("k", np.uint32)
    expected = 7
    for i in range(10_000):
        x = k - x if i % 2 else x ^ (i % 500)
        expected = (7 - expected) % 2**32 if i % 2 else expected ^ (i % 500)
    c.ret(x)
    assert proc.execute(c, params=[7]) == expected
