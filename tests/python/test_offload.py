import importlib

import numpy as np
import pytest
from random_loops import arguments, random_loop, same_outcome
from synth import (
    Fault,
    Processor,
    SynthesisError,
    atomic_add,
    elf_executable,
    offload,
    parallel,
    ppc,
    sections,
    spu,
    syn_iter,
    syn_range,
    var,
    vmadd,
)

SCHEDULES = [("static", None), ("static", 3), ("dynamic", None), ("dynamic", 50), ("guided", 2)]


def share_on_spus(report):
    return 1 - report.workers[0].instructions / sum(each.instructions for each in report.workers)


@pytest.mark.parametrize("seed", range(40))
def test_random_loops_give_the_sequential_result(seed):
    plain, marked = ppc.InstructionStream(), ppc.InstructionStream()
    dtypes = random_loop(plain, seed, lambda loop: loop)
    random_loop(marked, seed, lambda loop: parallel(loop, *SCHEDULES[seed % 5]))
    expected, program = Processor().compile(plain), offload(marked)
    for proc in Processor(), Processor(check=True):
        for turn, length in enumerate((0, 1, 37, 1009, 5003)):
            actual = proc.compile(program, n_spus=1 + (seed + turn) % 8)
            same_outcome(expected, actual, dtypes, seed, length)
        for overlap in (-5, 0, 1) if dtypes[0] not in (np.float32, np.float64) else ():
            same_outcome(expected, actual, dtypes, seed, 301, overlap)
    assert share_on_spus(Processor().profile(program, arguments(dtypes, 0, 20_011), n_spus=8)) > 0.9


