"""Step 1 of BLAST: the words of three letters that score highly against some part of the query."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scoring import END, SCORES, STANDARD

WORD = 3
WORDS = 1 << 5 * WORD
# What the local store has room for
MOST_POSITIONS, MOST_GROUPS = 1400, 6000
GROUP, PRESENT, MORE = 4, 1, 2


@dataclass
class WordTable:
    """For the words that end in `length` positions of the query, from `first` on."""

    first: int
    length: int
    heads: NDArray[np.uint16]  # by word, with five bits a letter: its list's offset in bytes, or 0
    # In groups of four: 16 times a position, counted from 1, and the flags PRESENT and MORE. The
    # first of a group has MORE if another group follows.
    lists: NDArray[np.uint16]
    longest: int


def neighbours(query: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each begins in the query, and the word.

    BLAST asks for a score of 11. Rare letters score highly, so a word of them has far more such
    neighbours than it needs, and here must find up to 13.
    """
    rows, own = SCORES[query, :STANDARD].astype(np.int16), SCORES[query, query].astype(np.int16)
    best = own[:-2] + own[1:-1] + own[2:]
    needed = (11 + (best > 14) + (best > 17)).astype(np.int16)
    short = needed[:, None, None] - rows[:-2, :, None] - rows[1:-1, None, :]
    at, x, y = np.nonzero(short <= rows[2:].max(axis=1)[:, None, None])
    pair, z = np.nonzero(rows[at + 2] >= short[at, x, y][:, None])
    return at[pair], x[pair] << 10 | y[pair] << 5 | z


def word_tables(query: NDArray[np.uint8]) -> Iterator[WordTable]:
    """Short queries share a table, and a long one has several that overlap."""
    first, length = 0, MOST_POSITIONS
    while first + WORD <= len(query):
        part = query[first:][:length]
        [ends] = np.nonzero(part == END)
        part = part[: ends[-1] + 1] if len(ends) else part
        at, words = neighbours(np.pad(part, (0, WORD), constant_values=END))
        counts = np.bincount(words, minlength=WORDS)
        sizes = -(-counts // GROUP) * GROUP
        if sizes.sum() > GROUP * MOST_GROUPS:
            length = len(part) * 7 // 8
            continue
        starts = GROUP + np.cumsum(sizes) - sizes
        order = np.argsort(words.astype(np.uint16), kind="stable")
        owners = words[order]
        ranks = np.arange(len(order)) - (np.cumsum(counts) - counts)[owners]
        flags = PRESENT + MORE * ((ranks % GROUP == 0) & (ranks + GROUP < counts[owners]))
        lists = np.zeros(GROUP + sizes.sum(), np.uint16)
        lists[starts[owners] + ranks] = 16 * (at[order] + WORD) + flags
        heads = np.where(counts > 0, 2 * starts, 0).astype(np.uint16)
        yield WordTable(first, len(part), heads, lists, int(sizes.max()))
        first, length = first + len(part) - (0 if len(ends) else len(part) // 16), MOST_POSITIONS
