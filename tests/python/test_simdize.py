import numpy as np
import pytest
from random_loops import random_loop, same_outcome
from synth import (
    Processor,
    SynthesisError,
    SynthesisWarning,
    ppc,
    simdize,
    spu,
    stream_buffer,
    syn_iter,
    syn_range,
    var,
    var_iter,
    vec_iter,
    zip_iter,
)


@pytest.mark.parametrize("seed", range(40))
def test_random_loops_keep_their_result(proc, isa, seed):
    plain, wide = ppc.InstructionStream(), isa.InstructionStream()
    dtypes = random_loop(plain, seed, lambda loop: loop, irregular=False)
    random_loop(wide, seed, simdize, irregular=False)
    kernels = proc.compile(plain), proc.compile(wide)
    assert "is simdized" in wide.report()
    for length in (0, 1, 15, 37, 4099):
        same_outcome(*kernels, dtypes, seed, length)
    for overlap in (-40, -1, 0, 3, 70) if dtypes[0] not in (np.float32, np.float64) else ():
        same_outcome(*kernels, dtypes, seed, 301, overlap)


def test_neighbours_are_left_alone(proc, isa):
    c = isa.InstructionStream()
    a, first, last = c.array("a", np.uint8), c.param("first", np.int32), c.param("last", np.int32)
    for i in simdize(syn_range(c, first, last)):
        a[i] += 1
    run = proc.compile(c)
    for first in range(18):
        for last in range(first, 70, 3):
            values = np.zeros(80, np.uint8)
            run(values, first, last)
            assert values.nonzero()[0].tolist() == list(range(first, last))


def test_iterators_over_elements(proc, isa):
    c = isa.InstructionStream()
    a, b = c.array("a", np.int16), c.array("b", np.float32)
    for x, y in simdize(zip_iter(c, var_iter(c, a), var_iter(c, b))):
        y.v = y * x
    a, b = np.arange(20_001, dtype=np.int16), np.full(20_001, 2, np.float32)
    proc.execute(c, [a, b])
    assert "with 8 lanes" in c.report()
    np.testing.assert_array_equal(b, 2.0 * a)


@pytest.mark.parametrize("by_buffer", [False, True])
def test_a_break_still_ends_a_stream(proc, by_buffer):
    c = spu.InstructionStream()
    a, b = c.array("a", np.int32), c.array("b", np.int32)
    for x in simdize(var_iter(c, b)):
        x.v = 1
    if by_buffer:
        for buffer in stream_buffer(c, a, buffer_size=256):
            buffer[0] = 1
            c.break_()
    else:
        for x in var_iter(c, a):
            x.v = 1
            c.break_()
    values = np.zeros(100_000, np.int32)
    proc.execute(c, [values, np.zeros(9, np.int32)])
    assert values.sum() == 1


def test_a_dependence_is_named(proc):
    c = ppc.InstructionStream()
    a = c.array("a", np.int32)
    for i in simdize(syn_range(c, 2, a.size)):
        a[i] += a[i - 2]
    values = np.ones(50, np.int32)
    with pytest.warns(SynthesisWarning, match="load of 'a' .* store to 'a' .*, 2 trips apart"):
        proc.execute(c, [values])
    np.testing.assert_array_equal(values, np.arange(50) // 2 + 1)


def test_float_totals_are_reordered_only_on_request(proc):
    def total_of(values, **options):
        c = ppc.InstructionStream()
        total = var(c, 0, np.float32)
        for x in simdize(var_iter(c, c.array("a", np.float32)), **options):
            total += x
        c.ret(total)
        return proc.execute(c, [values])

    values = np.array([2**24, 1, 1, 1] + [0, 1, 1, 1] * 15, np.float32)
    with pytest.warns(SynthesisWarning, match="reorder=True"):
        assert total_of(values) == 2**24
    assert total_of(values, reorder=True) == 2**24 + 48


def test_only_scalar_loops_are_simdized(isa):
    c = isa.InstructionStream()
    with pytest.raises(SynthesisError, match="takes a loop over scalars"):
        next(iter(simdize(vec_iter(c, c.array("a", np.int32)))))


def cycles_of_sum(isa, dtype, modify, shifts):
    """For arrays in the local store, or in the PPE's first cache."""
    c = isa.InstructionStream()
    out, a, b = (c.local_array(name, dtype, 2100) for name in "oab")
    for _ in syn_iter(c, c.param("times", np.int32)):
        for i in modify(syn_iter(c, 2048)):
            out[i + shifts[0]] = a[i + shifts[1]] + b[i + shifts[2]]
    c.ret(out[5])
    return Processor().profile(c, [3]).cycles - Processor().profile(c, [2]).cycles


@pytest.mark.parametrize(("dtype", "gain"), [(np.int32, 3.5), (np.float32, 3.5), (np.uint8, 10)])
@pytest.mark.parametrize("isa", [ppc, spu], ids=["ppe", "spu"])
def test_modelled_gain(isa, dtype, gain):
    for shifts, share in ((0, 0, 0), 1), ((3, 1, 2), 0.75):
        plain = cycles_of_sum(isa, dtype, lambda loop: loop, shifts)
        assert plain / cycles_of_sum(isa, dtype, simdize, shifts) >= gain * share
