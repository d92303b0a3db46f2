"""The cycle model against each published latency and rule."""

import resource

import numpy as np
import pytest
import synth
from synth import Deadlock, Fault, Group, Processor, parallel, ppc, spu, stream_buffer, vec_iter

PROC = Processor()
GB = 1e9
EVEN = {
    2: "a $3,$3,$3; ahi $3,$3,1; sfx $3,$3,$3; cg $3,$3,$3; andbi $3,$3,1; selb $3,$3,$3,$3;"
    "iohl $3,1; clz $3,$3; xswd $3,$3; ceqb $3,$3,$3; clgti $3,$3,1; fcmgt $3,$3,$3",
    4: "shl $3,$3,$3; rotmai $3,$3,-1; rothi $3,$3,1; cntb $3,$3; avgb $3,$3,$3; sumb $3,$3,$3",
    6: "fa $3,$3,$3; fs $3,$3,$3; fm $3,$3,$3; fma $3,$3,$3,$3; fnms $3,$3,$3,$3",
    7: "mpy $3,$3,$3; mpya $3,$3,$3,$3; mpyhhau $3,$3,$3; csflt $3,$3,0;cfltu $3,$3,0; fi $3,$3,$3",
    13: "dfa $3,$3,$3; dfm $3,$3,$3; dfnma $3,$3,$3; frds $3,$3; fesd $3,$3",
}
ODD = {
    4: "shufb $3,$3,$3,$3; rotqby $3,$3,$3; shlqbii $3,$3,1; cwd $3,0($3); fsm $3,$3; gbb $3,$3;"
    "orx $3,$3; frest $3,$3; frsqest $3,$3",
    6: "lqd $3,4096($3); lqx $3,$3,$4",
}
CHAINS = [
    (text.strip(), pipe, latency)
    for pipe, table in {"even": EVEN, "odd": ODD}.items()
    for latency, texts in table.items()
    for text in texts.split(";")
]


def profile(source, params=(0, 0x8000), proc=PROC, **options):
    report = proc.profile(spu.assemble(source + "\n stop"), params, **options)
    assert sum(report.causes.values()) == report.cycles * len(report.workers)
    assert sum(each.cycles for each in report.instructions) + report.causes["idle"] == sum(
        report.causes.values()
    )
    assert sum(line.cycles for line in report.lines) == sum(i.cycles for i in report.instructions)
    return report


def each(text, proc=PROC):
    """The cycles for one more copy."""
    short, long = (profile(f".rept {n}\n{text}\n.endr", proc=proc).cycles for n in (4, 12))
    return (long - short) / 8


@pytest.mark.parametrize(("text", "pipe", "latency"), CHAINS)
def test_latency(text, pipe, latency):
    assert each(text) == latency
    assert profile(text).instructions[0].pipe == pipe


@pytest.mark.parametrize(
    ("text", "latency"),
    [("rchcnt $3,$ch29", 6), ("rdch $3,$SPU_RdDec", 6), ("mfspr $3,0", 6), ("fscrrd $3", 13)],
)
def test_latency_of_a_read(text, latency):
    assert profile(f"lnop\n{text}\n shufb $4,$3,$3,$3").cycles == 1 + latency + 2


def test_a_link_takes_four_cycles():
    wait = ".rept 20\n lnop\n .endr"
    report = profile(f"hbrr 1f,2f\n{wait}\n 1: brsl $3,2f\n 2: ai $4,$3,0")
    assert (report.causes["dependency"], report.causes["branch_miss"]) == (3, 0)


@pytest.mark.parametrize(
    ("text", "cycles"),
    [
        ("ai $5,$3,1\n fsm $6,$3", 1),
        ("nop\n lnop", 1),
        ("fsm $6,$3\n ai $5,$3,1", 2),  # each even one is at an odd word
        ("ai $5,$3,1\n ai $6,$3,1", 2),
        ("fsm $5,$3\n fsm $6,$3", 2),
        ("ai $5,$3,1\n fsm $6,$5", 3),  # the second waits for the first
    ],
)
def test_dual_issue(text, cycles):
    assert each(text) == cycles


def test_double_precision_stalls_both_pipes_but_on_the_8i():
    newer = Processor(model="powerxcell8i")
    assert each("dfma $5,$3,$3\n dfma $6,$3,$3") == 14  # 4 flops in 7 cycles: 1.83 GFLOPS
    assert each("dfa $5,$3,$3\n lnop") == 8
    assert profile("dfa $5,$3,$3").causes["double_precision"] == 6
    assert each("dfa $3,$3,$3", newer) == 9
    assert each("dfa $5,$3,$3\n lnop", newer) == 1


