import importlib
import random
import re

import numpy as np
import pytest
from synth import (
    Fault,
    Processor,
    offload,
    ppc,
    spu,
    syn_iter,
    syn_range,
    var,
    var_iter,
    vmadd,
    vmax,
    vmin,
    zip_iter,
)

MAPPED = "the nest is affine"


@pytest.fixture(scope="module")
def polybench(root):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(root / "examples" / "polybench")
        return importlib.import_module("polybench")


def assert_same(expected, actual, arguments):
    first, second = ([np.copy(x) if np.ndim(x) else x for x in arguments] for _ in range(2))
    assert expected(*first) == actual(*second)
    for x, y in zip(first, second, strict=True):
        np.testing.assert_array_equal(y, x)


def compare(c, *problems):
    """Returns the report."""
    program = offload(c)
    for turn, arguments in enumerate(problems):
        for proc, spus in (Processor(), 8), (Processor(check=True), 1 + 2 * (turn % 2)):
            assert_same(Processor().compile(c), proc.compile(program, n_spus=spus), arguments)
    return program.report()


def integers(*shape, dtype=np.int32):
    return np.random.default_rng(sum(shape)).integers(0, 50, shape).astype(dtype)


@pytest.mark.parametrize("number", range(12))
def test_polybench(polybench, number):
    kernel = polybench.KERNELS[number]
    program = offload(polybench.build(kernel, np.float32))
    assert MAPPED in program.report()
    assert not re.search("cached|stays on the PPE", program.report())
    sequential = Processor().compile(polybench.build(kernel, np.float32, spu.InstructionStream()))
    for size in 0, 1, 2, 13, 67:
        for spus in 1, 3, 8:
            actual = Processor(check=True).compile(program, n_spus=spus)
            assert_same(sequential, actual, polybench.problem(kernel, np.float32, size))
    ppe, *spus = Processor().profile(program, polybench.problem(kernel, np.float32, 67)).workers
    assert sum(each.bytes_put for each in spus) >= 4 * 65
    assert ppe.instructions < sum(each.instructions for each in spus)
    # SPUs and the PPE agree on doubles, and the PPE is quick enough for a size with many tiles.
    c = polybench.build(kernel, np.float64)
    size = 10_007 if kernel is polybench.jacobi_1d else 264
    actual = Processor().compile(offload(c), n_spus=8)
    assert_same(Processor().compile(c), actual, polybench.problem(kernel, np.float64, size))


