"""Step 1 of BLAST: the words of three letters that score highly against some part of the query."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scoring import END, KINDS, SCORES, STANDARD

WORD = 3
BASE = STANDARD + 1  # of a word's number, in which all unusual letters are one
# The letters around a word, and how many of them come before its last
CONTEXT, BEFORE = 64, 33
# What the local store has room for: positions, and bytes of lists and contexts
MOST_POSITIONS, ROOM = 3600, 152_000
GROUP = 4
MORE, ALLOWANCE = 8, 7  # in the low bits of an entry


@dataclass
class WordTable:
    """For the words that end in `length` positions of the query, from `first` on."""

    first: int
    length: int
    heads: NDArray[np.uint16]  # by word: the number of its first group, or 0
    # An entry is where a context begins. Its allowance, in pairs of letters, makes up for a query
    # that does not fill one. The first entry of a group has MORE if another group follows.
    groups: NDArray[np.uint16]
    # The kinds of the letters, moved on by one in each of 16 rows, so that each context is aligned
    # in one row. That at offset 0 matches nothing.
    contexts: NDArray[np.uint8]


def neighbours(query: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where each begins in the query, and the word.

    Rare letters score highly, so a word of them has far more neighbours than it needs, and must
    score more.
    """
    rows, own = SCORES[query, :STANDARD].astype(np.int16), SCORES[query, query].astype(np.int16)
    best = own[:-2] + own[1:-1] + own[2:]
    needed = (12 + (best > 15) + (best > 18)).astype(np.int16)
    short = needed[:, None, None] - rows[:-2, :, None] - rows[1:-1, None, :]
    at, x, y = np.nonzero(short <= rows[2:].max(axis=1)[:, None, None])
    pair, z = np.nonzero(rows[at + 2] >= short[at, x, y][:, None])
    return at[pair], (x[pair] * BASE + y[pair]) * BASE + z


def contexts_of(part: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The context of position `i` begins at CONTEXT + i, counted down the columns."""
    kinds = np.where(part == END, 0xFF, KINDS[part]).astype(np.uint8)
    after = CONTEXT - BEFORE + -len(part) % 16 + 15
    kinds = np.pad(kinds, (CONTEXT + BEFORE, after), constant_values=0xFF)
    return sliding_window_view(kinds, len(kinds) - 15).copy()


def table_for(part: NDArray[np.uint8], first: int, lengths: NDArray[np.intp]) -> WordTable:
    """`lengths` are those of the queries, by position."""
    starts, words = neighbours(np.pad(part, (0, WORD), constant_values=END))
    order = np.argsort(words.astype(np.uint16), kind="stable")
    ends, words = starts[order] + WORD - 1, words[order]
    counts = np.bincount(words, minlength=BASE**WORD)
    sizes = -(-counts // GROUP)
    heads = 1 + np.cumsum(sizes) - sizes
    ranks = np.arange(len(words)) - (np.cumsum(counts) - counts)[words]
    contexts = contexts_of(part)
    places = ends % 16 * contexts.shape[1] + CONTEXT + ends // 16 * 16
    # One letter in six is alike by chance, and one in three where proteins are related.
    beyond = np.maximum(BEFORE - ends, ends + CONTEXT - BEFORE - len(part))
    allowances = np.clip(np.maximum(beyond // 12, (CONTEXT - lengths[ends]) // 6), 0, ALLOWANCE)
    has_more = (ranks % GROUP == 0) & (ranks + GROUP < counts[words])
    groups = np.zeros(GROUP * (1 + sizes.sum()), np.uint16)
    groups[GROUP * heads[words] + ranks] = places + allowances + MORE * has_more
    return WordTable(first, len(part), (heads * (counts > 0)).astype(np.uint16), groups, contexts)


def word_tables(query: NDArray[np.uint8]) -> Iterator[WordTable]:
    """Short queries share a table, and a long one has several that overlap."""
    lengths = np.diff(np.nonzero(query == END)[0], prepend=-1)
    lengths = np.repeat(lengths, lengths)
    first, length = 0, MOST_POSITIONS
    while first + WORD <= len(query):
        table = table_for(query[first:][:length], first, lengths[first:])
        if (size := table.groups.nbytes + table.contexts.nbytes) > ROOM:
            length = table.length * ROOM // size * 31 // 32
            continue
        yield table
        is_last = first + length >= len(query)
        first, length = first + length - (0 if is_last else 2 * CONTEXT), MOST_POSITIONS
