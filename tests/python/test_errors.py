"""Each mistake gets an error that names its cause, and the processor works afterwards."""

import sys

import numpy as np
import pytest
from synth import (
    Fault,
    SynthesisError,
    offload,
    parallel,
    ppc,
    spu,
    stream_buffer,
    syn_iter,
    unroll,
    var,
    var_iter,
    vec_iter,
    vector,
    zip_iter,
)


def next_line():
    return rf"test_errors\.py:{sys._getframe(1).f_lineno + 1}: "


@pytest.fixture(autouse=True)
def still_works(proc):
    yield
    c = ppc.InstructionStream()
    c.add(ppc.li(3, 42))
    assert proc.execute(c) == 42


def test_bad_operands():
    with pytest.raises(SynthesisError, match=r"addi: operand 3 \(SI\) is 40000, outside -32768"):
        ppc.addi(3, 3, 40000)
    with pytest.raises(TypeError, match="must be an integer, not a general register"):
        ppc.addi(3, 3, ppc.r4)
    with pytest.raises(TypeError, match=r"takes 3 operands, not 2: lwz RT,D\(RA0\)"):
        ppc.lwz(3, 8)
    with pytest.raises(TypeError, match="an SPU instruction"):
        ppc.InstructionStream().add(spu.il(3, 0))


def test_an_unbound_label_can_be_bound_later(proc):
    c = ppc.InstructionStream()
    done = c.label("done")
    line = next_line()
    c.add(ppc.b(done))
    with pytest.raises(SynthesisError, match=line + "b: label 'done'.* is never bound"):
        proc.execute(c)
    c.bind(done)
    assert proc.execute(c, params=[5]) == 5


def test_a_raw_branch_out_of_reach_or_out_of_a_loop():
    c = ppc.InstructionStream()
    far = c.label()
    c.add(ppc.beq(far))
    for _ in range(9000):
        c.add(ppc.nop())
    c.bind(far)
    with pytest.raises(SynthesisError, match=r"beq: operand 2 .* outside"):
        c.words()
    for _ in syn_iter(c, 2):
        c.add(ppc.b(far))
    with pytest.raises(SynthesisError, match="across the edge of a synthetic loop"):
        c.words()


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ([np.zeros(3), 1], TypeError, "'a' is an array of int32, and the .* array of float64"),
        ([np.zeros(3, "f2"), 1], TypeError, "no float16"),
        ([[1, 2], 1], TypeError, "expected a NumPy array, not list"),
        ([np.zeros((2, 2), "i4"), 1], ValueError, "must have 1 dimension"),
        ([np.frombuffer(b"1234", "i4"), 1], ValueError, "'a' is read-only"),
        ([np.zeros(3, "i4"), 1.5], TypeError, "'k' is int8, and the argument is float64"),
        ([np.zeros(3, "i4"), 300], ValueError, "cannot hold 300"),
        ([np.zeros(3, "i4")], TypeError, r"takes 2 arguments \(a, k\), not 1"),
        ({"a": np.zeros(3, "i4"), "q": 1}, TypeError, "no parameter 'q'"),
    ],
)
def test_wrong_arguments(proc, arguments, error, message):
    c = ppc.InstructionStream()
    for x in var_iter(c, c.array("a", np.int32)):
        x += c.param("k", np.int8)
    with pytest.raises(error, match=message):
        proc.execute(c, params=arguments)


def test_a_loop_that_runs_off_its_array_faults_at_the_first_bad_store(proc):
    c = ppc.InstructionStream()
    c.add(ppc.mtctr(4))
    line = next_line()
    index = c.add(ppc.stw(4, 0, 3))
    c.add(ppc.addi(3, 3, 4))
    c.add(ppc.bdnz(-8))
    values = np.zeros(1010, np.int32)
    problem = r"stw %r4,0\(%r3\)\): store of 4 bytes at offset 4000 is outside .* of 4000 bytes"
    with pytest.raises(Fault, match=line + ".*" + problem) as caught:
        proc.execute(c, params=[values[:1000], 2000])
    assert caught.value.pc == 0x10000 + 4 * index
    assert values.tolist() == [2000] * 1000 + [0] * 10


