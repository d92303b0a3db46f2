"""Pickles name these functions, so their names and arguments must stay as they are."""

from typing import Any

from synth import _core


def stream(saved: bytes) -> _core.Stream:
    return _core.from_bytes(saved)


def processor(options: dict[str, Any]) -> _core.Processor:
    return _core.Processor(**options)


def kernel(c: _core.Stream, owner: dict[str, Any], options: dict[str, Any]) -> _core.Kernel:
    return processor(owner).compile(c, **options)
