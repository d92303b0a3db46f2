"""The SPU's floats, modelled on exact fractions."""

from fractions import Fraction

import numpy as np


def single_value(bits):
    exponent = bits >> 23 & 0xFF
    size = (bits & 0x7FFFFF | 0x800000) * Fraction(2) ** (exponent - 150) if exponent else 0
    return Fraction(-size if bits >> 31 else size)


def greatest_single(holds):
    """The bits of the largest value for which `holds`, found by bisection."""
    low, high = 0, 0x7FFFFFFF
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if holds(single_value(middle)) else (low, middle - 1)
    return 0 if low < 0x800000 else low


def single_bits(value):
    """Truncates and saturates."""
    size = greatest_single(lambda x: x <= abs(value))
    return size and size | (value < 0) << 31


class Single:
    """One float32 of the SPU, with operators."""

    def __init__(self, bits):
        self.bits = bits
        self.value = single_value(bits)

    @staticmethod
    def of(x):
        return x if isinstance(x, Single) else Single(single_bits(Fraction(x)))

    def __add__(self, other):
        return Single.of(self.value + Single.of(other).value)

    def __sub__(self, other):
        return Single.of(self.value - Single.of(other).value)

    def __mul__(self, other):
        return Single.of(self.value * Single.of(other).value)

    def __truediv__(self, other):
        other = Single.of(other)
        if self.value and not other.value:
            return Single(0x7FFFFFFF | (self.bits ^ other.bits) & 1 << 31)
        return Single.of(self.value and self.value / other.value)

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other):
        return Single.of(other) - self

    def __rtruediv__(self, other):
        return Single.of(other) / self

    def __neg__(self):
        return Single(self.bits ^ 1 << 31)

    def __abs__(self):
        return Single(self.bits & 0x7FFFFFFF)

    def __lt__(self, other):
        return self.value < Single.of(other).value

    def __gt__(self, other):
        return self.value > Single.of(other).value

    def sqrt(self):
        return Single(greatest_single(lambda x: x * x <= abs(self.value)))


def flushed(x):
    """A float64 operand as an SPU sees it."""
    x = np.asarray(x)
    return np.where(np.abs(x) < 2.0**-1022, np.copysign(0.0, x), x) if x.dtype == "f8" else x


def ulps(actual, exact, dtype):
    """The largest error, in units of the last place of the exact result."""
    info = np.finfo(dtype)
    exponents = np.maximum(np.frexp(exact)[1], info.minexp + 1)
    return float(
        np.max(np.abs(actual - exact) / np.ldexp(np.longdouble(1), exponents - info.nmant - 1))
    )
