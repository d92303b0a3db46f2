"""synth as a guest in a process: threads, Ctrl-C, fork, exit and memory."""

import os
import signal
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest
import synth
from spu_scripts import script
from synth import Processor, ppc, spu

PRELUDE = """
import os, sys, threading, time
import numpy as np
from synth import *
proc = Processor(sys.argv[1])
forever = spu.assemble("1: br 1b")
def total():
    c = spu.InstructionStream()
    sum_ = var(c, 0)
    for x in parallel(var_iter(c, c.array("a", np.int32))):
        sum_ += x
    c.ret(sum_)
    return proc.compile(c, n_spus=4)
values = np.arange(1000, dtype=np.int32)
"""


def output_of(proc, source):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + source]
    done = subprocess.run([*command, proc.engine], capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


WAITS = {
    "one SPU": lambda proc: proc.execute(spu.assemble("1: br 1b")),
    "eight SPUs": lambda proc: proc.execute(spu.assemble("1: br 1b"), n_spus=8),
    "PPE threads": lambda proc: proc.execute(ppc.assemble("1: b 1b"), n_threads=64),
    "the decrementer": lambda proc: proc.execute(script("write 1,0x20; write 7,-1; read 0")),
    "join": lambda proc: proc.execute(script("mail"), mode="async").join(),
    "mail": lambda proc: proc.execute(script("mail"), mode="async").read_out_mbox(),
    "any": lambda proc: synth.wait_for_any([proc.execute(script("mail"), mode="async")]),
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_a_wait(any_proc, wait):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.03, os.kill, [os.getpid(), signal.SIGINT]).start()
        WAITS[wait](any_proc)
    assert any_proc.execute(spu.assemble("stop 1"), n_spus=8) == [1] * 8


@pytest.mark.parametrize("threads", [1, 2])
def test_python_and_other_runs_go_on_during_a_call(proc, threads):
    proc, flags = Processor(proc.engine, threads), np.zeros(2, np.int32)
    waiter = ppc.assemble("1: lwz 4,4(3); cmpwi 4,0; beq 1b; li 3,1; blr")
    relay = ppc.assemble("1: lwz 4,0(3); cmpwi 4,0; beq 1b; stw 4,4(3); blr")
    proc.execute(relay, params=[flags], mode="async")
    threading.Timer(0.02, flags.__setitem__, [0, 1]).start()
    assert proc.execute(waiter, params=[flags], n_threads=3, timeout=60) == [1] * 3


def test_a_forked_child_runs_kernels(proc):
    source = """
kernel, counter = total(), np.zeros(1, np.int32)
c = spu.InstructionStream()
with c.while_(lambda: True):
    atomic_add(c.array(counter), 0, 1)
running, idle = proc.execute(c, n_spus=4, mode="async"), proc.spu()
def busy():
    while True:
        total()(values)
threading.Thread(target=busy, daemon=True).start()
for _ in range(30):
    if (child := os.fork()) == 0:
        assert kernel(values) == total()(values) == [499500] * 4
        idle.load(spu.assemble("stop 3"))
        idle.start()
        assert idle.join() == 3
        try:
            running[0].join()
        except ValueError as error:
            assert "only in the parent" in str(error) and running[0].done
            sys.exit(0)
        sys.exit(1)
    assert os.waitpid(child, 0)[1] == 0
before = counter[0]
while counter[0] == before:
    time.sleep(0.001)
print("parent goes on")
"""
    assert output_of(proc, source) == "parent goes on\n"


@pytest.mark.parametrize(
    "keep", ["", "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(proc))"]
)
def test_the_interpreter_exits_with_running_spus(proc, keep):
    source = f"""
{keep}
threads = proc.execute(forever, params=[values[::2]], n_spus=8, mode="async")
def calls():
    kernel = total()
    while True:
        kernel(values)
for target in (threads[0].join, lambda: proc.execute(forever), calls):
    threading.Thread(target=target, daemon=True).start()
class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)
sys.modules["slow"] = Slow()
time.sleep(0.05)
print("bye")
"""
    assert output_of(proc, source) == "bye\n"


def test_discarded_kernels_leave_memory_flat(proc):
    source = """
resident = lambda: int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
persistent = proc.spu()
for i in range(11_000):
    if i == 1000:
        before = resident()
    c = (spu if i % 4 else ppc).InstructionStream()
    for x in vec_iter(c, c.array("a", np.int32)):
        x += i
    if i % 4 == 1:
        persistent.load(c, [values.copy()])
        persistent.start()
        persistent.join()
    elif i % 4 == 2:
        spu_read_in_mbox(c)
        proc.execute(c, params=[values.copy()], mode="async")
    else:
        proc.execute(c, params=[values])
    if i % 50 == 0:
        time.sleep(0.002)  # for the abandoned threads to reach their mailboxes
print(resident() - before)
"""
    assert int(output_of(proc, source)) < 16 << 20


def test_a_thread_that_nobody_can_reach_lets_go_of_its_array(proc):
    values = np.zeros(4)
    alive = weakref.ref(values)
    thread = proc.execute(script("ready; ready"), params=[values], mode="async")
    while thread.read_problem_state(spu.PS_STATUS) != 9:
        pass
    del values, thread
    proc.spu()
    assert alive() is None


def test_host_and_thread_see_each_other_in_a_strided_array(any_proc):
    c = spu.InstructionStream()
    a = c.array("a", np.int32)
    for i in synth.syn_iter(c, 2):
        synth.spu_read_in_mbox(c)
        a[i] = a[2] + 1
        synth.spu_write_out_mbox(c, 0)
    values = np.zeros(8, ">i4")
    thread = any_proc.execute(c, params=[values[::2]], mode="async")
    for i in range(2):
        values[4] = 10 * (i + 1)
        thread.write_in_mbox(0)
        values[6] += 1
        thread.read_out_mbox()
        assert values[2 * i] == 10 * (i + 1) + 1
    thread.join()
    assert values.tolist() == [11, 0, 21, 0, 20, 0, 2, 0]
