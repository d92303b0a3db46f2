"""Steps 2 and 3 of BLAST, as SPU code for the query in hand: find its words, and extend them.

A wrong guess at a branch costs more than looking up a word, so each stage fills a list for the
next. Two words near each other on one diagonal start a short extension in the local store. The few
that look promising get a longer one, which may go on in main memory, through the software cache.

The inner loops reach their tables by plain instructions, which spares them the subscripts' checks.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scoring import END, SCORES
from synth import Array, Stream, Variable, dma_copy, selb, shuffle, spu, syn_range, var, vmax, vmin
from words import GROUP, MORE, PRESENT, WORD, WordTable

BLOCK, HALO = 4096 - 256, 128  # residues in a window, and fetched on each side of them
STRETCH, HITS = 256, 512  # the usual lengths of the two lists
TOGETHER = 4  # hits that are loaded before any is stored, which hides the loads' time
NEAR = 72  # the two words' greatest distance
# An extension ends once it has fallen this far below its best.
SHORT_DROP, FULL_DROP = 8, 45
PROMISING = 34


def padded(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Whole blocks, between halos."""
    return np.pad(codes, (HALO, HALO + -len(codes) % BLOCK), constant_values=END)


def score_rows(query: NDArray[np.uint8]) -> NDArray[np.int8]:
    """By position, counted from 1, and by letter."""
    return SCORES[np.pad(query, 1, constant_values=END)]


def load(address: Any) -> Any:
    """The four bytes at any address, if they lie in one quadword, or else the first of them."""
    return spu.rotqby.ex(spu.lqd.ex(0, address), address)


def store(c: Stream, address: Any, value: Any) -> None:
    """An entry of a list has a quadword to itself, which an SPU stores without loading it."""
    c.add(spu.stqd(var(c, value).reg, 0, var(c, address).reg))


def extend(c: Stream, score_at: Callable[[Any], Any], step: int, drop: int) -> list[Variable]:
    """The best total of the scores at 0, -1 and so on, or at 1, 2 and so on; where it ends;
    and where the search has."""
    at, end = (var(c, int(step < 0), np.int32) for _ in range(2))
    total, best = (var(c, 0, np.int32) for _ in range(2))
    with c.while_(lambda: total > best - drop):
        at += step
        total += score_at(at.v)
        end.v = selb(total > best, at, end)
        best.v = vmax(best, total)
    return [best, end, at]


