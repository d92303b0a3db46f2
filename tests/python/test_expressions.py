"""Random expression trees against NumPy, and the SPU's floats against exact fractions."""

import operator
import os
import random
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest
import synth
from spu_floats import Single, flushed, single_bits, single_value, ulps
from synth import ppc, spu, var_iter, vec_iter, vmadd, zip_iter

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
FLOATS = [np.dtype("f4"), np.dtype("f8")]
DTYPES = [*INTEGERS, *FLOATS, np.dtype(bool)]
TREES = int(os.environ.get("SYNTH_TREES", 400))
each_iterator = pytest.mark.parametrize("iterator", [var_iter, vec_iter])

# Each operation as (staged, NumPy).
OPERATORS = (
    "add sub mul truediv floordiv mod and_ or_ xor lshift rshift lt le gt ge eq ne neg abs inv"
)
OPERATIONS = {name: (getattr(operator, name),) * 2 for name in OPERATORS.split()} | {
    "min": (synth.vmin, np.minimum),
    "max": (synth.vmax, np.maximum),
    "where": (synth.selb, np.where),
    "sqrt": (synth.sqrt, np.sqrt),
    "popcount": (
        synth.popcount,
        lambda x: np.bitwise_count(x.view(f"u{x.itemsize}")).astype(x.dtype),
    ),
}
ARITY = {"neg": 1, "abs": 1, "inv": 1, "sqrt": 1, "popcount": 1, "where": 3, "astype": 1, "view": 1}
EXACT_IN_SPU_DOUBLES = {"add", "sub", "mul", "truediv", "sqrt", "lt", "le", "gt", "ge", "eq", "ne"}


def samples(rng, dtype, count=37):
    """Random bits, small numbers and the edges of the type."""
    if dtype.kind == "b":
        return rng.integers(0, 2, count).astype(bool)
    if dtype.kind == "f":
        info = np.finfo(dtype)
        edges = [0, -0.0, 1, -1, np.inf, -np.inf, np.nan, info.max, info.tiny, info.tiny / 8]
        small = rng.integers(-300, 300, count) / rng.choice([1, 4, 7], count)
    else:
        info = np.iinfo(dtype)
        edges = [0, 1, info.min, info.max, info.max - 1, info.min + 1, 8 * dtype.itemsize]
        small = rng.integers(-9, 70, count)
    noise = rng.integers(0, 256, count * dtype.itemsize, "u1").view(dtype)
    edge = rng.choice(np.array(edges, dtype), count)
    return np.choose(rng.integers(0, 4, count), [noise, edge, *[small.astype(dtype)] * 2])


def run_elementwise(proc, isa, iterator, formula, inputs, dtype):
    c = isa.InstructionStream()
    out = np.zeros(len(inputs[0]), dtype)
    for *xs, r in zip_iter(c, *(iterator(c, a) for a in [*inputs, out])):
        value = formula(*xs)
        assert value.dtype == dtype
        r.v = value
    proc.execute(c)
    return out


def assert_same(actual, expected, note=""):
    np.testing.assert_array_equal(actual, expected, note)
    numbers = ~np.isnan(expected)
    assert actual[numbers].tobytes() == expected[numbers].tobytes(), note


