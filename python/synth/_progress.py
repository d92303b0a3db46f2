"""Shows that a long run on the cycle model is getting on."""

import sys
import time
from collections.abc import Callable

QUIET_SECONDS, PERIOD = 1.0, 0.25


class Meter:
    """By default it writes to a terminal or a notebook, once a run has lasted a second."""

    def __init__(self, progress: bool | Callable[[int, int], object] | None) -> None:
        if progress is None:
            progress = "ipykernel" in sys.modules or (
                sys.stderr is not None and sys.stderr.isatty()
            )
        if not isinstance(progress, bool) and not callable(progress):
            raise TypeError(f"progress must be a bool or a function, not {type(progress).__name__}")
        self.progress = progress
        self.due = time.monotonic() + QUIET_SECONDS
        self.width = 0

    def __call__(self, cycles: int, instructions: int) -> None:
        if callable(self.progress):
            self.progress(cycles, instructions)
        elif self.progress and time.monotonic() >= self.due:
            self.due = time.monotonic() + PERIOD
            line = f"modelled {cycles:,} cycles, {instructions:,} instructions"
            self.width = len(line)
            print("\r" + line, end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        if self.width:
            print("\r" + " " * self.width + "\r", end="", file=sys.stderr, flush=True)
        self.width = 0
