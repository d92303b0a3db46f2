"""The plain values that reports and the debugger are made of."""

from dataclasses import dataclass, field
from typing import Literal

Causes = dict[str, int]


def in_cycles(count: int) -> str:
    return f"{count:,} cycle" + "s" * (count != 1)


class Spender:
    """Something that cycles are charged to."""

    causes: Causes

    @property
    def cycles(self) -> int:
        return sum(self.causes.values())


@dataclass(frozen=True)
class TimedInstruction(Spender):
    """One instruction, summed over the workers that run its program."""

    program: int
    address: int
    symbol: str
    text: str
    pipe: str
    latency: int
    file: str | None
    line: int
    count: int
    causes: Causes


@dataclass(frozen=True)
class Line(Spender):
    """A line of the user's source, with the number of instructions run for it."""

    file: str | None
    line: int
    source: str
    count: int
    causes: Causes


@dataclass(frozen=True)
class Worker:
    """An SPU or a PPE thread. Its causes add up to the whole run's cycles."""

    name: str
    cycles: int
    instructions: int
    causes: Causes
    bytes_got: int
    bytes_put: int
    # For each interval, the cycles of compute, DMA waits, other waits, gets and puts
    timeline: list[list[int]] = field(repr=False)


@dataclass(frozen=True)
class Step:
    """An instruction waits from `begins` to `issues`, and then holds up the next until `ends`."""

    instruction: int
    begins: int
    issues: int
    ends: int
    before: str
    after: str


@dataclass(frozen=True)
class Area:
    """A part of the local store."""

    name: str
    address: int
    size: int


@dataclass(frozen=True, repr=False)
class Stop:
    """Why a debugger has stopped, and where."""

    reason: Literal["step", "breakpoint", "watchpoint", "blocked", "fault", "finished"]
    text: str

    def __repr__(self) -> str:
        return self.text


class Text(str):
    """Lines that a notebook or a prompt shows as they are."""

    def __repr__(self) -> str:
        return self.rstrip("\n")
