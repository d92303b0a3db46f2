"""BLOSUM62 (Henikoff and Henikoff, 1992), and the statistics of segments without gaps."""

import math

import numpy as np
from numpy.typing import NDArray

LETTERS = "ARNDCQEGHILKMFPSTWYVBJZX*"
STANDARD = 20  # the letters that are single amino acids
# Selenocysteine scores as cysteine, and pyrrolysine as unknown.
CODES = {letter: code for code, letter in enumerate(LETTERS)}
CODES |= {"U": CODES["C"], "O": CODES["X"]}
END = 31  # stands between sequences, and stops every extension

TRIANGLE = """
 4
-1  5
-2  0  6
-2 -2  1  6
 0 -3 -3 -3  9
-1  1  0  0 -3  5
-1  0  0  2 -4  2  5
 0 -2  0 -1 -3 -2 -2  6
-2  0  1 -1 -3  0  0 -2  8
-1 -3 -3 -3 -1 -3 -3 -4 -3  4
-1 -2 -3 -4 -1 -2 -3 -4 -3  2  4
-1  2  0 -1 -3  1  1 -2 -1 -3 -2  5
-1 -1 -2 -3 -1  0 -2 -3 -2  1  2 -1  5
-2 -3 -3 -3 -2 -3 -3 -3 -1  0  0 -3  0  6
-1 -2 -2 -1 -3 -1 -1 -2 -2 -3 -3 -1 -2 -4  7
 1 -1  1  0 -1  0  0  0 -1 -2 -2  0 -1 -2 -1  4
 0 -1  0 -1 -1 -1 -1 -2 -2 -1 -1 -1 -1 -2 -1  1  5
-3 -3 -4 -4 -2 -2 -3 -2 -2 -3 -2 -3 -1  1 -4 -3 -2 11
-2 -2 -2 -3 -2 -1 -2 -3  2 -1 -1 -2 -1  3 -3 -2 -2  2  7
 0 -3 -3 -3 -1 -2 -2 -3 -3  3  1 -2  1 -1 -2 -2  0 -3 -1  4
-2 -1  4  4 -3  0  1 -1  0 -3 -4  0 -3 -3 -2  0 -1 -4 -3 -3  4
-1 -2 -3 -3 -1 -2 -3 -4 -3  3  3 -3  2  0 -3 -2 -1 -2 -1  2 -3  3
-1  0  0  1 -3  4  4 -2  0 -3 -3  1 -1 -3 -1  0 -1 -2 -2 -2  0 -3  4
-1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1 -1
-4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4 -4  1
"""
SCORES = np.full((32, 32), -100, np.int8)
for row, line in enumerate(TRIANGLE.strip().splitlines()):
    SCORES[row, : row + 1] = SCORES[: row + 1, row] = np.array(line.split(), np.int8)

# By code. Amino acids that often replace each other are of one kind.
KINDS = np.arange(32, dtype=np.uint8)
for similar in "ILVMJ", "KRQ", "FYW", "DEBZ", "STA", "NH":
    KINDS[[CODES[letter] for letter in similar]] = CODES[similar[0]]

# How often each amino acid occurs in a thousand (Robinson and Robinson, 1991)
PER_THOUSAND = """
78.05 51.29 44.87 53.64 19.25 42.64 62.95 73.77 21.99 51.42
90.19 57.44 22.43 38.56 52.03 71.20 58.41 13.30 32.16 64.41
"""
USUAL = np.array(PER_THOUSAND.split(), float) / 1000
K = 0.134


class Statistics:
    """Karlin and Altschul's, for a query of this composition against usual subjects. K is taken as
    that of a usual query."""

    def __init__(self, query: NDArray[np.uint8]) -> None:
        self.length = len(query)
        counts = np.bincount(query, minlength=32)[:STANDARD]
        own = counts / counts.sum() if counts.any() else USUAL
        chances, scores = np.outer(own, USUAL), SCORES[:STANDARD, :STANDARD]
        self.scale = 1.0  # lambda, by Newton's method from above
        for _ in range(16):
            weights = chances * np.exp(self.scale * scores.astype(float))
            self.scale -= math.log(weights.sum()) * weights.sum() / (weights * scores).sum()
        self.entropy = self.scale * (weights * scores).sum()
        self.space = 1.0

    def set_database(self, residues: int, sequences: int) -> None:
        """A segment cannot begin too near the end of either sequence."""
        self.space = max(self.length * residues, 1)
        for _ in range(5):
            edge = max(min(math.log(K * self.space) / self.entropy, self.length - 1 / K), 0)
            self.space = max((self.length - edge) * max(residues - sequences * edge, sequences), 1)

    def bits(self, score: int) -> float:
        return (self.scale * score - math.log(K)) / math.log(2)

    def expected(self, score: int) -> float:
        """How many segments would score as high by chance."""
        return K * self.space * math.exp(-self.scale * score)

    def least_score(self, evalue: float) -> int:
        return max(1, math.ceil((math.log(K * self.space) - math.log(evalue)) / self.scale))
