"""Synthetic BLAST: finds the segments without gaps that proteins share with a database.

It writes BLAST's tabular format: query, subject, percent identity, length, mismatches, gaps,
query start and end, subject start and end, E-value and bit score.
"""

import argparse
import operator
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scanner
from fasta import Sequences, read
from numpy.typing import NDArray
from scoring import Statistics
from synth import Processor, Stream
from words import WordTable, word_tables

SPUS, EVALUE = 8, 1e-4
# Residues in memory at a time. The database is read again for each batch of queries.
DATABASE_PART, QUERY_BATCH = 1 << 22, 50_000


Progress = Callable[[str], object]


class Segment(NamedTuple):
    """Positions count from 0."""

    subject: int
    name: str
    score: int
    query_start: int
    subject_start: int
    length: int
    identical: int


@dataclass
class Engine:
    """Runs kernels on the JIT, or on the cycle model to add up the time that a Cell would take."""

    threads: int = len(os.sched_getaffinity(0))
    is_modelled: bool = False
    cell_seconds: list[float] = field(default_factory=list)

    def prepare(self, c: Stream, at_once: int) -> Callable[..., Any]:
        """So many kernels will share the host's threads."""
        proc = Processor(threads=max(1, self.threads // at_once))

        def profile(*arguments: Any) -> Any:
            report = proc.profile(c, arguments, n_spus=SPUS, progress=False)
            self.cell_seconds.append(report.seconds)
            return report.result

        return profile if self.is_modelled else proc.compile(c, n_spus=SPUS)


class Batch:
    """Queries, laid end to end."""

    def __init__(self, queries: Sequences, engine: Engine) -> None:
        self.queries = queries
        self.segments: list[list[Segment]] = [[] for _ in queries.names]
        self.residues = self.subjects = 0  # of the database so far
        codes = queries.codes()
        self.statistics = [Statistics(codes[a : b - 1]) for a, b in pairwise(queries.starts)]
        self.engine, self.codes = engine, codes
        self.tables = list(word_tables(codes))
        self.kernels: dict[int, Callable[..., Any]] = {}

    def find(self, table: WordTable, database: NDArray[np.uint8], evalue: float) -> NDArray[Any]:
        if table.first not in self.kernels:
            c = scanner.Scanner(self.codes, table, self.engine.is_modelled).c
            self.kernels[table.first] = self.engine.prepare(c, len(self.tables))
        first, last = (self.queries.number_at(table.first + i) for i in (0, table.length - 1))
        # The rest of the database can only raise the score that a segment needs.
        least = min(each.least_score(evalue) for each in self.statistics[first : last + 1])
        room, counts = 0, [1024]
        while max(counts) > room:
            room = max(counts)
            found = np.empty((SPUS, room, 4), np.int32)
            counts = self.kernels[table.first](database, database, found, least)
        return np.concatenate([rows[:count] for rows, count in zip(found, counts, strict=True)])

    def scan(self, part: Sequences, evalue: float, pool: Executor, progress: Progress) -> None:
        self.residues += len(part.text) - len(part.names)
        self.subjects += len(part.names)
        for each in self.statistics:
            each.set_database(self.residues, self.subjects)
        find = partial(self.find, database=scanner.padded(part.codes()), evalue=evalue)
        segments = set[tuple[int, ...]]()
        for table, found in zip(self.tables, pool.map(find, self.tables), strict=True):
            name = self.queries.names[self.queries.number_at(table.first)]
            progress(f"{name[:30]}, up to subject {self.subjects:,}")
            segments.update(map(tuple, found.tolist()))
        self.add(segments, part, evalue)

    def add(self, found: set[tuple[int, ...]], part: Sequences, evalue: float) -> None:
        """Of those that overlap on a diagonal, the best stays."""
        taken: dict[int, list[range]] = {}
        for score, start, place, length in sorted(found, reverse=True):
            query, spans = self.queries.number_at(start), taken.setdefault(place - start, [])
            if self.statistics[query].expected(score) > evalue or any(
                span.start < start + length and start < span.stop for span in spans
            ):
                continue
            spans.append(range(start, start + length))
            letters = self.queries.text[start : start + length], part.text[place : place + length]
            subject = part.number_at(place)
            self.segments[query].append(
                Segment(
                    self.subjects - len(part.names) + subject,
                    part.names[subject],
                    score,
                    start - self.queries.starts[query],
                    place - part.starts[subject],
                    length,
                    sum(map(operator.eq, *letters)),
                )
            )

    def lines(self, evalue: float) -> Iterator[str]:
        """By query and then by subject, with the best first."""
        for query, segments in enumerate(self.segments):
            own = self.statistics[query]
            kept = [each for each in segments if own.expected(each.score) <= evalue]
            kept.sort(key=lambda each: (-each.score, each))
            ranks = {number: i for i, number in enumerate(dict.fromkeys(s.subject for s in kept))}
            kept.sort(key=lambda each: ranks[each.subject])
            for _, name, score, start, offset, length, same in kept:
                yield (
                    f"{self.queries.names[query]}\t{name}\t{100 * same / length:.3f}\t{length}\t"
                    f"{length - same}\t0\t{start + 1}\t{start + length}\t{offset + 1}\t"
                    f"{offset + length}\t{own.expected(score):.2e}\t{own.bits(score):.1f}"
                )


def search(
    queries: Path,
    database: Path,
    engine: Engine,
    evalue: float = EVALUE,
    progress: Progress = lambda text: None,
) -> Iterator[str]:
    with ThreadPoolExecutor(engine.threads) as pool:
        for given in read(queries, QUERY_BATCH):
            parts = read(database, DATABASE_PART)
            coming = pool.submit(next, parts, None)
            batch = Batch(given, engine)
            while part := coming.result():
                coming = pool.submit(next, parts, None)
                batch.scan(part, evalue, pool, progress)
            yield from batch.lines(evalue)


def positive(text: str) -> float:
    if not 0 < float(text) < np.inf:
        raise ValueError
    return float(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "queries", "database":
        parser.add_argument(name, type=Path, help="FASTA, which may be compressed as .gz")
    parser.add_argument("--evalue", type=positive, default=EVALUE, help="the largest to report")
    parser.add_argument("--threads", type=int, default=Engine.threads, help="of the host")
    parser.add_argument("--model", action="store_true", help="also say how long a Cell would take")
    parser.add_argument(
        "--progress", action=argparse.BooleanOptionalAction, help="on a terminal by default"
    )
    options = parser.parse_args()

    def progress(text: str) -> None:
        if sys.stderr.isatty() if options.progress is None else options.progress:
            print(f"\r{text:60}\r", end="", file=sys.stderr, flush=True)

    try:
        engine = Engine(options.threads, options.model)
        for line in search(options.queries, options.database, engine, options.evalue, progress):
            print(line)
    except (OSError, ValueError) as error:
        progress("")
        sys.exit(f"blast: {error}")
    progress("")
    if options.model:
        print(f"A Cell would take {sum(engine.cell_seconds):.3f} s to scan", file=sys.stderr)


if __name__ == "__main__":
    main()