def test_single_precision_peak():
    assert each("fma $5,$3,$3,$3\n fma $6,$3,$3,$3") == 2  # 8 flops a cycle: 25.6 GFLOPS


def branch(hint, filler, count, taken=True):
    source = (
        f"{hint}\n.rept {count}\n{filler}\n.endr\n 1: br{'z' if taken else 'nz'} $3,2f\n nop\n 2:"
    )
    causes = profile(source).causes
    return causes["branch_miss"], causes["hint_wait"]


def test_branches_and_hints():
    hint = "hbrr 1f,2f"
    assert branch("", "lnop", 20, taken=False) == (0, 0)
    assert branch("", "lnop", 20) == (18, 0)
    assert profile("br 1f\n nop\n 1:").causes["branch_miss"] == 18
    assert branch(hint, "lnop", 14) == (0, 0)
    assert branch(hint, "lnop", 20, taken=False) == (18, 0)
    assert branch(hint, "lnop", 7) == (18, 0), "too near, so it is ignored"
    assert branch(hint, "lnop", 8) == (0, 6), "the branch waits"
    assert branch("hbrr 1f,0", "lnop", 20) == (18, 0), "the wrong target"
    assert branch(hint + "\n hbrr 2f,0", "lnop", 20) == (18, 0), "replaced"
    assert branch(hint + "\n sync", "lnop", 20) == (18, 0), "cancelled"
    assert branch(hint + "\n hbrp", "lnop", 20) == (0, 0)
    assert branch("ila $9,2f\n hbr 1f,$9", "lnop", 20) == (0, 0)
    assert branch("hbra 1f,2f", "lnop", 20) == (0, 0)


def test_a_hint_lasts_for_a_whole_loop():
    source = "hbrr 2f,1f\n il $5,100\n .rept 16\n lnop\n .endr\n 1: ai $5,$5,-1\n 2: brnz $5,1b"
    assert profile(source).causes["branch_miss"] == 18


def test_solid_loads_starve_fetch_and_hbrp_makes_room():
    loads = ".rept 15\n nop\n lqd $5,0($4)\n .endr\n"
    assert profile(f".rept 8\n{loads} nop\n lqd $5,0($4)\n .endr").causes["fetch"] >= 30
    assert profile(f".rept 8\n{loads} nop\n hbrp\n .endr").causes["fetch"] == 0


def test_the_fetch_erratum_is_reported():
    def warnings(start):
        wait = ".rept 16\n lnop\n .endr"
        return profile(
            f"hbrr 1f,2f\n{wait}\n 1: br 2f\n 2: {start}\n.rept 50\n nop\n.endr"
        ).warnings

    assert "may hang" in warnings("")[0]
    assert warnings("hbrp")
    assert warnings("hbrp\n .rept 10\n nop\n .endr\n hbrp") == []


def transfer(command, size, times=1, peer=False, n_spus=1, meanwhile=""):
    """The cycles from the first command to the end of the wait, on the slowest SPU."""
    c = spu.assemble(f"""
        rotqbyi $4,$3,4; ila $5,0x10000; ila $6,{size}; il $7,{command}; il $8,1; il $9,2
        wrch $MFC_LSA,$5; wrch $MFC_EAH,$3; wrch $MFC_EAL,$4; wrch $MFC_Size,$6
        wrch $MFC_WrTagMask,$8
        .rept {times}; wrch $MFC_Cmd,$7; .endr
        {meanwhile}
        wrch $MFC_WrTagUpdate,$9; rdch $10,$MFC_RdTagStat; stop""")
    if not peer:
        return PROC.profile(c, [np.zeros(size, np.uint8)], n_spus=n_spus)
    group = Group(PROC)
    for pair in range(n_spus):
        address = PROC.spu().local_store_address + (pair ^ 1) * STORE_SPACING + 0x20000
        group.add(c, [np.int64(address)])
    if n_spus == 1:
        group.add(spu.assemble("stop"))
    return group.profile()


def spacing():
    group = Group(PROC)
    group.add(spu.assemble("stop"), n_spus=2)
    first, second = group.start()[0]
    return second.local_store_address - first.local_store_address


STORE_SPACING = spacing()


def rate(report):
    return sum(w.bytes_got + w.bytes_put for w in report.workers) / report.seconds / GB


def test_dma_latency():
    assert transfer(spu.MFC_PUT, 16, peer=True).causes["dma_wait"] == pytest.approx(290, abs=3)
    assert 320 <= transfer(spu.MFC_GET, 16).causes["dma_wait"] <= 500


