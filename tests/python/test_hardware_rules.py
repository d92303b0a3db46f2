"""Where the Cell differs from IEEE 754, from other PowerPCs or from the obvious guess."""

import numpy as np
import pytest
from synth import Fault, Processor, ppc, spu

ONE, TWO, HALF, MAX, MINUS = 0x3F800000, 0x40000000, 0x3F000000, 0x7FFFFFFF, 0x80000000
OVERFLOW, UNDERFLOW, DIFF = 4, 2, 1


def on_spu(proc, code, *operands):
    """$3 and the FPSCR after the code. The operands, of four words each, are in $4 and up."""
    loads = "".join(f"lqr ${4 + i}, data + {16 * i}\n" for i in range(len(operands)))
    data = "".join(f".long {word}\n" for operand in operands for word in operand)
    c = spu.assemble(f"""
        wrch $MFC_EAH, $3
        {loads}{code}
        stqa $3, 0x1000; fscrrd $3; stqa $3, 0x1010
        il $3, 0x1000; wrch $MFC_LSA, $3; il $3, 32; wrch $MFC_Size, $3; wrch $MFC_Cmd, $3
        stop
        .data
        data: {data}""")
    out = np.zeros(8, np.uint32)
    proc.execute(c, params=[out])
    return out[:4].tolist(), out[4:].tolist()


@pytest.mark.parametrize(
    ("code", "operands", "result", "flags"),
    [
        ("fa $3,$4,$5", [ONE, 0x33C00000], ONE, 0),
        ("fa $3,$4,$5", [0x7F800000, 0x80800000], 0x7F7FFFFF, DIFF),
        ("fa $3,$4,$5", [MINUS, MINUS], 0, 0),
        ("fa $3,$4,$5", [ONE, 1], ONE, DIFF),
        ("fm $3,$4,$5", [0x7F800000, HALF], 0x7F000000, DIFF),
        ("fm $3,$4,$5", [0x7F800000, TWO], MAX, OVERFLOW | DIFF),
        ("fm $3,$4,$5", [ONE | MINUS, 0], 0, 0),
        ("fm $3,$4,$5", [0x80800000, HALF], 0, UNDERFLOW | DIFF),
        ("fms $3,$4,$5,$4", [MAX, TWO], MAX, DIFF),  # the product alone would overflow
        ("fnms $3,$4,$4,$4", [ONE], 0, 0),
        ("fceq $3,$4,$5", [1, MINUS], 2**32 - 1, 0),
        ("fcgt $3,$4,$5", [0x7FC00000, 0x7F800000], 2**32 - 1, 0),
        ("csflt $3,$4,0", [MAX], 0x4EFFFFFF, 0),
        ("cuflt $3,$4,1", [2**32 - 1], 0x4EFFFFFF, 0),
        ("csflt $3,$4,127", [1], 0, UNDERFLOW | DIFF),
        ("cflts $3,$4,1", [0xBFE00000], 2**32 - 3, 0),
        ("cflts $3,$4,0", [2**32 - 1], MINUS, 0),
        ("cfltu $3,$4,0", [TWO | MINUS], 0, 0),
        ("shl $3,$4,$5", [1, 32], 0, 0),
        ("shl $3,$4,$5", [1, 65], 2, 0),
        ("rotma $3,$4,$5", [MINUS, 2**32 - 40], 2**32 - 1, 0),
        ("shufb $3,$4,$4,$5", [0x01020304, 0x80C0E013], 0x00FF8004, 0),
        ("mtspr $sp3,$4; mfspr $3,$sp3", [5], 0, 0),
    ],
)
def test_spu_words(proc, code, operands, result, flags):
    assert on_spu(proc, code, *([x] * 4 for x in operands)) == ([result] * 4, [flags] * 4)


NAN, INFINITY, DOUBLE_ONE, SIGN = 0x7FF8 << 48, 0x7FF0 << 48, 0x3FF0 << 48, 1 << 63


@pytest.mark.parametrize(
    ("code", "operands", "result", "flags"),
    [
        ("dfa $3,$4,$5", [DOUBLE_ONE, 1], DOUBLE_ONE, 0x100),
        ("dfm $3,$4,$5", [INFINITY, 1], NAN, 0x500),
        ("dfm $3,$4,$5", [1 << 52, 0x3FE0 << 48], 1 << 51, 0),
        ("dfm $3,$4,$4", [0x7FE0 << 48], INFINITY, 0x2800),
        ("dfa $3,$4,$5", [NAN | SIGN | 5, 0], NAN, 0x200),
        ("dfa $3,$4,$5", [INFINITY | 5, 0], NAN, 0x600),
        ("lr $3,$6; dfnma $3,$4,$5", [INFINITY, 0, NAN], NAN, 0x600),
        ("lr $3,$4; dfnms $3,$4,$4", [DOUBLE_ONE], SIGN, 0),
        ("dfa $3,$4,$5", [DOUBLE_ONE, 0x3C00 << 48], DOUBLE_ONE, 0x800),
        ("frds $3,$4", [0x36A0 << 48], 1 << 32, 0),
        ("frds $3,$4", [NAN | SIGN], 0x7FC00000 << 32, 0x200),
        ("fesd $3,$4", [0x7F800000 << 32], INFINITY, 0),
        ("fesd $3,$4", [0x80000001 << 32], SIGN, 0x100),
    ],
)
def test_spu_doubles(proc, code, operands, result, flags):
    words = [2 * list(divmod(x, 2**32)) for x in [result, *operands]]
    assert on_spu(proc, code, *words[1:]) == (words[0], [0, flags, flags, 0])