def is_defined(isa, name, values, result):
    """Whether NumPy has one answer, and it is the one that the processor owes."""
    arrays = [v for v in values if isinstance(v, np.ndarray)]
    kinds = [a.dtype for a in [*arrays, result]]
    if any(k.kind not in "iufb" or k == "f2" for k in kinds) or (
        name == "popcount" and result.dtype.kind in "bf"
    ):
        return False
    first = arrays[0]
    if name == "astype" and first.dtype.kind == "f" and result.dtype.kind in "iu":
        info = np.iinfo(result.dtype)
        if not np.all((first >= info.min * 0.99) & (first < info.max * 0.99)):
            return False
    if name == "view" and first.dtype.kind == "f" and np.isnan(first).any():
        return False  # payloads differ
    if (
        name in ("min", "max")
        and result.dtype.kind == "f"
        and np.any(
            (values[0] == 0) & (values[1] == 0) & (np.signbit(values[0]) != np.signbit(values[1]))
        )
    ):
        return False
    if name == "where" and result.dtype.kind in "iu":  # NumPy wraps a literal here alone
        info = np.iinfo(result.dtype)
        if not all(info.min <= v <= info.max for v in values[1:] if isinstance(v, int)):
            return False
    if isa is ppc:
        return True
    has_denormals = any(np.any((flushed(a) == 0) & (a != 0)) for a in arrays)
    return "f4" not in kinds and (name in EXACT_IN_SPU_DOUBLES or not has_denormals)


def grow(choose, isa, nodes):
    """A new node on top of the others, or None if the choice has no meaning."""
    name = choose.choice([*OPERATIONS, "astype", "astype", "view"])
    parts = [
        choose.choice(nodes[-3:] if choose.random() < 0.6 else nodes)
        for _ in range(ARITY.get(name, 2))
    ]
    if len(parts) > 1 and choose.random() < 0.3:
        number = choose.choice(
            [0, 1, 2, 3, 7, 8, 16, 31, 100, 255, 511, 512, 32768, 2**40, -1, -5, -512, 0.5, -2.25]
        )
        parts[choose.randrange(len(parts) - 2, len(parts))] = SimpleNamespace(
            value=number, text=repr(number), stage=lambda xs: number
        )
    values = [part.value for part in parts]
    label = name
    if name in OPERATIONS:
        staged, plain = OPERATIONS[name]
    else:
        dtype = choose.choice(
            [
                d
                for d in DTYPES
                if name == "astype"
                or (d.itemsize == values[0].itemsize and "b" not in (d.kind, values[0].dtype.kind))
            ]
            or [None]
        )
        if dtype is None:
            return None
        staged = plain = operator.methodcaller(name, dtype)
        label = f"{name}[{dtype}]"
    seen = [
        flushed(v)
        if isa is spu and name in EXACT_IN_SPU_DOUBLES and isinstance(v, np.ndarray)
        else v
        for v in values
    ]
    try:
        result = plain(*seen)
    except (TypeError, OverflowError):
        return None
    if not is_defined(isa, name, values, result):
        return None
    return SimpleNamespace(
        value=result,
        text=f"{label}({', '.join(part.text for part in parts)})",
        stage=lambda xs: staged(*[part.stage(xs) for part in parts]),
    )


@each_iterator
@np.errstate(all="ignore")
def test_random_trees_equal_numpy(proc, isa, iterator):
    for seed in range(TREES):
        choose, rng = random.Random(seed), np.random.default_rng(seed)
        usable = [d for d in DTYPES if isa is ppc or d != "f4"]
        dtypes = choose.choices(usable, k=3) if seed % 2 else [choose.choice(usable)] * 3
        inputs = [samples(rng, dtype) for dtype in dtypes]
        nodes = [
            SimpleNamespace(value=a, text=f"{a.dtype}#{i}", stage=operator.itemgetter(i))
            for i, a in enumerate(inputs)
        ]
        size = 4 + seed % 7
        while len(nodes) < size:
            nodes += filter(None, [grow(choose, isa, nodes)])
        root = nodes[-1]
        actual = run_elementwise(
            proc, isa, iterator, lambda *xs, f=root.stage: f(xs), inputs, root.value.dtype
        )
        assert_same(actual, root.value, f"seed {seed}: {root.text}")