def test_blocking_transfers_of_16_kib():
    assert rate(transfer(spu.MFC_GET, 16384, peer=True)) == pytest.approx(22.5, rel=0.02)
    assert rate(transfer(spu.MFC_GET, 16384)) == pytest.approx(15, rel=0.02)


def test_ports_memory_and_the_bus_have_their_peaks():
    assert rate(transfer(spu.MFC_PUT, 16384, 64, peer=True)) == pytest.approx(25.6, rel=0.01)
    assert rate(transfer(spu.MFC_PUT, 1024, 256, peer=True)) > 0.95 * 25.6
    assert rate(transfer(spu.MFC_GET, 16384, 16, n_spus=8)) == pytest.approx(25.6, rel=0.01)
    assert 190 < rate(transfer(spu.MFC_PUT, 16384, 16, peer=True, n_spus=8)) <= 204.8


def test_a_full_queue_stalls_the_channel():
    command = transfer(spu.MFC_GET, 16384, 17).instructions[-4]
    assert command.text.startswith("wrch $MFC_Cmd") and command.causes["dma_wait"] > 2048


def test_dma_takes_the_local_store_port_first():
    loads = ".rept 200; .rept 7; lqd $20,0($5); .endr; lnop; .endr"
    assert 0 < transfer(spu.MFC_PUT, 16384, meanwhile=loads).causes["local_store"] <= 128


def stream(double, power):
    c = spu.InstructionStream()
    for buffer in parallel(stream_buffer(c, c.array("a", np.float32), double=double, save=True)):
        for x in vec_iter(c, buffer) if power > 1 else ():
            x.v = x**power
    return c


def test_a_copy_stream_levels_off_at_the_bandwidth_of_memory():
    data = np.ones(1 << 20, np.float32)
    one, four, eight = (rate(PROC.profile(stream(True, 1), [data], n_spus=n)) for n in (1, 4, 8))
    assert one < 0.9 * four and 25 < four <= 25.6 and 25 < eight <= 25.6


def test_double_buffering_hides_dma():
    data = np.ones(1 << 18, np.float32)
    single, double = (PROC.profile(stream(each, 32), [data]) for each in (False, True))
    assert double.cycles < 0.65 * single.cycles
    assert double.causes["dma_wait"] < 0.05 * single.causes["dma_wait"]


def test_a_matrix_kernel_nears_the_peak(root, monkeypatch):
    monkeypatch.syspath_prepend(root / "benchmarks")
    import spu_matrix

    assert 0.95 < spu_matrix.share_of_peak(PROC, spu_matrix.build()) < 1


def test_the_decrementer_and_the_time_base_follow_the_cycles():
    source = """il $5,-1; wrch $SPU_WrDec,$5; ila $6,16000
        1: ai $6,$6,-1; brnz $6,1b
        rdch $3,$SPU_RdDec; nor $3,$3,$3; shli $3,$3,7; ila $7,0x8000; wrch $ch28,$3"""
    debugger = PROC.debug(spu.assemble(source + "; stop"))
    debugger.run()
    assert debugger.read_out_mbox() >> 7 == pytest.approx(debugger.cycles * 79.8 / 3200, abs=2)
    report = PROC.profile(ppc.assemble("li 4,9000; mtctr 4; 1: bdnz 1b; mftb 3; blr"))
    assert report.result == pytest.approx(report.cycles * 79.8 / 3200, abs=2)


def test_a_wait_for_the_decrementer_takes_no_host_time():
    seconds = 10
    source = f"""ilhu $5,{seconds * 79_800_000 >> 16}; il $6,{spu.EVENT_DECREMENTER}
        wrch $SPU_WrDec,$5; wrch $SPU_WrEventMask,$6; rdch $3,$SPU_RdEventStat"""
    report = profile(source, timeout=2)
    assert report.seconds == pytest.approx(seconds, rel=1e-3)
    assert report.causes["channel_wait"] > 0.999 * report.cycles


@pytest.mark.parametrize(
    ("text", "cycles"),
    [
        ("add 3,3,3", 2),
        ("mulld 3,3,3", 11),
        ("fadd 1,1,1", 10),
        ("vmaddfp 2,2,2,2", 12),
        ("add 4,3,3\n fadd 2,1,1", 1),
        ("add 4,3,3\n add 5,3,3", 2),
        ("ld 4,0(1)\n add 5,4,4", 4),
    ],
)
def test_the_ppe_issues_in_order(text, cycles):
    short, long = (PROC.profile(ppc.assemble(f".rept {n}\n{text}\n.endr\n blr")) for n in (4, 12))
    assert (long.cycles - short.cycles) / 8 == cycles