@pytest.mark.parametrize(("schedule", "chunk"), SCHEDULES)
def test_each_schedule_runs_each_trip_once(any_proc, schedule, chunk):
    c = ppc.InstructionStream()
    visits, owners = c.array("visits", np.int8), c.array("owners", np.int8)
    for _ in syn_iter(c, 2):
        for i in parallel(syn_iter(c, visits.size), schedule, chunk):
            visits[i] += 1
            owners[i] = c.rank
    for program, workers in (offload(c), {"n_spus": 5}), (c, {"n_threads": 2}):
        visits, owners = np.zeros((2, 1003), np.int8)
        any_proc.execute(program, [visits, owners], **workers)
        assert (visits == 2).all()
        if schedule == "static" and chunk:
            assert (owners == np.arange(1003) // chunk % sum(workers.values())).all()


def test_dynamic_beats_static_on_an_uneven_loop():
    def cycles(schedule):
        c = ppc.InstructionStream()
        total = var(c, 0, np.int32)
        for i in parallel(syn_iter(c, 128), schedule):
            x = var(c, 1, np.int32)
            for _ in syn_iter(c, i * i):
                x.v = x ^ (x << 3) ^ 5
            total += x
        c.ret(total)
        report = Processor().profile(offload(c), n_spus=8)
        assert report.result == Processor().execute(c)
        return report.cycles

    assert cycles("dynamic") < 0.5 * cycles("static")


def test_the_constructs_of_a_region(any_proc):
    c = ppc.InstructionStream()
    a, log = c.array("a", np.int32), c.array("log", np.int64)
    scale, total = var(c, 3), var(c, 100)

    @c.subroutine(np.int64)
    def scaled(i):
        return a[i] * scale

    with c.region():
        own = var(c, 0)  # one for each SPU, from loop to loop
        own.v = c.rank + 1
        with c.single():
            log[0] += 1
        for i in parallel(syn_iter(c, a.size)):
            total += scaled(i)
        with c.critical():
            log[1] += own
        atomic_add(log, 2, total)
        log[8 + c.rank] = own
        c.barrier()
        log[16 + c.rank] = log[8 + (c.rank + 1) % c.n_workers]
    c.ret(total)
    log = np.zeros(24, np.int64)
    assert any_proc.execute(offload(c), [np.arange(10, dtype=np.int32), log], n_spus=4) == 235
    assert log[:3].tolist() == [1, 10, 4 * 235]
    assert log[16:20].tolist() == [2, 3, 4, 1]


def test_sections_run_once_each(any_proc):
    c = ppc.InstructionStream()
    a = c.array("a", np.int8)

    def adder(place):
        return lambda: a.__setitem__(place, a[place] + place + 1)

    sections(c, *map(adder, range(5)))
    values = np.zeros(5, np.int8)
    any_proc.execute(offload(c), [values], n_spus=3)
    assert values.tolist() == [1, 2, 3, 4, 5]


def test_flush_passes_a_flag(proc):
    c = ppc.InstructionStream()
    a = c.array("a", np.int32)
    with c.region():
        with c.if_(c.rank == 0):
            a[100] = 42
            c.flush()
            a[0] = 1
            c.flush()
        with c.else_():
            with c.while_(lambda: a[0] == 0):
                c.flush()
            c.flush()
            a[200] = a[100]
    values = np.zeros(256, np.int32)
    proc.execute(offload(c), [values], n_spus=2, timeout=20)
    assert values[200] == 42


def test_private_arrays_of_successive_loops_share_their_room(any_proc):
    c = ppc.InstructionStream()
    a = c.array("a", np.int32)
    for _ in range(4):
        for i in parallel(syn_iter(c, a.size)):
            scratch = c.local_array("scratch", np.int32, 25_000)
            scratch[i] += 2
            a[i] += scratch[i]
    values = np.zeros(9, np.int32)
    any_proc.execute(offload(c), [values], n_spus=3)
    assert (values == 8).all()


def gather_kernel():
    c = ppc.InstructionStream()
    a, b, table, d = (c.array(name, np.int32) for name in "abcd")
    for i in parallel(syn_iter(c, a.size)):
        a[i] = table[b[i]] + d[i]
    return c


def gather_arguments(size):
    picks = np.random.default_rng(1).integers(0, 4096, size, np.int32)
    return [np.zeros_like(picks), picks, np.arange(4096, dtype=np.int32), picks * 2]


def test_the_report_gives_the_way_of_each_subscript():
    report = offload(gather_kernel()).report()
    for text in "runs on the SPUs", "store to 'a' is double-buffered", "load of 'c' is cached: its":
        assert text in report


def test_buffers_and_cache_together_beat_the_cache_alone():
    reports = []
    for buffers in True, False:
        given = gather_arguments(200_000)
        reports.append(Processor().profile(offload(gather_kernel(), buffers=buffers), given))
        np.testing.assert_array_equal(given[0], 3 * given[1])
    assert reports[1].cycles >= 3 * reports[0].cycles
    assert all(cycles > 0 for cycles in reports[1].overheads.values())


def test_a_compute_bound_loop_scales():
    c = ppc.InstructionStream()
    a = c.array("a", np.float32)
    for i in parallel(syn_iter(c, a.size)):
        x = var(c, a[i])
        for _ in range(200):
            x.v = vmadd(x, x, -0.5)
        a[i] = x
    one, eight = (
        Processor().profile(offload(c), [np.zeros(1 << 17, np.float32)], n_spus=n) for n in (1, 8)
    )
    assert one.cycles >= 7 * eight.cycles


def test_a_cache_in_a_hand_made_kernel_and_the_cost_of_a_hit(any_proc):
    def chase(cached):
        c = spu.InstructionStream()
        c.optimize = False
        links = c.array("links", np.int32)
        if cached:
            c.cache(links)
        else:
            links = c.local_array("near", np.roll(np.arange(100, dtype=np.int32), -1))
        at = var(c, 0, np.int32)
        for _ in syn_iter(c, c.param("steps", np.int32)):
            at.v = links[at]
        c.ret(at)
        return c

    def instructions(c):
        first, second = (Processor().profile(c, [ring, n]).workers[0] for n in (1000, 2000))
        return (second.instructions - first.instructions) / 1000

    ring = np.roll(np.arange(100, dtype=np.int32), -1)
    assert any_proc.execute(chase(True), [ring, 1234]) == 34
    # The plain subscript's load and rotation count as part of the hit.
    assert instructions(chase(True)) - instructions(chase(False)) + 2 <= 12


def test_a_program_of_one_mebibyte_runs_through_overlays():
    def build(isa):
        c = isa.InstructionStream()
        routines = []
        for number in range(130):

            @c.subroutine(np.uint32)
            def stir(start, number=number):
                x = var(c, routines[number - 40](start) if number >= 40 else start)
                for step in range(700):
                    x.v = (x ^ (x >> 3 + step % 9)) + (step + number) % 500
                return x

            routines.append(stir)
        x = var(c, 1, np.uint32)
        for _ in syn_iter(c, 2):
            for routine in routines:
                x.v = routine(x)
        c.ret(x)
        return c

    c, expected = build(spu), Processor().execute(build(ppc))
    assert Processor().execute(c) == Processor(check=True).execute(c) == expected
    count, size = (int(c.report().split()[word]) for word in (4, 7))
    assert count * size >= 1 << 20
    with pytest.raises(ValueError, match="no single ELF file"):
        elf_executable(c)


def test_a_bad_subscript_on_an_spu_names_its_array(proc):
    given = gather_arguments(100)
    given[1][77] = 5000
    with pytest.raises(Fault, match="index 5000 is outside array 'c'"):
        proc.execute(offload(gather_kernel()), given, n_spus=4)


def test_what_cannot_be_offloaded():
    with pytest.raises(ValueError, match="takes a PPE kernel"):
        offload(spu.InstructionStream())
    c = ppc.InstructionStream()
    for _ in parallel(syn_range(c, 9)):
        c.add(ppc.nop())
    with pytest.raises(SynthesisError, match=r"test_offload.py:\d+: a raw instruction cannot"):
        offload(c)


@pytest.mark.parametrize("name", ["conjugate_gradient", "multigrid", "fourier", "integer_sort"])
def test_nas_kernels(name, root, monkeypatch):
    monkeypatch.syspath_prepend(root / "examples" / "nas")
    kernel = importlib.import_module(name)
    program = offload(kernel.build())
    for size in kernel.CLASSES:
        given = kernel.problem(size)
        assert kernel.verified(size, given, Processor().execute(program, given, n_spus=8))
    # Every round is alike, and the cycle model is slow.
    monkeypatch.setattr(kernel, "ROUNDS", 1)
    report = Processor().profile(offload(kernel.build()), kernel.problem("S"), n_spus=8)
    assert share_on_spus(report) > 0.9