def test_each_spu_double_has_its_own_rounding_mode(proc):
    one, tiny = [0x3FF00000, 0] * 2, [0x3C000000, 0] * 2
    result, _ = on_spu(proc, "fscrwr $6; dfa $3,$4,$5", one, tiny, [0x200, 0, 0, 0])
    assert result == [0x3FF00000, 0, 0x3FF00000, 1]


def test_spu_status_bits(proc):
    assert on_spu(proc, "fscrwr $4", [2**32 - 1] * 4)[1] == [0xF07, 0x3F07, 0x3F07, 0xF07]
    refine = "frest $5,$4; fi $5,$4,$5; ilhu $7,0x3F80; fnms $6,$4,$5,$7; fma $3,$6,$5,$5"
    result, flags = on_spu(proc, refine, [ONE, 0, MINUS, ONE])
    assert (result[1:3], flags) == ([MAX, 2**32 - 1], [0, 5, 5, 0x600])


@pytest.mark.parametrize(("code", "power"), [("frest", -1), ("frsqest", -0.5)])
def test_spu_estimates_are_good_to_twelve_bits(proc, code, power):
    for values in np.linspace(0.5, 8, 400, dtype=np.float32).reshape(-1, 4):
        result, _ = on_spu(proc, f"{code} $3,$4; fi $3,$4,$3", values.view("u4"))
        np.testing.assert_allclose(np.array(result, "u4").view("f4"), values**power, rtol=2**-12)


def test_spu_control(proc):
    assert on_spu(proc, "wrch $ch14,$4; rdch $3,$ch15", [0x1234567] * 4)[0] == [0x34564, 0, 0, 0]
    assert on_spu(proc, "rchcnt $3,$ch79", [0] * 4)[0] == [0] * 4
    assert on_spu(proc, "ila $5,1f; wrch $ch14,$5; irete; stop; 1: rdch $3,$ch13")[0][0] == 1
    assert on_spu(proc, "lqd $3,data+16($4)", [0x3FFF7] * 4)[0] == [0x3FFF7] * 4
    assert proc.execute(spu.assemble("heqi $3,1; stopd $0,$0,$0")) == 0x3FFF
    for code, message in [("hgti $3,-1", "halt"), ("rdch $3,$ch14", "cannot be read")]:
        with pytest.raises(Fault, match=message):
            proc.execute(spu.assemble(code))


def test_only_the_powerxcell_compares_doubles(proc):
    a, b = [0xC0000000, 0, 0x7FF80000, 0], [0x3FF00000, 0] * 2
    with pytest.raises(Fault, match="PowerXCell 8i"):
        on_spu(proc, "dfceq $3,$4,$5", a, b)
    newer = Processor(engine=proc.engine, model="powerxcell8i")
    cases = {"dfceq $3,$4,$4": 2, "dfcgt $3,$4,$5": 0, "dfcmgt $3,$4,$5": 2, "dfcmeq $3,$5,$5": 3}
    for code, slots in {**cases, "dftsv $3,$4,64": 1}.items():
        assert [word & 1 for word in on_spu(newer, code, a, b)[0][::2]] == [slots >> 1, slots & 1]


def on_ppe(proc, code, *operands):
    """r3 after the code. The operands are in r4 and up and in f4 and up; r10 points to memory."""
    loads = "".join(
        f"ld {4 + i},{8 * i}(3); lfd {4 + i},{8 * i}(3)\n" for i in range(len(operands))
    )
    c = ppc.assemble(f"addi 10,3,128\n{loads}{code}\nblr")
    memory = np.full(64, 2**64 - 1, np.uint64)
    memory[: len(operands)] = [x % 2**64 for x in operands]
    return proc.execute(c, params=[memory]) % 2**64


FLOAT = "; stfd 3,0(10); ld 3,0(10)"
STATUS = "; mffs 3" + FLOAT + "; clrldi 3,3,32"
FIELD = "; mfcr 3; srdi 3,3,28"
LANE = "; stvx 3,0,10; lwz 3,0(10)"
BEYOND_SINGLE, SIGNALLING = 0x47F0 << 48, INFINITY | 1 << 40


