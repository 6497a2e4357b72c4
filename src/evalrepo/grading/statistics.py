"""How much a pass rate, or a change in one, can be trusted."""

from fractions import Fraction
from math import sqrt

FEWEST_ITEMS = 30
_Z = 1.959964  # for 95%


def wilson_interval(passed: int, total: int) -> tuple[float, float]:
    """The 95% interval of a pass rate, in percent. Unlike the usual one, it holds at 0% and 100%."""
    centre = passed + _Z**2 / 2
    spread = _Z * sqrt(passed * (total - passed) / total + _Z**2 / 4)
    low, high = (round(abs(100 * (centre + sign * spread) / (total + _Z**2)), 1) for sign in (-1, 1))
    return low, high


def mcnemar(worse: int, better: int) -> float:
    """The exact, two-sided chance of flips at least this one-sided, were either direction as likely."""
    flips, ways, tail = worse + better, 1, 0
    for count in range(min(worse, better) + 1):
        tail += ways
        ways = ways * (flips - count) // (count + 1)
    return min(1.0, float(Fraction(2 * tail, 2**flips)))
