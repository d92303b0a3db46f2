"""What a run on the cycle model gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from synth import _core, _html
from synth._records import Area, Causes, Line, Step, TimedInstruction, Worker

VIEWS = ["summary", "listing", "pipeline", "timeline", "local_store"]


@dataclass(frozen=True, repr=False)
class View:
    """A picture in a notebook, and plain text anywhere else."""

    text: str
    html: str

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        return self.html


@dataclass(frozen=True, repr=False)
class Report:
    """How a program would run on a Cell. The causes add up to `cycles` for each worker."""

    result: Any
    cycles: int
    seconds: float
    causes: Causes
    workers: list[Worker]
    interval: int  # the cycles in each entry of a worker's timeline
    instructions: list[TimedInstruction]
    lines: list[Line]  # the costliest first
    steps: list[Step]
    areas: list[Area]
    overheads: dict[str, int]  # the SPUs' work, lookup, dma_wait, write_back and barrier
    warnings: list[str]
    _text: Callable[[str], str] = field(compare=False)

    def summary(self) -> View:
        """The cycles by cause and by source line."""
        text = self._text("summary")
        heading = text.partition("\n\n")[0].splitlines()
        return View(text, _html.summary(heading, self.causes, self.lines))

    def listing(self) -> View:
        """Each instruction that ran, with its pipe and its stalls."""
        return View(self._text("listing"), _html.listing(self.instructions, self.lines))

    def pipeline(self) -> View:
        """The hottest loop, cycle by cycle."""
        return View(self._text("pipeline"), _html.pipeline(self.steps, self.instructions))

    def timeline(self) -> View:
        """When each worker computed, waited and moved data."""
        return View(
            self._text("timeline"), _html.timeline(self.workers, self.interval, self.cycles)
        )

    def local_store(self) -> View:
        """What is where in the first SPU's local store."""
        return View(self._text("local_store"), _html.local_store(self.areas))

    def __getstate__(self) -> dict[str, Any]:
        """The compiled function behind the views cannot be pickled, so their texts go instead."""
        return vars(self) | {"_text": {view: self._text(view) for view in VIEWS}.__getitem__}

    def __repr__(self) -> str:
        return self._text("summary").rstrip("\n")

    def _repr_html_(self) -> str:
        return self.summary().html + self.timeline().html


def stream_html(c: _core.Stream) -> str | None:
    """A stream that is still being built has no picture."""
    try:
        return _core.preview(c).listing().html
    except _core.SynthesisError:
        return None
