import random
from itertools import product
from math import comb, prod

import pytest

from evalrepo.grading.paired import Pair, difference_of

STEADY, LOST, GAINED = Pair(1, 1, 1, 1), Pair(1, 1, 0, 1), Pair(0, 1, 1, 1)


@pytest.mark.parametrize(
    ("pairs", "points", "p_value", "dropped"),
    [
        ([STEADY] * 5, 0, 1, False),
        ([LOST] * 6 + [STEADY] * 4, -60, 1 / 64, False),
        ([LOST] * 7 + [STEADY] * 3, -70, 1 / 128, True),
        ([LOST] * 7 + [GAINED], -75, 9 / 256, False),
        ([GAINED] * 20, 100, 1, False),
        ([Pair(3, 3, 0, 1)] * 4, -100, 1 / 256, True),
        ([Pair(3, 3, 2, 3)] * 7, -33.3, 1 / 128, True),  # no verdict flips
        ([Pair(2, 2, 1, 3), Pair(1, 1, 0, 1)], -76.5, 3 / 10 / 2, False),
        ([LOST] * 3000, -100, 0, True),
    ],
)
def test_the_difference_and_its_exact_chance(pairs, points, p_value, dropped):
    found = difference_of(pairs)
    assert (found.points, found.p_value, found.dropped) == (points, pytest.approx(p_value), dropped)
    assert -100 <= found.interval[0] <= points <= found.interval[1] <= 100
    assert found.interval[0] < found.interval[1]


@pytest.mark.parametrize(
    "questions",
    [
        [(0.5, 1, 1)] * 7,
        [(0.75, 3, 1)] * 4,
        [(0.9, 10, 1), (0.5, 1, 6), (0.7, 5, 4)],
    ],
)
def test_false_alarms_over_every_outcome_of_a_small_suite(questions):
    def outcomes(chance, before, after):
        for one, other in product(range(before + 1), range(after + 1)):
            ways, passes = comb(before, one) * comb(after, other), one + other
            yield (
                Pair(one, before, other, after),
                ways * chance**passes * (1 - chance) ** (before + after - passes),
            )

    alarms = sum(
        prod(chance for _, chance in suite)
        for suite in product(*(outcomes(*each) for each in questions))
        if difference_of([pair for pair, _ in suite]).dropped
    )
    assert 0 < alarms <= 0.01


def test_a_large_suite_agrees_with_the_binomial_tail():
    exact = sum(comb(2000, gained) for gained in range(951)) / 2**2000
    assert difference_of([LOST] * 1050 + [GAINED] * 950).p_value == pytest.approx(exact)


@pytest.mark.parametrize(("questions", "before", "after"), [(20, 3, 1), (60, 1, 1), (60, 3, 3)])
def test_the_smallest_drop_is_found_about_four_times_in_five(questions, before, after):
    draw = random.Random(1).random

    def trial(chance):
        def passes(chance, asks):
            return sum(draw() < chance for _ in range(asks))

        return difference_of(
            [Pair(passes(0.9, before), before, passes(chance, after), after) for _ in range(questions)]
        )

    found = sum(trial(0.9 - trial(0.9).smallest_drop / 100).dropped for _ in range(200))
    assert 0.7 <= found / 200 <= 0.92


def test_a_tiny_suite_can_see_no_drop():
    assert difference_of([STEADY] * 6).smallest_drop is None