@pytest.mark.parametrize(
    ("code", "operands", "result"),
    [
        ("divd 3,4,5", [7, 0], 0),
        ("divd 3,4,5", [SIGN, -1], 0),
        ("divwu. 3,4,5" + FIELD, [7, 0], 2),
        ("divw 3,4,5", [-6, 2], 2**32 - 3),
        ("divw. 3,4,5" + FIELD, [-6, 2], 4),
        ("mulhw 3,4,5", [-1, 1], 2**64 - 1),
        (".long 0x7C642C96", [2**20, 2**20], 256),  # mulhw 3,4,5 with its OE bit set
        ("fctiwz 3,4" + FLOAT, [DOUBLE_ONE | SIGN], 2**64 - 1),
        ("mffs 3" + FLOAT, [], 0xFFF8 << 48),
        ("fsubs 3,4,4" + FLOAT, [BEYOND_SINGLE], NAN),
        ("fsubs 3,4,4" + STATUS, [BEYOND_SINGLE], 0x11000),
        ("fadds 3,4,5" + FLOAT, [BEYOND_SINGLE, SIGNALLING], NAN | 1 << 40),
        ("fdivs 3,4,5" + FLOAT, [BEYOND_SINGLE, 0x4008 << 48], 0x47D5555555555555),
        ("fsubs 3,4,5" + FLOAT, [DOUBLE_ONE + 1, DOUBLE_ONE], 0x3CB0 << 48),
        ("fmadd 3,4,5,6" + STATUS, [0, INFINITY, SIGNALLING], 0xA1111000),
        ("fdiv 3,4,5; mtfsb0 0; fdiv 3,4,5" + STATUS, [DOUBLE_ONE, 0], 0x04005000),
        ("fmr 3,5; mtfsb1 24; fsub 3,4,4" + FLOAT, [INFINITY, 5], 5),
        ("fdiv 3,4,5" + STATUS, [DOUBLE_ONE, 0x4024 << 48], 0x82064000),
        ("fsel 3,4,4,4" + STATUS, [SIGNALLING], 0),
        ("lfs 3,0(3)" + FLOAT, [0x7F800001 << 32], INFINITY | 1 << 29),
        ("lwarx 3,0,10; li 4,8; stwcx. 3,4,10" + FIELD, [], 2),
        ("lwarx 3,0,10; li 4,128; stwcx. 3,4,10" + FIELD, [], 0),
        ("lwarx 3,0,10; stwcx. 3,0,10; stwcx. 3,0,10" + FIELD, [], 0),
        ("li 4,70; dcbz 4,10; ld 3,0(10); ld 4,120(10); or 3,3,4; ld 4,128(10); add 3,3,4", [], -1),
        ("ldbrx 3,0,3", [0x0102030405060708], 0x0807060504030201),
        ("li 4,14; lvlx 3,4,3" + LANE, [0, 0x1234], 0x12340000),
        ("li 4,14; lvrx 3,4,3" + LANE, [0x1234 << 48], 0x1234),
        ("li 4,384; lvrx 3,4,10" + LANE, [], 0),
        ("vspltisb 3,1; li 4,2; stvlx 3,4,10; lwz 3,0(10)", [], 0xFFFF0101),
        ("vspltisb 3,1; li 4,2; stvrx 3,4,10; lwz 3,0(10)", [], 0x0101FFFF),
        ("mfvscr 3; vspltw 3,3,3" + LANE, [], 0x10000),
        ("lvx 4,0,3; vaddfp 3,4,4" + LANE, [0x80400000 << 32], MINUS),
        ("lvx 4,0,3; vsubfp 3,4,4" + LANE, [0x7F800000 << 32], 0x7FC00000),
        ("vspltisb 4,-1; vaddubs 3,4,4; vsububs 3,4,4; mfvscr 3; vspltw 3,3,3" + LANE, [], 0x10001),
        ("mflr 9; bl 1f; 1: mflr 3; addi 4,3,20; mtlr 4; blrl; 2: trap; mflr 4; sub 3,4,3; mtlr 9",
         [], 16),
        (".long 0x7C6C42E6; mftb 4; subfc 3,3,4; li 3,0; addze 3,3", [], 1),  # 2.02's own mftb
    ],
)  # fmt: skip
def test_ppe(proc, code, operands, result):
    assert on_ppe(proc, code, *operands) == result % 2**64


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (".long 0x7C642C97", "illegal instruction"),  # mulhw. with its OE bit set
        (".long 0x7C8300F4", "illegal instruction"),  # popcntb
        (".long 0x7C6000A6", "illegal instruction"),  # mfmsr
        ("mfspr 3,26", "closed to user code"),
        ("twlti 4,0; tdgti 4,0", r"\(twlti %r4,0\): the trap condition holds"),
        ("li 4,2; lwarx 3,4,10", "not a multiple of 4"),
    ],
)
def test_ppe_faults(proc, code, message):
    with pytest.raises(Fault, match=message):
        on_ppe(proc, code, MINUS)


def test_reservations_lose_no_update(proc):
    c = ppc.assemble("mtctr 4; 1: lwarx 5,0,3; addi 5,5,1; stwcx. 5,0,3; bne- 1b; bdnz 1b; blr")
    counter = np.zeros(1, np.int32)
    proc.execute(c, params=[counter, 100_000], n_threads=4)
    assert counter[0] == 400_000
