"""Branches, loops and subroutines. Random programs run staged and as plain Python."""

import os
import random

import numpy as np
import pytest
from synth import (
    SynthesisError,
    ppc,
    reduce_any,
    spu,
    syn_iter,
    syn_range,
    unroll,
    var,
    var_iter,
    vec_iter,
    vector,
)

PROGRAMS = int(os.environ.get("SYNTH_PROGRAMS", 150))


class Writer:
    """Writes one random program twice: for a stream, and for Python to run."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.staged, self.plain = [], []
        self.variables = [f"v{i}" for i in range(self.random.choice([2, 4, 40]))]
        self.functions = []
        self.serial = 0

    def name(self):
        self.serial += 1
        return f"t{self.serial}"

    def write(self, depth, staged, plain=None):
        self.staged.append("    " * depth + staged)
        self.plain.append("    " * depth + (plain or staged))

    def value(self, names, size=2):
        pick = self.random.choice
        if size == 0:
            return pick(names)
        x, y = self.value(names, size - 1), self.value(names, size - 1)
        calls = [f"{f}({x} & 255, {y} & 255)" for f in self.functions]
        return pick(
            [
                f"({x} + {y})",
                f"({x} - 3)",
                f"({x} ^ {y})",
                f"({x} * 5)",
                f"({x} >> 1)",
                x,
                f"(a[{x} & 7] + {y})",
                f"({x} % 7)",
                *calls,
            ]
        )

    def condition(self, names):
        def one():
            relation = self.random.choice(["<", "==", ">=", "!="])
            return f"({self.value(names, 1)} & 7 {relation} {self.value(names, 0)} & 7)"

        return self.random.choice([one(), f"{one()} & {one()}", f"{one()} | {one()}"])

    def block(self, depth, names, targets, in_loop, can_return):
        names = list(names)
        for _ in range(self.random.randint(1, 4)):
            kinds = ["assign", "assign", "keep", "store"] + ["if", "for", "while", "each"] * (
                depth < 4
            )
            kind = self.random.choice(kinds + ["leave"] * (in_loop or can_return))
            new, value = self.name(), self.value(names)
            inner = {
                "targets": targets,
                "in_loop": in_loop or kind != "if",
                "can_return": can_return,
            }
            if kind == "assign":
                target = self.random.choice(targets)
                self.write(depth, f"{target}.v = {value} & 0xFFFF", f"{target} = {value} & 0xFFFF")
            elif kind == "keep":
                self.write(depth, f"{new} = ({value} + 0) & 0xFFFF")
                names.append(new)
            elif kind == "store":
                self.write(depth, f"a[{self.value(names, 0)} & 7] = {value} & 0xFFFF")
            elif kind in ("if", "leave"):
                condition = self.condition(names)
                self.write(depth, f"with c.if_({condition}):", f"if {condition}:")
                if kind == "leave":
                    ways = [("c.break_()", "break"), ("c.continue_()", "continue")] * (3 * in_loop)
                    self.write(
                        depth + 1,
                        *self.random.choice(
                            ways + [(f"c.ret({value} + 0)", f"return {value}")] * can_return
                        ),
                    )
                    continue
                self.block(depth + 1, names, **inner)
                if self.random.random() < 0.5:
                    self.write(depth, "with c.else_():", "else:")
                    self.block(depth + 1, names, **inner)
            elif kind == "while":
                self.write(depth, f"{new} = var(c, {value} & 3)", f"{new} = {value} & 3")
                self.write(depth, f"with c.while_(lambda: {new} > 0):", f"while {new} > 0:")
                self.write(depth + 1, f"{new} -= 1")
                self.block(depth + 1, [*names, new], **inner)
            else:
                bounds = self.random.choice([f"{value} & 3", f"5, {value} & 7, -2", "1, 4"])
                staged, plain = (
                    (f"syn_range(c, {bounds})", f"range({bounds})")
                    if kind == "for"
                    else ("var_iter(c, b)", "b")
                )
                self.write(
                    depth,
                    f"for {new} in unroll({staged}, {self.random.choice([1, 1, 2, 3])}):",
                    f"for {new} in {plain}:",
                )

                self.block(depth + 1, [*names, new], **inner)

    def program(self):
        self.write(0, "def kernel(c, a, b):")
        for i, v in enumerate(self.variables):
            self.write(1, f"{v} = var(c, {i + 1})", f"{v} = {i + 1}")
        for _ in range(self.random.randint(0, 2)):
            f, own = self.name(), self.name()
            self.write(1, "@c.subroutine(np.int64, np.int64)", "pass")
            self.write(1, f"def {f}(x, y):")
            self.write(2, f"{own} = var(c, x)", f"{own} = x")
            self.block(2, ["x", "y", own, *self.variables], [own], False, False)
            self.write(2, f"return {own} + y")
            self.functions.append(f)
        self.block(1, self.variables, self.variables, False, True)
        total = " + ".join(f"{v} * {i + 1}" for i, v in enumerate(self.variables))
        self.write(1, f"c.ret({total})", f"return {total}")
        return "\n".join(self.staged), "\n".join(self.plain)


def define(source):
    names = {"np": np, "var": var, "var_iter": var_iter, "syn_range": syn_range, "unroll": unroll}
    exec(source, names)
    return names["kernel"]


@pytest.mark.filterwarnings("ignore::synth.SynthesisWarning")
def test_random_programs_do_what_python_does(proc, isa):
    for seed in range(PROGRAMS):
        staged, plain = Writer(seed).program()
        c = isa.InstructionStream()
        a, b = np.arange(8) * 3, np.array([4, 9, 2])
        expected = a.tolist()
        define(staged)(c, c.array(a), b)
        assert proc.execute(c) == define(plain)(None, expected, b.tolist()), (
            f"seed {seed}\n{staged}"
        )
        assert a.tolist() == expected, f"seed {seed}\n{staged}"


def test_a_subroutine_is_emitted_once_and_keeps_its_callers_values(proc, isa):
    c = isa.InstructionStream()

    @c.subroutine((np.float32, 4), np.int32)
    def scaled(v, n):
        result = vector(c, v)
        for _ in syn_iter(c, n):
            for _ in range(100):
                result += 1
        return result

    c.ret(sum([scaled(vector(c, [1.0, 2, 3, 4]), i % 3) for i in range(200)]))
    assert proc.execute(c).tolist() == [200 * x + 100 * 199 for x in (1, 2, 3, 4)]
    assert len(c.words()) < 200 * 100 / 2


def test_a_subroutine_can_write_to_an_array(proc, isa):
    c = isa.InstructionStream()
    a = c.array("a", np.int32)

    @c.subroutine(np.int32)
    def add(n):
        for x in vec_iter(c, a):
            x += n

    assert add(1) is None
    add(a[0])
    values = np.arange(5, dtype="i4")
    proc.execute(c, params=[values])
    assert values.tolist() == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("iterator", [var_iter, vec_iter])
@pytest.mark.parametrize("leave", [lambda c: c.break_(), lambda c: c.ret(1)])
def test_leaving_keeps_what_the_loop_has_written(proc, isa, iterator, leave):
    c = isa.InstructionStream()
    for x in unroll(iterator(c, c.array("a", np.int32)), 2):
        with c.if_(reduce_any(x == 5000) if x.lanes > 1 else x == 5000):
            leave(c)
        x.v = -1
    c.ret(0)
    values = np.arange(20000, dtype="i4")
    proc.execute(c, params=[values])
    assert values.tolist() == [-1] * 5000 + list(range(5000, 20000))


def test_branches_beyond_the_reach_of_a_conditional_branch(proc):
    c = ppc.InstructionStream()
    total, n = var(c, 0), var(c, c.param("n", np.int64))
    with c.while_(lambda: n > 0):
        n -= 1
        for _ in syn_iter(c, 2):
            with c.if_(n != 1):
                for _ in range(9000):
                    total.v = total * 1 + n
    c.ret(total)
    assert [proc.execute(c, params=[n]) for n in (0, 3)] == [0, 36000]


def else_alone(c, x):
    with c.if_(x):
        pass
    x += 1
    c.else_()


def assignment_in_subroutine(c, x):
    c.subroutine()(lambda: setattr(x, "v", 1))


def result_on_one_path(c, x):
    with c.if_(x):
        c.ret(1)


def barrier_for_some(c, x):
    with c.if_(c.rank == 0):
        c.barrier()


def barrier_after_some_left(c, x):
    with c.if_(c.rank == 0):
        c.ret(1)
    c.barrier()


def break_for_some(c, x):
    with c.while_(lambda: x < 3):
        c.barrier()
        with c.if_(c.rank == 0):
            c.break_()


@pytest.mark.parametrize(
    ("build", "text"),
    [
        (else_alone, "right after an if_"),
        (assignment_in_subroutine, "return the value"),
        (result_on_one_path, "some paths only"),
        (barrier_for_some, "all workers must reach"),
        (barrier_after_some_left, "all workers must reach"),
        (break_for_some, "only some workers would leave"),
        (lambda c, x: c.break_(), "need a synthetic loop"),
        (lambda c, x: c.if_(x), "lacks its `with`"),
        (lambda c, x: c.if_(vector(c, 1) > x), "reduce_any"),
        (lambda c, x: range(x), "write syn_range"),
        (lambda c, x: setattr(x + 1, "v", 2), "cannot be assigned to"),
    ],
)
def test_misuse_is_explained(build, text):
    c = spu.InstructionStream()
    with pytest.raises(SynthesisError, match=f"test_control.py:.*{text}"):
        build(c, var(c, 0))
        c.words()


def test_while_takes_a_function():
    c = ppc.InstructionStream()
    with pytest.raises(TypeError, match="lambda"):
        c.while_(var(c, 0) < 1)
