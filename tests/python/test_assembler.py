import pytest
from synth import Fault, SynthesisError, ppc, spu, var


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nop\n  frob 1", "2:3: 'frob' is not a user-level PPE instruction"),
        ("addi 3, 3, 40000", r"1:12: addi: operand 3 \(SI\) is 40000, outside"),
        ("addi 3, 3, %r4", "1:12: SI of addi must be an integer"),
        ("addi 3, 3", "1:10: an operand is missing: addi RT,RA0,SI"),
        ("neg 3, 3, 3", "1:9: there are too many operands"),
        ("lwz 3, 8(4", r"1:11: expected '\)'"),
        ("mr %q3, 4", "1:4: there is no register 'q3'"),
        ("x: b nowhere", "1:6: 'nowhere' is never defined"),
        ("b 1b", "1:3: there is no label '1' before"),
        ("beq 1f; .space 40000; 1:", "1:5: beq: operand 2 .* outside"),
        ("x:\nx:", "2:3: 'x' is defined already"),
        (".byte 256", "1:7: 256 does not fit 8 bits"),
        (".byte 1; nop", "1:10: an instruction must start at a multiple of 4"),
        (".long 1 / 0", "division by zero"),
        ("a = b; b = a; .long a", "defined by itself"),
        (".if x\n.endif", "1:5: this must be a number that is known here"),
        ("nop\n.if 1", "2:1: this .if has no .endif"),
        (".macro m\nnop", "1:1: this block has no .endm"),
        (".macro m x\nli 3, \\x\n.endm\n\nm 1 << 20", r"2:7: .*\(expanded from line 5\)"),
        ('.ascii "abc', "the quote is never closed"),
        (".bss; .long 1", "can hold only zeros"),
        (".frob", "1:1: there is no directive '.frob'"),
        ("nop\n".encode("utf-16"), "null byte; save the source as UTF-8"),
        ("nop # x\rnop\n", "lone carriage return"),
    ],
)
def test_a_mistake_has_its_file_line_and_column(source, message):
    with pytest.raises(SynthesisError, match="^my.s:.*" + message):
        ppc.assemble(source, file="my.s")


@pytest.mark.parametrize(
    "source",
    [
        ".macro m\nm\n.endm\nm",
        ".macro m x\nm \\x\\x\n.endm\nm a",
        ".macro m n\n.if \\n\nm (\\n-1)\nm (\\n-1)\n.endif\n.endm\nm 60",
        ".rept 1000000000000\nnop\n.endr",
        ".rept 100000\n.rept 100000\n.endr\n.endr",
        ".space 1 << 40",
        ".fill 1 << 62, 8",
        ".bss; .space 1 << 31",
        ".org 1 << 30",
        ".p2align 40",
        ".long " + "(" * 100000,
        ".long " + "-" * 100000 + "1",
        ".long x" + "+x" * 100000 + "; x = 1",
    ],
    ids=lambda source: repr(source[:24]),
)
def test_a_runaway_is_refused(source):
    with pytest.raises(SynthesisError, match=r"more than|exceed|up to"):
        spu.assemble(source)


def test_files_as_people_save_them():
    clean = "top: il $3, 1 # one\n  brnz $3, top\n"
    words = spu.assemble(clean).words()
    for source in [
        clean.replace("\n", "\r\n"),
        "\ufeff" + clean,
        clean.upper(),
        "\n\n" + clean.replace(" ", "\t").rstrip(),
        clean.replace("one", "é").encode("latin-1"),
    ]:
        assert spu.assemble(source).words() == words


def test_sections_are_laid_out_and_addressed(proc):
    c = ppc.assemble("""
        .data
        value: .long 40
        .lcomm scratch, 1 << 20
        .text
            lis 4, value@ha; lwz 3, value@l(4)
            ld 5, pointer@toc(2); lwz 6, 0(5); addi 6, 6, 2; stw 6, 0(5)
            add 3, 3, 6
            blr
        .section .toc, "aw"
        pointer: .quad scratch + 4096
    """)
    assert (c.symbols["value"], len(c.words())) == (0x10020, 14)
    assert proc.execute(c) == proc.execute(c) == 42


def test_assembled_code_is_exact_and_can_grow(proc):
    c = spu.assemble("il $3,1\n stop 7")
    assert (len(c.words()), proc.execute(c)) == (2, 7)
    c = ppc.assemble("li 3, 40")
    assert c.add(ppc.addi(3, 3, 2)) == 1
    c.add(ppc.blr())
    assert (len(c.words()), proc.execute(c)) == (3, 42)
    var(c, 0)
    with pytest.raises(SynthesisError, match="only raw instructions"):
        c.words()


def test_a_fault_names_the_line_of_source(proc):
    with pytest.raises(Fault, match=r"^my.s:2: PPE thread 0 .*\(lwz %r3,0\(0\)\) in f: load"):
        proc.execute(ppc.assemble("f: nop\nlwz 3, 0(0)", file="my.s"))