def random_nest(seed):
    """Subscripts stay inside arrays of 3 * n + 8 a side."""
    draw = random.Random(seed)
    c = ppc.InstructionStream()
    n = c.param("n", draw.choice([np.int32, np.int64]))
    dtypes = [draw.choice([np.int32, np.int32, np.int16, np.uint8, np.int64]) for _ in range(4)]
    arrays = [c.array(f"a{i}", dtype, ndim=2 - i // 3) for i, dtype in enumerate(dtypes)]
    total = var(c, 0)

    def element(array, indices):
        chosen = indices[-array.ndim :] if draw.random() < 0.7 else draw.choices(indices, k=2)
        forms = [lambda i: i] * 8 + [lambda i: 2 * i, lambda i: n - i, lambda i: i + indices[0]]
        shifts = [0, 0, 0, 1, 3]
        chosen = (chosen * 2)[: array.ndim]
        return tuple(draw.choice(forms)(i) + draw.choice(shifts) for i in chosen)

    def value(indices, scalars):
        loads = [(array := draw.choice(arrays))[element(array, indices)] for _ in range(2)]
        return loads[0].astype(np.int64) * 3 + loads[1] + draw.choice([*scalars, indices[-1]])

    def statement(indices, scalars):
        array, kind = draw.choice(arrays), draw.random()
        place, result = element(array, indices), value(indices, scalars)
        if kind < 0.1:
            total.v = total + result
        elif kind < 0.3:
            with c.if_(result & 1 if kind < 0.2 else indices[0] != indices[-1] + 2):
                array[place] = result.astype(array.dtype)
        else:
            array[place] = (array[place] + result if kind < 0.7 else result).astype(array.dtype)

    def nest(indices, scalars, depth):
        shapes = [(n,)] * 5 + [(1, n), (0, n, 2), (n - 1, -1, -1)]
        shapes += [(indices[-1] + 1,), (indices[-1], n)] if indices else []
        for i in syn_range(c, *draw.choice(shapes)):
            own = [*indices, i]
            made = [value(own, scalars)] if depth > 1 and draw.random() < 0.2 else []
            if depth > 1:
                nest(own, scalars + made, depth - 1)
            if depth == 1 or draw.random() < 0.3:
                statement(own, scalars + made)

    for _ in range(draw.choice([1, 1, 2])):
        nest([], [], draw.choice([1, 2, 2, 2, 3]))
    c.ret(total)
    return c, lambda n: [
        n,
        *(integers(*[3 * n + 8] * a.ndim, dtype=a.dtype) for a in arrays),
    ]


@pytest.mark.filterwarnings("ignore::synth.SynthesisWarning")
@pytest.mark.parametrize("first", range(0, 60, 15))
def test_random_nests(first):
    mapped = 0
    for seed in range(first, first + 15):
        c, problem = random_nest(seed)
        mapped += MAPPED in compare(c, *map(problem, (0, 1, 7, 37)))
    assert mapped >= 11


def matrix_product(in_scalar=False):
    c = ppc.InstructionStream()
    A, B, C = (c.array(name, np.float32, ndim=2) for name in "ABC")
    for i in syn_range(c, C.shape[0]):
        for j in syn_range(c, C.shape[1]):
            total = var(c, 0, np.float32) if in_scalar else C[i, j]
            for k in syn_range(c, A.shape[1]):
                if in_scalar:
                    total.v = vmadd(A[i, k], B[k, j], total)
                else:
                    C[i, j] = vmadd(A[i, k], B[k, j], C[i, j])
            if in_scalar:
                C[i, j] = total
    return c


@pytest.mark.parametrize("in_scalar", [False, True])
@pytest.mark.filterwarnings("ignore::synth.SynthesisWarning")
def test_matrix_products_of_any_shape(in_scalar):
    shapes = [(0, 3, 4), (5, 0, 2), (1, 1, 1), (70, 131, 65), (3, 200, 259)]
    problems = [[integers(*s, dtype="f4") for s in ((m, k), (k, n), (m, n))] for m, k, n in shapes]
    assert "totals stay in registers" in compare(matrix_product(in_scalar), *problems)


@pytest.mark.filterwarnings("ignore::synth.SynthesisWarning")
def test_modelled_speed_of_the_matrix_product():
    a, b, out = np.zeros((3, 512, 512), np.float32)
    report = Processor().profile(offload(matrix_product()), [a, b, out], n_spus=8)
    assert 2 * 512**3 / report.seconds >= 160e9


def test_loops_are_fused_and_views_followed():
    c = ppc.InstructionStream()
    a, b, out = (c.array(name, np.int32) for name in ("a", "b", "out"))
    for x, y in zip_iter(c, var_iter(c, a[1:]), var_iter(c, b[:-1])):
        y.v = 2 * x
    for i in syn_iter(c, out.size):
        out[i] = a[::-1][i] + a[-1]
    assert compare(c, [integers(5001), integers(5001), integers(4000)]).count(MAPPED) == 1


def test_scalars_are_expanded_made_private_or_reduced():
    c = ppc.InstructionStream()
    a, out = (c.array(name, np.int32, ndim=2) for name in ("a", "out"))
    scratch, least = var(c, 0, np.int32), var(c, 99, np.int32)
    for i in syn_iter(c, a.shape[0]):
        most, first = var(c, 0, np.int32), out[i, 0] + 1
        for j in syn_iter(c, a.shape[1]):
            most.v = vmax(most, a[i, j])
        for j in syn_iter(c, vmin(a.shape[1], i + 3)):
            scratch.v = most - a[i, j]
            with c.if_(scratch > 5):
                out[i, j] = scratch * first
            least.v = vmin(least, scratch + 2)
    c.ret(least)
    report = compare(c, *([integers(m, n), integers(m, n)] for m, n in ((1, 1), (90, 701))))
    assert "never moved" in report
    assert "stays on the PPE" not in report


@pytest.mark.parametrize(
    ("scalars", "arrays", "outcome"), [(23, 2, MAPPED), (34, 2, MAPPED), (25, 25, "many buffers")]
)
def test_only_buffers_that_move_are_limited(scalars, arrays, outcome):
    c = ppc.InstructionStream()
    out = c.array("out", np.int32, ndim=2)
    inputs = [c.array(f"a{k}", np.int32) for k in range(arrays)]
    for i in syn_iter(c, out.shape[0]):
        held = [var(c, inputs[0][i] + k) for k in range(scalars)]
        for j in syn_iter(c, out.shape[1]):
            out[i, j] = sum(held) + sum(a[j] for a in inputs)
    assert outcome in compare(c, [integers(70, 90), *(integers(90 + k) for k in range(arrays))])


def test_three_dimensions_and_a_whole_array():
    c = ppc.InstructionStream()
    a, b = (c.array(name, np.int16, ndim=3) for name in "ab")
    for i in syn_range(c, 1, a.shape[0]):
        for j in syn_range(c, 1, a.shape[1]):
            for k in syn_iter(c, a.shape[2] - 1):
                b[i, j, k] = a[i - 1, j, k] + a[i, j - 1, k + 1]
    for x in var_iter(c, a):
        x += 1
    problems = (
        [integers(*s, dtype="i2"), integers(*s, dtype="i2")] for s in ((9, 21, 35), (2, 3, 8))
    )
    assert "stays on the PPE" not in compare(c, *problems)


def test_a_wavefront():
    c = ppc.InstructionStream()
    a = c.array("a", np.int32, ndim=2)
    for i in syn_range(c, 1, a.shape[0]):
        for j in syn_range(c, 1, a.shape[1]):
            a[i, j] += a[i - 1, j] ^ a[i, j - 1]
    assert "(wavefront)" in compare(c, [integers(200, 301)])


def shifted_copy():
    c = ppc.InstructionStream()
    a, b = c.array("a", np.int32), c.array("b", np.int32)
    for i in syn_iter(c, a.size):
        a[i] = b[i] + 1
    return c


@pytest.mark.parametrize("shift", [0, 1, 3000])
def test_overlapping_arguments_give_the_sequential_result(any_proc, shift):
    outcomes = []
    for program, options in (shifted_copy(), {}), (offload(shifted_copy()), {"n_spus": 8}):
        both = np.arange(9000, dtype=np.int32)
        any_proc.execute(program, [both[shift:][:5000], both[:5000]], **options)
        outcomes.append(both)
    np.testing.assert_array_equal(*outcomes)


def test_a_subscript_out_of_bounds_faults(proc):
    with pytest.raises(Fault, match="index 99 is outside array 'b'"):
        proc.execute(offload(shifted_copy()), [integers(100), integers(99)], n_spus=8)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (lambda c, a, i: a.__setitem__(i, a[a[i]]), r"line \d+ has a subscript of 'a' that is not"),
        (lambda c, a, i: a.__setitem__(i, a[i] + a[i - 1]), "dependences keep every loop"),
        (lambda c, a, i: [a.__setitem__(j, 1) for j in syn_iter(c, a[i])], "bound that is not"),
    ],
)
def test_the_report_says_what_stopped_a_nest(body, reason):
    c = ppc.InstructionStream()
    a = c.array("a", np.int32)
    for i in syn_range(c, 1, a.size):
        body(c, a, i)
    assert re.search("stays on the PPE: .*" + reason, compare(c, [integers(60)]))


def test_a_nest_that_is_too_costly_to_analyse():
    c = ppc.InstructionStream()
    a, n, draw = c.array("a", np.int32, ndim=2), c.param("n", np.int64), random.Random(0)

    def nest(indices):
        if len(indices) < 6:
            for i in syn_iter(c, n):
                nest([*indices, i])
            return
        for _ in range(12):
            at = [sum(draw.randrange(1, 7) * i for i in indices) for _ in range(4)]
            a[at[0], at[1]] += a[at[2], at[3]]

    nest([])
    assert "too costly to analyse" in compare(c, [integers(40, 40), 2])
