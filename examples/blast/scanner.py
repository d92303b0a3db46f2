"""Steps 2 and 3 of BLAST, as SPU code for the query in hand: find its words, and extend them.

A wrong guess at a branch costs more than looking up a word, so each stage fills a list for the
next. The letters around a word are compared with the query's, 16 at a time. One hit in 60 has
enough of them alike to start a short extension in the local store. The few that look promising get
a full one in main memory, through the software cache.

The inner loops reach their tables by plain instructions, which spares them the subscripts' checks.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import synth
from numpy.typing import NDArray
from scoring import END, KINDS, SCORES, STANDARD
from synth import Array, Stream, Variable, dma_copy, selb, shuffle, spu, syn_range, var, vmax, vmin
from words import ALLOWANCE, BASE, BEFORE, CONTEXT, GROUP, MORE, WordTable

BLOCK, HALO = 768, 64  # residues in a window, and fetched on each side of them
WINDOW = BLOCK + 2 * HALO
ALIKE = 20  # of a context's letters
MATCH = 64
# An extension ends once it has fallen this far below its best. The second is blastp's 7 bits.
SHORT_DROP, FULL_DROP = 12, 17
PROMISING = 34
REMEMBERED = 1024  # diagonals: more than a repeat can hit in one pass over a window


def padded(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Whole blocks, between halos."""
    return np.pad(codes, (HALO, HALO + -len(codes) % BLOCK), constant_values=END)


def load(address: Any) -> Any:
    """The bytes from any address on, as far as its quadword has them."""
    return spu.rotqby.ex(spu.lqd.ex(0, address), address)


def load_byte(address: Any) -> Any:
    return spu.rotmi.ex(load(address), -24)


def store(c: Stream, address: Any, value: Any, offset: int = 0) -> None:
    """An entry of a list has a quadword to itself, which an SPU stores without loading it."""
    c.add(spu.stqd(var(c, value).reg, offset, var(c, address).reg))


def halfwords(group: Any) -> list[Any]:
    pairs = group, spu.rotqbyi.ex(group, 4)
    return [half for pair in pairs for half in (spu.rotmi.ex(pair, -16), pair & 0xFFFF)]


def likeness(context: Any, kinds: list[Any]) -> Any:
    """Each byte stands for four letters, with about MATCH for each that is alike."""
    a, b, c, d = (spu.ceqb.ex(spu.lqd.ex(16 * n, context), own) for n, own in enumerate(kinds))
    return spu.avgb.ex(spu.avgb.ex(a, b), spu.avgb.ex(c, d))


def byte_sums(quadwords: list[Any], odd_words: Any) -> Any:
    """Those of four quadwords, as the first four halfwords."""
    a, b, c, d = quadwords
    left, right = (
        spu.ah.ex(x, spu.rotqbyi.ex(x, 4)) for x in (spu.sumb.ex(b, a), spu.sumb.ex(d, c))
    )
    halves = spu.selb.ex(left, right, odd_words)
    return spu.ah.ex(halves, spu.rotqbyi.ex(halves, 8))


def extend(c: Stream, score_at: Callable[[Any], Any], step: int, drop: int) -> list[Variable]:
    """The best total of the scores at 0, -1 and so on, or at 1, 2 and so on, and where it ends."""
    at, end = (var(c, int(step < 0), np.int32) for _ in range(2))
    total, best = (var(c, 0, np.int32) for _ in range(2))
    with c.while_(lambda: total > best - drop):
        at += step
        total += score_at(at.v)
        end.v = selb(total > best, at, end)
        best.v = vmax(best, total)
    return [best, end]


