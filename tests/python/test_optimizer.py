"""The optimiser changes no result, and makes what the hardware needs."""

import os
import random
import re

import numpy as np
import pytest
import synth
from synth import Processor, SynthesisError, schedule, spu, var, vec_iter, zip_iter

PROGRAMS = int(os.environ.get("SYNTH_RANDOM_PROGRAMS", 1500))
DATA, DATA_WORDS = 0x10000, 0x4000
BINARY = "a ah sf and or xor nand cg ceq cgt clgth rot shl mpy mpyh fa fm fs fcgt rotqby absdb dfa"
IN_PLACE = "addx sfx mpyhha dfma"


class RandomSource:
    """Loops with streams that may overlap, short branches, calls and halts that never fire."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.registers = range(3, 3 + self.random.choice([3, 6, 12, 30]))
        self.operations = self.random.sample(BINARY.split(), 4)
        self.labels = 0
        self.lines = [f"lqa ${n},{DATA + 16 * n}" for n in self.registers]
        for _ in range(self.random.randint(1, 3)):
            self.random.choice([self.loop, self.loop, self.loop, self.nest, self.mixed])()
        self.lines += ["stop 1", "sub:"]
        self.straight()
        self.lines.append("bi $0")

    def register(self):
        return f"${self.random.choice(self.registers)}"

    def label(self):
        self.labels += 1
        return f".L{self.labels}"

    def operation(self):
        a, b, c, d = (self.register() for _ in range(4))
        return self.random.choice(
            [f"{self.random.choice(self.operations)} {a},{b},{c}"] * 6
            + [
                f"{self.random.choice(['fma', 'shufb', 'selb'])} {a},{b},{c},{d}",
                f"{self.random.choice(IN_PLACE.split())} {a},{b},{c}",
                f"lr {a},{b}",
                f"ai {a},{a},3",
                f"a {a},{b},${self.random.choice([40, 41, 50])}",
            ]
        )

    def access(self):
        pointer = self.random.choice([40, 41, 42])
        offset = self.random.choice([0, 0, 0, 16, -16, 48])
        kind = self.random.choice(["lq", "lq", "stq"])
        places = [f"d {self.register()},{offset}(${pointer})"] * 8
        places += [f"x {self.register()},${pointer},$43", f"a {self.register()},{DATA + 0x8000}"]
        return kind + self.random.choice(places)

    def straight(self, most=12, memory=True):
        choices = [self.operation] * 12 + [self.access] * 6 * memory + [lambda: "heqi $0,$43,1"]
        self.lines += [self.random.choice(choices)() for _ in range(self.random.randint(1, most))]

    def branch(self, depth=0):
        other, end = self.label(), self.label()
        kind = self.random.choice(["brz", "brnz", "brhz", "brhnz"])
        self.lines += [f"andi $44,{self.register()},0x41", f"{kind} $44,{other}"]
        self.straight(3, self.random.random() < 0.2)
        if depth == 0 and self.random.random() < 0.2:
            self.branch(1)
        if self.random.random() < 0.5:
            self.lines.append(f"{other}:")
            return
        self.lines += [f"br {end}", f"{other}:"]
        self.straight(3, False)
        self.lines.append(f"{end}:")

    def point(self):
        for pointer in (40, 41, 42):
            place = self.random.choice([0x4000, 0x8000, 0xC000])
            near = self.random.choice([0, 0, 4, 16, 32, 80, 160, 400, 1024])
            self.lines.append(f"ila ${pointer},{DATA + place + near}")
        self.lines.append("il $43,32")

    def mixed(self):
        self.point()
        for _ in range(3):
            self.random.choice([self.straight, self.branch, lambda: self.straight(80)])()
        self.lines.append("brsl $0,sub")

    def loop(self):
        self.point()
        top, trips = self.label(), self.random.choice([1, 2, 3, 4, 5, 6, 7, 8, 9, 40])
        start, *step, close = self.random.choice(
            [
                [f"il $50,{trips}", "ai $50,$50,-1", f"brnz $50,{top}"],
                [f"il $50,{trips}", "ai $50,$50,-1", "cgti $51,$50,0", f"brnz $51,{top}"],
                ["il $50,1", f"ceqi $51,$50,{trips}", "ai $50,$50,1", f"brz $51,{top}"],
            ]
        )
        self.lines += [start, f"{top}:"]
        first = len(self.lines)
        self.straight(self.random.choice([4, 12, 40]))
        usual = self.random.choice([16, 16, 16, 32, -16, 4])
        for pointer in (40, 41, 42):
            by = self.random.choice([usual] * 8 + [0, 48])
            self.lines.insert(
                self.random.randint(first, len(self.lines)), f"ai ${pointer},${pointer},{by}"
            )
        if self.random.random() < 0.3:
            self.branch()
        self.lines += [*step, close]

    def nest(self):
        top = self.label()
        self.lines += ["il $52,3", f"{top}:"]
        self.loop()
        self.lines += ["ai $52,$52,-1", f"brnz $52,{top}"]


def final_state(proc, c, data, names):
    thread = proc.spu()
    thread.load(c)
    thread.write_local_store(DATA, data)
    thread.start()
    assert thread.join(timeout=10) == 1
    registers = thread.read_registers()
    memory = thread.read_local_store(DATA, np.uint32, DATA_WORDS)
    return {name: registers[name] for name in names}, memory.tobytes()


def count_loops(c):
    """A pipelined loop keeps its plain form too, for short runs."""
    branches = (each for each in synth.preview(c).instructions if each.text.startswith("br"))
    return sum(int(each.text.split("0x")[1], 16) <= each.address for each in branches)


def test_random_programs_keep_their_registers_and_memory(proc):
    pipelined = cycles_before = cycles_after = 0
    for seed in range(PROGRAMS):
        source = "\n".join(RandomSource(seed).lines)
        names = ["fpscr", *{f"r{n}" for n in re.findall(r"\$(\d+)", source)} - {"r0"}]
        data = np.random.default_rng(seed).integers(0, 1 << 32, DATA_WORDS, np.uint32)
        plain = spu.assemble(source)
        scheduled = schedule(plain)
        again = schedule(scheduled)
        expected = final_state(proc, plain, data, names)
        assert final_state(proc, scheduled, data, names) == expected, f"seed {seed}"
        assert final_state(proc, again, data, names) == expected, f"seed {seed}, twice"
        pipelined += count_loops(scheduled) > count_loops(plain)
        report = proc.profile(scheduled)
        assert report.warnings == [], f"seed {seed}"
        cycles_before += proc.profile(plain).cycles
        cycles_after += report.cycles
    assert pipelined > PROGRAMS / 12
    assert cycles_after < 0.7 * cycles_before


def cycles(c, params=None):
    return Processor().profile(c, params).cycles


def mnemonics(c):
    return re.findall(r"^\s+(\w+)", c.listing(), re.MULTILINE)


def test_a_short_branch_becomes_a_select(proc):
    c = spu.assemble("brz $3,1f\n ai $4,$4,1\n br 2f\n 1: ai $4,$4,2\n 2: wrch $ch28,$4\n stop")
    fast = schedule(c)
    assert "selb" in mnemonics(fast) and not {"brz", "br"} & set(mnemonics(fast))
    for condition, expected in [(0, 12), (5, 11)]:
        assert proc.execute(fast, [condition, 10], mode="async").read_out_mbox() == expected


def test_a_loop_is_hinted_paired_and_pipelined():
    body = "lqd $6,0($3)\n fm $6,$6,$6\n fa $6,$6,$6\n stqd $6,0($4)\n ai $3,$3,16\n ai $4,$4,16"
    c = spu.assemble(f"1: {body}\n ai $5,$5,-1\n brnz $5,1b\n stop")

    def per_trip(c, target):
        return (cycles(c, [0x10000, target, 1100]) - cycles(c, [0x10000, target, 100])) / 1000

    assert per_trip(c, 0x20000) == 42
    assert per_trip(schedule(c), 0x20000) <= 7
    assert 18 <= per_trip(schedule(c), 0x10010) <= 21, "each trip needs the one before"


def test_hbrp_keeps_fetch_alive():
    c = spu.assemble(".rept 200\n a $5,$3,$3\n lqd $6,0($4)\n .endr\n stop")
    before, after = (Processor().profile(each, [0, 0x8000]) for each in (c, schedule(c)))
    assert before.causes["fetch"] > 50
    assert after.causes["fetch"] == 0 and after.cycles < before.cycles


def test_a_long_loop_gets_its_hint_within_reach():
    c = spu.assemble(
        "il $3,10\n 1: ai $3,$3,-1\n .rept 900\n ai $4,$4,1\n .endr\n brnz $3,1b\n stop"
    )
    report = Processor().profile(schedule(c))
    assert report.causes["branch_miss"] == 18 and report.warnings == []


def test_labels_and_data_move_with_the_code(proc):
    source = """
          ila $4,table
          lqa $5,jumps
          il $6,3
          il $7,0
    top:  lqd $8,0($4)
          a $7,$7,$8
          ai $4,$4,16
          ai $6,$6,-1
          brnz $6,top
          stqr $7,total
          bi $5
          stop 1
    done: lqa $9,total
          wrch $ch28,$9
          stop 2
          .balign 16
    jumps: .long done,0,0,0
          .data
          .balign 128
    table: .long 1,0,0,0, 20,0,0,0, 300,0,0,0
          .bss
    total: .space 16
    """
    c = schedule(spu.assemble(source))
    thread = proc.execute(c, mode="async")
    assert (thread.read_out_mbox(), thread.join()) == (321, 2)
    assert c.symbols["table"] % 128 == 0
    assert c.words()[c.symbols["table"] // 4] == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("stop\n x: il $3,x", r":2: .*part of an address"),
        ("stop\n x: stqr $3,x", r":2: .*loads or stores its instructions"),
        ("ila $3,16\n stqd $4,0($3)\n stop\n stop", r":1: .*cover the address 0x10"),
    ],
)
def test_code_that_cannot_move_is_refused(source, message):
    with pytest.raises(SynthesisError, match=message):
        schedule(spu.assemble(source))


def test_other_code_is_refused():
    with pytest.raises(ValueError, match="takes SPU code"):
        schedule(synth.ppc.assemble("blr"))
    with pytest.raises(SynthesisError, match="ELF"):
        schedule(synth.load_elf(synth.elf_executable(spu.assemble("stop"))))


def test_raw_instructions_stay_together_until_they_are_scheduled(proc):
    c = spu.InstructionStream()
    x, y = var(c, 3, np.int32, reg=40), var(c, 4, np.int32, reg=41)
    raw = [spu.mpy(40, 40, 40), spu.ai(40, 40, 1), spu.rotqbyi(41, 41, 0), spu.ai(41, 41, 1)]
    for _ in synth.syn_iter(c, 2):
        for instruction in raw:
            c.add(instruction)
    c.ret(x + y)
    run = str(spu.assemble("\n".join(map(str, raw))).words())[1:-1]
    assert run in str(c.words()) and run not in str(schedule(c).words())
    assert proc.execute(c) == proc.execute(schedule(c)) == 107


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("copies", [1, 3])
def test_generated_streams_gain_and_agree(any_proc, dtype, copies):
    c = spu.InstructionStream()
    a, out = c.array("a", dtype), c.array("out", np.result_type(dtype, np.int32))
    for x, y in synth.unroll(zip_iter(c, vec_iter(c, a), vec_iter(c, out)), copies):
        y.v = (x * x + 3) * x
    spent = []
    for c.optimize in (False, True):
        for length in [*range(0, 200, 7), 9000]:
            values = (np.arange(length) % 5).astype(dtype)
            results = np.zeros(length, out.dtype)
            any_proc.execute(c, [values, results])
            assert np.array_equal(results, (values * values + 3) * values)
        spent.append(cycles(c, [values, results]))
    assert spent[1] < 0.8 * spent[0]


def test_a_subscript_fault_in_a_pipelined_loop_names_its_index(proc):
    c = spu.InstructionStream()
    table = c.local_array("table", np.arange(10, dtype=np.int32))
    total = var(c, 0, np.int32)
    for x in synth.var_iter(c, c.array("indices", np.int32)):
        total += table[x]
    c.ret(total)
    indices = np.arange(100, dtype=np.int32) % 10
    assert proc.execute(c, [indices]) == 450
    indices[60:] = np.arange(77, 117)
    with pytest.raises(synth.Fault, match=r"index 77 .*table"):
        proc.execute(c, [indices])


def test_a_kernel_that_only_just_fits_is_left_as_it_is(proc):
    def build(spare):
        c = spu.InstructionStream()
        words = c.local_array("words", np.int32, (256 * 1024 - 8320 - spare) // 4)
        for x in vec_iter(c, words):
            x.v = x * x * x + 7
        c.ret(words[5])
        return c

    roomy = build(4096)
    optimized = len(roomy.words())
    roomy.optimize = False
    tight = build(-(-len(roomy.words()) // 32) * 128)
    assert proc.execute(tight) == 7 and len(tight.words()) < optimized
