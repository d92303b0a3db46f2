"""Reads protein sequences, a part of the file at a time."""

import bisect
import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scoring import CODES, END

NOT_A_RESIDUE = re.compile(r"[^A-Za-z*]")
ENCODING = bytes(CODES.get(chr(byte), END) for byte in range(256))


class FastaError(ValueError):
    """Names the file and the line."""


@dataclass
class Sequences:
    names: list[str]
    starts: list[int]  # in the text, and then its end
    text: bytes  # upper case, with a line break after each

    def number_at(self, position: int) -> int:
        return bisect.bisect(self.starts, position) - 1

    def codes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.text.translate(ENCODING), np.uint8)


def records(path: Path) -> Iterator[tuple[str, bytes]]:
    name, parts, number = None, list[str](), 0
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                words = line.split(maxsplit=2) if line[0] == ">" else line.split()
                if not words or line[0] == ";":
                    continue
                if words[0][0] == ">":
                    if name is not None:
                        yield name, "".join(parts).upper().encode()
                    name, parts = next(iter(line.lstrip()[1:].split(maxsplit=1)), ""), []
                    if not name:
                        raise FastaError(f"{path}:{number}: the sequence has no name")
                    continue
                if name is None:
                    raise FastaError(f"{path}:{number}: a sequence must begin with a '>' line")
                parts.append("".join(words))
                if bad := NOT_A_RESIDUE.search(parts[-1]):
                    raise FastaError(f"{path}:{number}: {bad[0]!r} is not an amino acid")
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FastaError(f"{path}:{number + 1}: the compressed file is damaged: {error}") from None
    if name is None:
        raise FastaError(f"{path}:{number + 1}: the file has no sequence")
    yield name, "".join(parts).upper().encode()


def read(path: Path, residues: int) -> Iterator[Sequences]:
    """Each part ends with the sequence that brings it to that many residues."""
    remaining = records(path)
    while True:
        names, texts, starts = [], [], [0]
        for name, text in remaining:
            names.append(name)
            texts.append(text + b"\n")
            starts.append(starts[-1] + len(text) + 1)
            if starts[-1] >= residues:
                break
        if not names:
            return
        yield Sequences(names, starts, b"".join(texts))
