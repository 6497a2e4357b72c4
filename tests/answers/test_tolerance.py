from decimal import Decimal

import pytest

from evalrepo.answers.values import Tolerance

HUGE = 10**95


@pytest.mark.parametrize(
    ("relative", "absolute", "observed", "expected", "allowed"),
    [
        ("0.03", 0, 103, 100, True),
        ("0.03", 0, "103.01", 100, False),
        ("0.03", 0, -97, -100, True),
        ("0.03", 0, "0.001", 0, False),
        (0, "0.1", "1.0", "1.1", True),
        ("0.001", 5, 105, 100, True),
        (0, 0, HUGE + 1, HUGE, False),
        ("0.03", 0, HUGE * 103 + 1, HUGE * 100, False),
    ],
)
def test_edges_are_inside_and_exact(relative, absolute, observed, expected, allowed):
    tolerance = Tolerance(Decimal(relative), Decimal(absolute))
    assert tolerance.allows(Decimal(observed), Decimal(expected)) is allowed


@pytest.mark.parametrize(
    ("relative", "absolute", "words"),
    [(0, 0, "exact"), ("0.10", 0, "10%"), (0, "0.1", "±0.1"), ("0.001", "0.005", "0.1% or ±0.005")],
)
def test_in_words(relative, absolute, words):
    assert str(Tolerance(Decimal(relative), Decimal(absolute))) == words