def test_the_ppe_predicts_branches_and_has_caches():
    c = ppc.InstructionStream()
    total = synth.var(c, 0)
    a = c.array("a", np.int32)
    for _ in range(2):
        for x in synth.var_iter(c, a):
            total += x
    c.ret(total)
    misses = []
    for kib in (16, 256, 2048):
        report = PROC.profile(c, [np.ones(kib * 256, np.int32)])
        assert report.result == kib * 512 and report.causes["branch_miss"] < 200
        misses.append(round(report.causes["cache_miss"] / (kib * 8)))
    assert misses == [400, 436, 800]


def test_runs_repeat_exactly_and_give_the_usual_results(isa, any_proc):
    c = isa.InstructionStream()
    total = synth.var(c, 0)
    for x in parallel(synth.var_iter(c, c.array("a", np.int32))):
        total += x
    c.ret(total)
    options = {"n_spus" if isa is spu else "n_threads": 5}
    values = np.arange(30_001, dtype=np.int32)
    first, second = (any_proc.profile(c, [values], **options) for _ in range(2))
    assert first == second and first.result == [values.sum()] * 5
    assert all(sum(worker.causes.values()) == first.cycles for worker in first.workers)
    assert first.lines[0].file == __file__
    assert isa is ppc or first.causes["barrier"] > 0


def test_a_group_of_both_processors():
    sender, echo = ppc.InstructionStream(), spu.InstructionStream()
    synth.spu_send_mail(sender, 0, 20)
    sender.ret(synth.spu_receive_mail(sender, 0))
    synth.spu_write_out_mbox(echo, synth.spu_read_in_mbox(echo) + 1)
    group = Group(PROC)
    group.add(sender)
    group.add(echo)
    report = group.profile()
    assert report.result == [21, None]
    assert [worker.name for worker in report.workers] == ["PPE thread 0", "SPU 0"]


def test_lists_and_strided_copies():
    c = spu.InstructionStream()
    far = c.array("far", np.int32)
    near = c.local_array("near", np.int32, 300)
    synth.dma_copy(c, near, far[1::3])
    synth.dma_copy(c, far[:300], near)
    values = np.arange(900, dtype=np.int32)
    report = PROC.profile(c, [values])
    assert np.array_equal(values[:300], np.arange(1, 900, 3))
    assert report.workers[0].bytes_put == 1200


def test_errors_are_those_of_a_run():
    with pytest.raises(Deadlock, match="the mailbox is empty"):
        profile("rdch $3,$ch29")
    with pytest.raises(Fault, match=r"SPU 0 at 0x0 \(heq"):
        profile("heq $0,$0,$0")
    with pytest.raises(TimeoutError, match="runs"):
        profile("1: br 1b", timeout=0.05)
    with pytest.raises(Fault, match=r"wrch \$MFC_Cmd"):
        profile("ilhu $5,7; il $6,64; wrch $MFC_EAL,$5; wrch $MFC_Size,$6; wrch $MFC_Cmd,$6")


def test_a_long_run_shows_progress_in_bounded_memory(capsys, monkeypatch):
    seen = []
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    source = "ilhu $5,128\n 1: ai $5,$5,-1\n brnz $5,1b"
    report = profile(source, progress=lambda *counts: seen.append(counts))
    assert seen == sorted(seen) and 0 < seen[-1][1] <= report.workers[0].instructions
    assert len(report.workers[0].timeline) <= 512 and len(report.steps) <= 48
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 8192
    monkeypatch.setattr("synth._progress.QUIET_SECONDS", 0)
    profile(source, progress=True)
    assert "cycles" in capsys.readouterr().err


def test_a_transfer_outlives_a_halt_of_its_spu():
    get = """wrch $MFC_EAH,$3; rotqbyi $3,$3,4; wrch $MFC_EAL,$3; il $4,16384; wrch $MFC_LSA,$4
        wrch $MFC_Size,$4; il $4,0x40; wrch $MFC_Cmd,$4; il $4,1; wrch $MFC_WrTagMask,$4
        wrch $MFC_WrTagUpdate,$4; rdch $4,$MFC_RdTagStat; lqa $4,16384; heqi $0,$4,0; stop 1"""
    halt_for_a_while = f"""li 4,0; oris 4,4,0xE004; lwz 5,{spu.PS_STATUS}(4)
        li 5,0; stw 5,{spu.PS_RUN_CONTROL}(4); li 5,10000; mtctr 5
        1: bdnz 1b; li 5,1; stw 5,{spu.PS_RUN_CONTROL}(4); blr"""
    group = Group(PROC)
    group.add(spu.assemble(get), [np.ones(4096, np.int32)])
    group.add(ppc.assemble(halt_for_a_while))
    assert group.profile().result == [1, 0]