class Scanner:
    """Each SPU fills its row of `found` with score, query start, subject start and length. It
    returns their number, which may be more than had room.

    `i` is a position in the table's part of the query, and `j` one in the window. Where they are
    offsets into arrays of quadwords, they count in 16s.
    """

    def __init__(self, scores: NDArray[np.int8], table: WordTable, optimize: bool) -> None:
        c = self.c = spu.InstructionStream()
        # The JIT runs scalar code faster in its plain order, and a Cell slower.
        c.optimize = optimize
        self.table = table
        streamed, self.database = c.array("streamed", np.uint8), c.array("database", np.uint8)
        self.found, self.least = c.array("found", np.int32, ndim=3), c.param("least", np.int32)
        self.all_scores = c.array(scores.ravel())
        for array in self.database, self.all_scores:
            c.cache(array, sets=8)
        part = scores[table.first :][: table.length + 2].copy()
        part[0] = part[-1] = SCORES[END]
        self.scores = self.local_copy("scores", part)
        self.heads = self.local_copy("heads", table.heads)
        self.lists = self.local_copy("lists", table.lists)
        self.diagonals = 1 << (table.length + NEAR).bit_length()
        self.seen = c.local_array("the last word on each diagonal", np.int32, 4 * self.diagonals)
        self.done = c.local_array("how far each has been extended", np.int32, self.diagonals)
        self.window = c.local_array("window", np.uint8, BLOCK + 2 * HALO)
        self.words = c.local_array("words", np.int32, 4 * (STRETCH + 2))
        self.hits = c.local_array("hits", np.int32, 4 * (HITS + table.longest + 2 * TOGETHER))
        self.count, self.clock, self.start = (var(c, 0, np.int32) for _ in range(3))

        self.start.v = c.rank * BLOCK
        with c.while_(lambda: self.start + 2 * HALO < streamed.size):
            dma_copy(c, self.window, streamed[self.start : self.start + BLOCK + 2 * HALO])
            self.window[0] = self.window[BLOCK + 2 * HALO - 1] = END
            self.clock += 32 * BLOCK  # so that no word of the last window is near
            for first in syn_range(c, 32, BLOCK + HALO, STRETCH):
                self.follow_words(self.find_words(first, vmin(first + STRETCH, BLOCK + HALO)))
            self.start += c.n_workers * BLOCK
        c.ret(self.count)

    def local_copy(self, name: str, values: NDArray[Any]) -> Array:
        local = self.c.local_array(name, values.dtype, values.size)
        dma_copy(self.c, local, self.c.array(values.ravel()))
        return local

    def find_words(self, first: Any, end: Any) -> Variable:
        """Lists the head of each word, above where it ends. Returns the end of the list."""
        c = self.c
        tail = var(c, self.words.address, np.int32)
        for k in syn_range(c, (first >> 4).astype(np.int16), (end >> 4).astype(np.int16)):
            before, letters = self.window.vectors[k - 1], self.window.vectors[k]
            x, y, z = (shuffle(before, letters, range(16 - back, 32 - back)) for back in (2, 1, 0))
            words = x.astype(np.int32) << 10 | y.astype(np.int32) << 5 | z
            addresses, place = 2 * words + self.heads.address, (k << 4).astype(np.int32)
            for lane, head in enumerate([load(addresses[n]) & -0x10000 for n in range(16)]):
                store(c, tail, head | place + lane)
                tail += spu.clgti.ex(head, 0) & 16
        return tail

    def follow_words(self, end: Variable) -> None:
        c = self.c
        word = var(c, self.words.address, np.int32)
        with c.while_(lambda: word < end):
            last = self.keep_pairs(self.list_hits(word, end))
            pair = var(c, self.hits.address, np.int32)
            with c.while_(lambda: pair < last):
                entry = spu.lqd.ex(0, pair)
                self.extend_pair((entry & 0xFFFF) >> 4, spu.rotmi.ex(entry, -20))
                pair += 16

    def list_hits(self, word: Variable, end: Variable) -> Variable:
        """Lists each word's end above its positions in the query, until the list is full."""

        def fetch() -> tuple[Any, Any]:
            entry = spu.lqd.ex(0, word)
            return entry, load(spu.rotmi.ex(entry, -16) + self.lists.address + further)

        c = self.c
        tail, further = var(c, self.hits.address, np.int32), var(c, 0, np.int32)
        full = self.hits.address + 16 * HITS
        entry, group = (var(c, each) for each in fetch())
        with c.while_(lambda: (word < end) & ((tail < full) | (further != 0))):
            place, both = entry << 20, [group.v, spu.rotqbyi.ex(group, 4)]
            with c.if_(group & MORE << 16):
                further += 2 * GROUP
            with c.else_():
                further.v = 0
                word += 16
            entry.v, group.v = fetch()
            for i16 in (half for two in both for half in (spu.rotmi.ex(two, -16), two & 0xFFFF)):
                store(c, tail, place | i16)
                tail += (i16 & PRESENT) << 4
        return tail

    def keep_pairs(self, end: Variable) -> Variable:
        """Shortens the list to the hits that follow a near one on their diagonal."""
        c = self.c
        hit, tail = (var(c, self.hits.address, np.int32) for _ in range(2))
        span, last = var(c, 16 * (NEAR - WORD), np.int32).v, spu.lqd.ex(-16, end)
        for extra in range(TOGETHER - 1):
            store(c, end + 16 * extra, last)  # a hit is not its own neighbour
        with c.while_(lambda: hit < end):
            entries, gaps = [spu.lqd.ex(16 * n, hit) for n in range(TOGETHER)], []
            for entry in entries:
                j16 = spu.rotmi.ex(entry, -16)
                slot = (j16 + 15 - entry & 16 * (self.diagonals - 1)) + self.seen.address
                now, before = self.clock + j16, spu.lqd.ex(0, slot)
                gaps.append(now - before - 16 * WORD)
                store(c, slot, selb(gaps[-1] < 0, before, now))
            for entry, gap in zip(entries, gaps, strict=True):
                store(c, tail, entry)
                tail += spu.clgt.ex(span, gap) & 16
            hit += 16 * TOGETHER
        return tail

    def extend_pair(self, i: Any, j: Any) -> None:
        c = self.c
        row, letter = self.scores.address + (i << 5), self.window.address + j

        def score_at(k: Any) -> Any:
            return load(row + (k << 5) + spu.rotmi.ex(load(letter + k), -24)) >> 24

        diagonal = (j - i) & self.diagonals - 1
        with c.if_(self.done[diagonal] < self.clock + j):
            left, right = (extend(c, score_at, step, SHORT_DROP)[0] for step in (-1, 1))
            with c.if_(left + right >= vmin(self.least, PROMISING)):
                left, _, back = extend(c, score_at, -1, FULL_DROP)
                right, reach, ahead = extend(c, score_at, 1, FULL_DROP)
                at_start = (i + back == 0) | (j + back == 0)
                at_end = (i + ahead > self.table.length) | (j + ahead == self.window.size - 1)
                with c.if_((left + right >= self.least) | at_start | at_end):
                    whole = self.extend_in_full(i + self.table.first, j + self.start)
                    reach.v = vmin(whole, self.table.length - i)
                self.done[diagonal] = self.clock + j + reach

    def extend_in_full(self, i: Any, j: Any) -> Variable:
        def score_at(k: Any) -> Any:
            return self.all_scores[((i + k) << 5) + self.database[j + k]]

        c = self.c
        left, first, _ = extend(c, score_at, -1, FULL_DROP)
        right, last, _ = extend(c, score_at, 1, FULL_DROP)
        with c.if_(left + right >= self.least):
            with c.if_(self.count < self.found.shape[1]):
                segment = left + right, i + first - 1, j + first - HALO, last - first + 1
                for field, value in enumerate(segment):
                    self.found[c.rank, self.count, field] = value
            self.count += 1
        return last