@each_iterator
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@np.errstate(all="ignore")
def test_each_operation_on_each_type(proc, isa, iterator, dtype):
    rng = np.random.default_rng(1)
    for name, (staged, plain) in OPERATIONS.items():
        inputs = [samples(rng, dtype, 301) for _ in range(ARITY.get(name, 2))]
        if isa is spu:
            inputs = [flushed(a) for a in inputs]
        if name in ("min", "max") and dtype.kind == "f":
            inputs = [a + 0 for a in inputs]  # no negative zero
        try:
            expected = plain(*inputs)
        except TypeError:
            continue
        if is_defined(isa, name, inputs, expected):
            assert_same(
                run_elementwise(proc, isa, iterator, staged, inputs, expected.dtype), expected, name
            )


@each_iterator
@pytest.mark.parametrize("source", DTYPES, ids=str)
@np.errstate(all="ignore")
def test_each_conversion(proc, isa, iterator, source):
    for target in DTYPES:
        values = samples(np.random.default_rng(2), source, 301)
        if source.kind in "iu" and source.itemsize == 8:
            values[:3] = [2**62 + 2**38 + 1, 2**53 + 1, 2**24 + 1]  # wrong if rounded twice
        if source.kind == "f" and target.kind in "iu":
            info = np.iinfo(target)
            values = np.where(
                (values >= info.min * 0.99) & (values < info.max * 0.99), values, 0
            ).astype(source)
            values[0] = info.max * 0.98
        if isa is spu and source.kind == "f":
            values = np.where(
                np.isfinite(values) & (abs(values) >= np.finfo(source).tiny), values, 0
            ).astype(source)
        expected = values.astype(target)
        if isa is spu and target == "f4":
            expected = np.array([single_bits(Fraction(v)) for v in values.tolist()], "u4").view(
                "f4"
            )
        actual = run_elementwise(
            proc, isa, iterator, operator.methodcaller("astype", target), [values], target
        )
        assert actual.tobytes() == expected.tobytes() or np.array_equal(
            actual, expected, equal_nan=isa is ppc
        ), target


def spu_words(rng, shape):
    exponents = [0, 1, 2, 63, 64, 103, 126, 127, 127, 128, 128, 151, 190, 191, 254, 255]
    fractions = np.where(
        rng.random(shape) < 0.3,
        rng.choice([0, 1, 0x400000, 0x7FFFFF], shape),
        rng.integers(0, 1 << 23, shape),
    )
    return (
        rng.integers(0, 2, shape) << 31 | rng.choice(exponents, shape) << 23 | fractions
    ).astype("u4")


SINGLE_OPERATIONS = [
    (f, f, 2) for f in (operator.add, operator.sub, operator.mul, operator.truediv)
] + [
    (operator.neg, operator.neg, 1),
    (abs, abs, 1),
    (synth.sqrt, Single.sqrt, 1),
    (synth.vmin, lambda x, y: x if x < y else y, 2),
    (synth.vmax, lambda x, y: x if x > y else y, 2),
    (vmadd, lambda x, y, z: Single.of(x.value * y.value + z.value), 3),
    (lambda x, y: synth.selb(x <= y, 3 - x, y * 0.5), lambda x, y: y * 0.5 if x > y else 3 - x, 2),
]