class Scanner:
    """Each SPU fills its row of `found` with score, query start, subject start and length. It
    returns their number, which may be more than had room.

    `i` is a position in the table's part of the query, and `j` one in the window. An item of a list
    is the number of a group above 16 times `j`.
    """

    def __init__(self, query: NDArray[np.uint8], table: WordTable, optimize: bool) -> None:
        c = self.c = spu.InstructionStream()
        # The JIT runs scalar code faster in its plain order, and a Cell slower.
        c.optimize = optimize
        self.table = table
        streamed, self.database = c.array("streamed", np.uint8), c.array("database", np.uint8)
        self.found, self.least = c.array("found", np.int32, ndim=3), c.param("least", np.int32)
        self.query = c.array(np.pad(query, 1, constant_values=END))
        for array in self.database, self.query:
            c.cache(array, sets=8)
        part = np.pad(query[table.first :][: table.length], 1, constant_values=END)
        self.letters = self.local_copy("query", part)
        self.scores = self.local_copy("scores", SCORES)
        self.heads = self.local_copy("heads", table.heads)
        self.groups = self.local_copy("groups", table.groups)
        self.contexts = self.local_copy("contexts", table.contexts)
        self.window = c.local_array("window", np.uint8, WINDOW)
        self.kinds = c.local_array("the kinds from each position on", np.uint8, 16 * WINDOW)
        self.items = c.local_array("items", np.int32, (BLOCK + 1, 4))
        self.passed = c.local_array("the hits that pass", np.int32, (BLOCK + 1, 4))
        self.done = c.local_array("the last extension on a diagonal", np.int32, (REMEMBERED, 4))
        self.count, self.start = var(c, 0, np.int32), var(c, c.rank * BLOCK, np.int32)

        with c.while_(lambda: self.start + 2 * HALO < streamed.size):
            dma_copy(c, self.window, streamed[self.start : self.start + WINDOW])
            self.window[0] = self.window[WINDOW - 1] = END
            self.spread_kinds()
            end = self.find_words()
            with c.while_(lambda: end > self.items.address):
                self.extend_hits(self.compare_contexts(end))
            self.start += c.n_workers * BLOCK
        c.ret(self.count)

    def local_copy(self, name: str, values: NDArray[Any]) -> Array:
        local = self.c.local_array(name, values.dtype, values.size)
        dma_copy(self.c, local, self.c.array(values.ravel()))
        return local

    def spread_kinds(self) -> None:
        """Gives each position a quadword that begins with its kind, so that all are aligned."""
        c = self.c
        for k in syn_range(c, (HALO - BEFORE) // 16, WINDOW // 16 - 1):
            first, second = (synth.lookup(KINDS, self.window.vectors[k + n]) for n in (0, 1))
            row = self.kinds.address + (k << 8).astype(np.int32)
            for n in range(16):
                moved = spu.or_.ex(spu.shlqbyi.ex(first, n), spu.rotqmbyi.ex(second, n - 16))
                store(c, row, moved, 16 * n)

    def find_words(self) -> Variable:
        """Lists the first group of each word that has one. Returns the end of the list."""
        c = self.c
        tail = var(c, self.items.address, np.int32)
        for k in syn_range(c, HALO // 16, (HALO + BLOCK) // 16):
            before, letters = (vmin(self.window.vectors[k + n], STANDARD) for n in (-1, 0))
            x, y, z = (shuffle(before, letters, range(16 - back, 32 - back)) for back in (2, 1, 0))
            offsets = 2 * ((x.astype(np.uint16) * BASE + y) * BASE + z)
            addresses = offsets.astype(np.int32) + self.heads.address
            place = (k << 8).astype(np.int32)
            for lane, head in enumerate([load(addresses[n]) & -0x10000 for n in range(16)]):
                store(c, tail, head | place + 16 * lane)
                tail += spu.clgti.ex(head, 0) & 16
        return tail

    def compare_contexts(self, end: Variable) -> Variable:
        """Replaces each item with the group that follows it, if one does. Returns the end of a list
        of the hits that pass: a group without its other entries, and then the item."""
        c = self.c
        at, tail = (var(c, self.items.address, np.int32) for _ in range(2))
        passed = var(c, self.passed.address, np.int32)
        # Weaker segments count in a small search, which also has time for more extensions.
        limit = vmin(vmax(self.least >> 2, 1), ALIKE) * MATCH - MATCH // 2
        needed = synth.vector(c, limit | limit << 16)
        odd_words, last_words = (synth.vector(c, x) for x in ([0, -1, 0, -1], [0, 0, -1, -1]))
        with c.while_(lambda: at < end):
            item = spu.lqd.ex(0, at)
            group = load(8 * spu.rotmi.ex(item, -16) + self.groups.address)
            row = (item & 0xFFFF) + (self.kinds.address - 16 * BEFORE)
            kinds = [spu.lqd.ex(256 * n, row) for n in range(CONTEXT // 16)]
            alike = [likeness(each + self.contexts.address, kinds) for each in halfwords(group)]
            allowances = spu.shlhi.ex(spu.andhi.ex(group, ALLOWANCE), 7)  # two matches each
            totals = spu.ah.ex(byte_sums(alike, odd_words), allowances)
            kept = spu.and_.ex(group, spu.cgth.ex(totals, needed))
            store(c, passed, spu.selb.ex(kept, spu.rotqbyi.ex(item, 8), last_words))
            passed += spu.clgti.ex(kept[0] | kept[1], 0) & 16
            store(c, tail, item + 0x10000)
            tail += spu.rotmi.ex(group, -15) & 2 * MORE
            at += 16
        end.v = tail
        return passed

    def extend_hits(self, end: Variable) -> None:
        c = self.c
        at = var(c, self.passed.address, np.int32)
        with c.while_(lambda: at < end):
            hits = spu.lqd.ex(0, at)
            j = (spu.rotqbyi.ex(hits, 8) & 0xFFFF) >> 4
            rest = var(c, spu.gbh.ex(spu.clgthi.ex(hits, 0)) >> GROUP, np.int32)
            with c.while_(lambda: rest != 0):
                lane = spu.clz.ex(rest.v) - (32 - GROUP)
                rest &= 7 >> lane
                place = (spu.rotmi.ex(spu.rotqby.ex(hits, 2 * lane), -16) & -16).astype(np.uint16)
                row = place // self.table.contexts.shape[1]
                i = place - row * (self.table.contexts.shape[1] - 1) - CONTEXT
                self.extend_hit(i.astype(np.int32), j)
            at += 16

    def extend_hit(self, i: Any, j: Any) -> None:
        c = self.c
        letter, other = self.letters.address + 1 + i, self.window.address + j

        def score_at(k: Any) -> Any:
            pair = (load_byte(letter + k) << 5) + load_byte(other + k)
            return load(self.scores.address + pair) >> 24

        diagonal = self.start + j - i
        done = self.done[diagonal & REMEMBERED - 1]
        with c.if_((done[0] != diagonal) | (i < done[1]) | (i >= done[2])):
            left, right = (extend(c, score_at, step, SHORT_DROP)[0] for step in (-1, 1))
            with c.if_(left + right >= vmin(self.least, PROMISING)):
                first, last = self.extend_in_full(i + self.table.first + 1, j + self.start)
                done[0], done[1], done[2] = diagonal, i + first, i + last + 1

    def extend_in_full(self, i: Any, j: Any) -> tuple[Variable, Variable]:
        def score_at(k: Any) -> Any:
            return self.scores[(self.query[i + k].astype(np.int32) << 5) + self.database[j + k]]

        c = self.c
        (left, first), (right, last) = (extend(c, score_at, step, FULL_DROP) for step in (-1, 1))
        with c.if_(left + right >= self.least):
            with c.if_(self.count < self.found.shape[1]):
                segment = left + right, i + first - 1, j + first - HALO, last - first + 1
                for field, value in enumerate(segment):
                    self.found[c.rank, self.count, field] = value
            self.count += 1
        return first, last
