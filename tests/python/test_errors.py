"""Each mistake gets an error that names its cause, and the processor works afterwards."""

import operator
import sys

import numpy as np
import pytest
from synth import (
    Fault,
    SynthesisError,
    SynthesisWarning,
    load_elf,
    offload,
    parallel,
    ppc,
    reduce_add,
    simdize,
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
        ([[1, 2], 1], TypeError, "parameter 'a': expected a number or a NumPy array, not list"),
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


@pytest.mark.parametrize("in_subroutine", [False, True])
def test_a_python_return_under_if_is_refused(isa, in_subroutine):
    c = isa.InstructionStream()

    def magnitude(x):
        with c.if_(x < 0):
            return -x
        return x

    line = magnitude.__code__.co_firstlineno + 1
    with pytest.raises(SynthesisError, match=rf"test_errors.py:{line}: .*`return`.*c\.ret"):
        (c.subroutine(np.int32)(magnitude) if in_subroutine else magnitude)(c.param("k", np.int32))


def test_a_python_continue_after_staged_work_is_refused():
    c = ppc.InstructionStream()
    total = var(c, 0)
    with pytest.raises(SynthesisError, match=r"c\.continue_\(\)"):
        for i in syn_iter(c, 3):
            with c.if_(i == 0):
                total += 5
            with c.else_(), c.if_(i == 1):
                total += 7
                continue
            total += i


def test_a_python_break_from_an_unrolled_search_is_refused():
    c = ppc.InstructionStream()
    a, found = c.array("a", np.int32), var(c, -1)
    with pytest.raises(SynthesisError, match="`break`"):
        for k in range(4):
            with c.if_(a[k] == 7):
                found.v = k
                break


def test_python_jumps_that_skip_nothing_or_depend_on_python_are_kept(proc):
    c = ppc.InstructionStream()
    total = var(c, 0)

    def add(amount):
        with c.if_(total < 100):
            total.v += amount
            return total

    for k in range(4):
        with c.if_(total >= 0):
            total += 10
            if k == 1:
                continue
        with c.if_(total >= 0):
            add(k)
            continue
    c.ret(total)
    assert proc.execute(c) == 45


def test_an_empty_branch_is_warned_of_unless_an_else_follows(proc):
    c = ppc.InstructionStream()
    total = var(c, 0)
    with c.if_(total > 0):
        pass
    with c.else_():
        total += 1
    proc.compile(c)
    with c.if_(total == 1):
        pass
    with pytest.warns(SynthesisWarning, match="records nothing.* selb"):
        proc.compile(c)


def test_what_was_left_open_says_why(isa):
    c = isa.InstructionStream()
    line = next_line()
    c.if_(var(c, 1))
    with pytest.raises(SynthesisError, match=line + ".*lacks its `with`"):
        c.words()
    c = isa.InstructionStream()
    a, b = c.array("a", np.int32), c.array("b", np.int32)
    line = next_line()
    for x, y in zip(var_iter(c, a), var_iter(c, b), strict=False):
        x.v = y
    with pytest.raises(SynthesisError, match=line + "several .* write zip_iter"):
        c.words()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda c, a: ppc.addi(3, 3, 70000), "outside -32768"),
        (lambda c, a: ppc.mtctr(), "takes 1 operand, not 0"),
        (lambda c, a: a[..., 0], "write `:`"),
        (lambda c, a: a[0, 0], "has 1 dimension, and is given 2 subscripts"),
        (lambda c, a: c.ret((a[0], a[1])), "through an array"),
        (lambda c, a: c.ret(a), "subscript the array"),
        (lambda c, a: reduce_add(a), "var_iter or vec_iter"),
        (lambda c, a: np.sqrt(a[0]), r"write synth\.sqrt"),
        (lambda c, a: np.add(a[0], 1), "write an operator"),
        (lambda c, a: syn_range(c, 0, 9, a[0]), "the step of a loop must be an int"),
        (lambda c, a: parallel(range(3)), "parallel takes synthetic iterators"),
        (lambda c, a: unroll(range(3), 2), "unroll takes synthetic iterators"),
        (lambda c, a: simdize(a), "simdize takes synthetic iterators"),
    ],
)
def test_a_mistake_names_its_line_and_a_remedy(mistake, message):
    c = ppc.InstructionStream()
    line = rf"test_errors\.py:{mistake.__code__.co_firstlineno}: "
    with pytest.raises((TypeError, SynthesisError), match=line + ".*" + message):
        mistake(c, c.array("a", np.int32))


@pytest.mark.parametrize("name", ["sub", "mul", "floordiv", "lshift", "and_", "lt", "eq"])
@pytest.mark.parametrize("number", [np.int16(7), np.True_])
def test_a_numpy_scalar_on_the_left_keeps_its_type(name, number):
    c = ppc.InstructionStream()
    apply = getattr(operator, name)
    assert apply(number, var(c, 2, np.int8)).dtype == apply(number, np.int8(2)).dtype


def test_calls_with_the_wrong_kind_of_object(proc):
    c = ppc.InstructionStream()
    c.ret(c.array("a", np.int32)[1])
    kernel = proc.compile(c)
    for call in proc.execute, proc.compile, proc.profile, proc.debug:
        with pytest.raises(TypeError, match="not Kernel; call a compiled kernel itself"):
            call(kernel)
    for call in (lambda: kernel([1]), lambda: kernel(a=[1])):
        with pytest.raises(TypeError, match="parameter 'a': "):
            call()
    with pytest.raises(TypeError, match=r"takes 1 argument \(a\)"):
        kernel()
    with pytest.raises(Fault, match=r"which has 1 element\b"):
        kernel(np.zeros(1, np.int32))
    with pytest.raises(TypeError, match="a path or the bytes of a file, not int"):
        load_elf(3)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_the_length_of_array_at_does_not_wrap(proc, dtype):
    c = spu.InstructionStream()
    address = c.array("a", np.int8).address
    with pytest.raises(SynthesisError, match="array_at is too large"):
        c.array_at(address, np.int8, 2**31)
    c.ret(c.array_at(address, np.int8, c.param("n", dtype)).size)
    values = np.zeros(16, np.int8)
    assert proc.execute(c, [values, 2_000_000_000]) == 2_000_000_000
    for length in 2**31, 2**32 + 5, np.iinfo(dtype).max:
        with pytest.raises(Fault, match="array_at is too large"):
            proc.execute(c, [values, length])
    if dtype is np.int64:
        assert proc.execute(c, [values, 5 - 2**32]) == 0