@each_iterator
def test_random_trees_of_spu_singles_equal_the_exact_model(proc, iterator):
    for seed in range(TREES // 8):
        choose = random.Random(seed)
        words = spu_words(np.random.default_rng(seed), (3, 9))
        steps = []
        for count in range(3, 4 + seed % 4):
            *functions, arity = choose.choice(SINGLE_OPERATIONS)
            steps.append((functions, [count - 1, *choose.choices(range(count), k=arity - 1)]))

        def evaluate(side, values, steps=steps):
            for functions, operands in steps:
                values = [*values, functions[side](*(values[i] for i in operands))]
            return values[-1]

        expected = [evaluate(1, list(map(Single, column))).bits for column in words.T.tolist()]
        actual = run_elementwise(
            proc, spu, iterator, lambda *xs: evaluate(0, xs), list(words.view("f4")), "f4"
        )
        assert actual.view("u4").tolist() == expected, seed


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@np.errstate(all="ignore")
def test_division_and_sqrt_are_correctly_rounded(proc, isa, dtype):
    if isa is spu and dtype == "f4":
        x, y = spu_words(np.random.default_rng(3), (2, 300))
        quotients = run_elementwise(
            proc, spu, vec_iter, operator.truediv, [x.view("f4"), y.view("f4")], "f4"
        )
        assert quotients.view("u4").tolist() == [
            (Single(a) / Single(b)).bits for a, b in zip(x.tolist(), y.tolist(), strict=True)
        ]
        return
    rng = np.random.default_rng(3)
    x, y = rng.integers(0, 256, (2, 50 * TREES * dtype.itemsize), "u1").view(dtype)
    if isa is spu:
        x, y = flushed(x), flushed(y)
    assert_same(run_elementwise(proc, isa, vec_iter, operator.truediv, [x, y], dtype), x / y)
    assert_same(run_elementwise(proc, isa, vec_iter, synth.sqrt, [x], dtype), np.sqrt(x))


@each_iterator
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@np.errstate(all="ignore")
def test_exp_and_log_are_within_two_ulps(proc, isa, iterator, dtype):
    rng = np.random.default_rng(4)
    info = np.finfo(dtype)
    lowest = np.log(info.tiny) + (0.01 if isa is spu else -20)
    x = np.concatenate(
        [rng.uniform(lowest, np.log(info.max) - 0.01, 10 * TREES), rng.normal(size=10 * TREES)]
    ).astype(dtype)
    assert (
        ulps(
            run_elementwise(proc, isa, iterator, synth.exp, [x], dtype),
            np.exp(x.astype("g")),
            dtype,
        )
        <= 2
    )
    y = np.concatenate([np.exp(x), 1 + x[-999:] / 1000])
    y = y[y > 0]
    assert (
        ulps(
            run_elementwise(proc, isa, iterator, synth.log, [y], dtype),
            np.log(y.astype("g")),
            dtype,
        )
        <= 2
    )
    if isa is ppc or dtype == "f8":
        edges = np.array([0, -0.0, np.inf, -np.inf, np.nan, -1e30], dtype)
        assert_same(run_elementwise(proc, isa, iterator, synth.exp, [edges], dtype), np.exp(edges))
        assert_same(run_elementwise(proc, isa, iterator, synth.log, [edges], dtype), np.log(edges))


def test_the_model_truncates_and_saturates():
    assert (Single(0x3F800000) + Single(0x33C00000)).bits == 0x3F800000
    assert (Single(0x7F800000) * 2).bits == 0x7FFFFFFF
    assert single_value(0x7F800000) == 2**128


@each_iterator
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@np.errstate(all="ignore")
def test_division_by_constants(proc, isa, iterator, dtype):
    rng, info = np.random.default_rng(5), np.iinfo(dtype)
    values = samples(rng, dtype, 301)
    for divisor in [
        info.min,
        info.max,
        3,
        7,
        64,
        info.max // 2 + 2,
        *samples(rng, dtype, 12).tolist(),
    ]:
        for op in (operator.floordiv, operator.mod):
            actual = run_elementwise(
                proc, isa, iterator, lambda x, f=op, d=divisor: f(x, d), [values], dtype
            )
            assert_same(actual, op(values, divisor), str(divisor))


@each_iterator
@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_quotients_that_are_whole_or_just_short(proc, isa, iterator, dtype):
    rng, most = np.random.default_rng(6), np.iinfo(dtype).max
    divisors = np.geomspace(1, most, 20_000).round().astype(dtype)
    multiples = divisors * rng.integers(1, most // divisors, endpoint=True).astype(dtype)
    for values in (
        multiples,
        multiples - 1,
        most // divisors * divisors,
        np.full_like(divisors, most),
    ):
        actual = run_elementwise(proc, isa, iterator, operator.floordiv, [values, divisors], dtype)
        assert_same(actual, values // divisors, dtype)
