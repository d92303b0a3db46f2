import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from synth import (
    Fault,
    Processor,
    load,
    offload,
    parallel,
    ppc,
    save,
    spu,
    syn_iter,
    var,
    var_iter,
    zip_iter,
)

SAMPLES = Path(__file__).parents[1] / "samples"


def weighted_gather(weights):
    """The stored samples hold this, for the weights 0, 2, 4 and so on to 18."""
    c = ppc.InstructionStream()
    out, picks, table = c.array("out", np.int32), c.array("picks", np.int32), c.array(weights)
    total = var(c, 0)
    for i in parallel(syn_iter(c, out.size)):
        out[i] = table[picks[i]] + 1
        total += out[i]
    c.ret(total)
    return c


def check_gather(kernel):
    picks, out = np.arange(1000, dtype=np.int32) % 10, np.zeros(1000, np.int32)
    assert kernel(out=out, picks=picks) == 10_000
    np.testing.assert_array_equal(out, 2 * picks + 1)
    with pytest.raises(Fault, match=r"\.py:\d+: .*index 15 is outside"):
        kernel(np.zeros(1, np.int32), np.array([15], np.int32))
    # Overlapping arguments need the kernel's other version.
    both = np.array([1, 0, 0, 0], np.int32)
    assert kernel(both[1:], both[:-1]) == 3 + 7 + 15


WEIGHTS = [np.arange(0, 20, 2, "i4"), np.arange(20, dtype=">i4")[::2], np.arange(0, 20, 2, ">i4")]


@pytest.mark.parametrize("weights", WEIGHTS)
def test_an_offloaded_kernel_travels_whole(proc, tmp_path, weights):
    program = offload(weighted_gather(weights))
    save(program, tmp_path / "kernel")
    loaded = load(tmp_path / "kernel")
    assert (loaded.listing(), loaded.report()) == (program.listing(), program.report())
    check_gather(proc.compile(loaded, n_spus=3))
    check_gather(pickle.loads(pickle.dumps(proc.compile(program, n_spus=3))))


def test_the_stored_samples_of_format_1(proc):
    check_gather(proc.compile(load(SAMPLES / "gather.synth"), n_spus=8))
    check_gather(pickle.loads((SAMPLES / "gather.pickle").read_bytes()))


def test_nothing_of_the_host_is_stored():
    first, second = (pickle.dumps(offload(weighted_gather(np.arange(9, dtype="i4")))) for _ in "12")
    assert first == second


def test_options_and_assembled_code_reach_another_process():
    c = spu.assemble("a $3,$3,$3\n stop 5")
    assert type(pickle.loads(pickle.dumps(c))) is spu.InstructionStream
    kernels = [
        Processor("interpreter", check=True).compile(c, n_spus=2, timeout=9),
        Processor().compile(ppc.assemble("fadd 1,1,1\n blr"), returns=float),
        Processor("interpreter", 1),
    ]
    script = "import pickle, sys; a, b, c = pickle.load(sys.stdin.buffer); print(a(1), b(1.5), c)"
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(kernels))
    assert printed == b"[5, 5] 3.0 Processor(engine='interpreter', threads=1)\n"


def test_every_damage_is_refused(tmp_path):
    whole, file = (SAMPLES / "gather.synth").read_bytes(), tmp_path / "damaged"
    for at in [*range(30), *range(30, len(whole), 211), len(whole) - 1]:
        for damaged in whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]:
            file.write_bytes(damaged)
            with pytest.raises(ValueError, match=r"damaged: .*(not a saved kernel|is damaged)"):
                load(file)
    file.write_bytes(whole[:13] + b"\x09" + whole[14:])
    with pytest.raises(ValueError, match="saved in format 9, and this synth reads up to format 1"):
        load(file)


def test_saving_keeps_the_kind_and_the_permissions_of_a_file(tmp_path):
    c, private, pipe = ppc.assemble("blr"), tmp_path / "private", tmp_path / "pipe"
    private.touch(0o600)
    save(c, private)
    assert private.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        save(c, pipe)
        assert pipe.is_fifo()
        assert reader.read() == private.read_bytes()


def test_a_failure_to_save_loses_nothing(tmp_path):
    c, values = ppc.InstructionStream(), np.arange(9)
    for x, y in zip_iter(c, var_iter(c, values[1:]), var_iter(c, values[:-1])):
        x.v = y
    (tmp_path / "old").write_text("kept")
    with pytest.raises(ValueError, match=r"cannot be saved: .* overlaps"):
        save(c, tmp_path / "old")
    with pytest.raises(IsADirectoryError):
        save(ppc.assemble("blr"), tmp_path)
    for action in load, lambda file: save(ppc.assemble("blr"), file):
        with pytest.raises(FileNotFoundError, match="missing"):
            action(tmp_path / "missing" / "kernel")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["kept"]


def test_a_report_can_be_pickled(proc):
    report = proc.profile(spu.assemble("stop 7"))
    copy = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(report))))
    assert copy == report and copy.pipeline() == report.pipeline()
    assert repr(copy) == repr(report) and ", 1 instruction on 1 worker" in repr(copy)