@pytest.mark.parametrize(
    ("size", "offset", "message"),
    [
        (3, 0, "the size must be"),
        (24, 0, "the size must be"),
        (16400, 0, "the size must be"),
        (4, 4, "equal low four bits"),
        (16, 64, "DMA put of 16 bytes at offset 64 is outside"),
    ],
)
def test_illegal_dma(proc, size, offset, message):
    c = spu.InstructionStream()
    c.add(spu.wrch(spu.MFC_EAH, 3))
    fields = [(spu.MFC_LSA, 4096), (spu.MFC_EAL, offset), (spu.MFC_Size, size), (spu.MFC_Cmd, 0x20)]
    for channel, value in fields:
        c.add(spu.il(4, value))
        c.add(spu.wrch(channel, 4))
    with pytest.raises(Fault, match=message):
        proc.execute(c, params=[np.zeros(70, np.uint8)], n_spus=4)


def test_traps_of_the_host_language(isa):
    c = isa.InstructionStream()
    total = var(c, 0, np.int8)
    with pytest.raises(SynthesisError, match="no truth value"):
        bool(total)
    with pytest.raises(SynthesisError, match="astype"):
        total.v = 1.5
    with pytest.raises(SynthesisError, match="300 does not fit int8"):
        total += 300
    with pytest.raises(SynthesisError, match="reduce_add"):
        total.v = vector(c, 1)
    with pytest.raises(SynthesisError, match="another stream"):
        total + var(isa.InstructionStream(), 1)
    for i in syn_iter(c, 3):
        total = total + i
    with pytest.raises(SynthesisError, match=r"`\.v =`"):
        c.ret(total)
    line = next_line()
    for _ in syn_iter(c, 3):
        break
    with pytest.raises(SynthesisError, match=line + "this synthetic loop was left"):
        c.words()


def test_calls_that_would_give_a_wrong_result(proc):
    c = spu.InstructionStream()
    for x, r in zip_iter(c, *(vec_iter(c, c.array(name, np.int32)) for name in "xr")):
        r.v = x + 1
    values = np.zeros(9, np.int32)
    with pytest.raises(ValueError, match="'x' has 9 elements and 'r' has 8"):
        proc.execute(c, params=[values, values[:8].copy()])
    with pytest.raises(ValueError, match="identical or disjoint"):
        proc.execute(c, params=[values[:8], values[1:]])
    with pytest.raises(ValueError, match="each of 2 workers would write all of array 'r'"):
        proc.execute(c, params=[values, values], n_spus=2)
    proc.execute(c, params=[values, values])
    assert values.tolist() == [1] * 9


def test_a_carried_variable_in_a_parallel_loop():
    c = spu.InstructionStream()
    last = var(c, 0)
    for i in parallel(syn_iter(c, 8)):
        with pytest.raises(SynthesisError, match="parallel loop"):
            last.v = i


def test_limits():
    c = spu.InstructionStream()
    for _ in stream_buffer(c, c.array("a", np.uint8), buffer_size=2**17):
        pass
    with pytest.raises(SynthesisError, match="does not fit the 256 KiB local store"):
        c.words()
    with pytest.raises(SynthesisError, match=r"outside 1\.\.1024"):
        unroll(syn_iter(c, 1), 0)


def test_a_block_has_one_body():
    c = ppc.InstructionStream()
    x = var(c, 0)
    block = c.if_(x > 0)
    with block:
        x += 1
    with pytest.raises(SynthesisError, match="has ended already"), block:
        x += 1


def test_offload_does_not_drop_assembled_code():
    c = ppc.assemble("li 3,1")
    for x in var_iter(c, c.array("a", np.int32)):
        x.v = 1
    with pytest.raises(ValueError, match="made of variables and loops"):
        offload(c)
