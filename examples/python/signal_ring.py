"""Six SPUs pass a token round a ring by signals, 100 times. Each adds its rank plus one."""

import sys

from synth import Processor, spu, spu_read_signal, spu_send_signal, syn_iter, var


def run(proc: Processor) -> int:
    c = spu.InstructionStream()
    successor = (c.rank + 1) % c.n_workers
    token = var(c, 0, "uint32")
    for _ in syn_iter(c, 100):
        with c.if_(c.rank != 0):
            token.v = spu_read_signal(c, 1)
        spu_send_signal(c, successor, 1, token + c.rank + 1)
        with c.if_(c.rank == 0):
            token.v = spu_read_signal(c, 1)
    c.ret(token)
    return int(proc.execute(c, n_spus=6)[0])


if __name__ == "__main__":
    print(run(Processor(engine=sys.argv[1] if len(sys.argv) > 1 else None)))
