from fractions import Fraction

import pytest

from evalrepo.grading.confirmation import Policy, chance_of_so_few, weigh
from evalrepo.grading.tally import Tally, earlier_tally


def always_wrong(record, policy):
    """The outcome for a question that fails every ask, and how many further asks that took."""
    further = 0
    while (found := weigh(record, Tally(0, 1 + further), further, policy)).wanted:
        further += 1
    return found.outcome, further


@pytest.mark.parametrize(
    ("record", "most", "questions", "expected"),
    [
        ((1, 1), 10, 1, ("regression", 5)),
        ((3, 3), 10, 20, ("regression", 5)),
        ((3, 3), 10, 60, ("regression", 6)),
        ((3, 3), 10, 500, ("regression", 9)),
        ((3, 3), 10, 5000, ("regression", 10)),
        ((3, 3), 2, 60, ("regression", 2)),
        ((2, 3), 10, 60, ("flaky", 0)),
        ((4, 5), 10, 60, ("regression", 7)),
        ((4, 5), 1, 60, ("regression", 1)),
        ((17, 18), 10, 60, ("regression", 6)),
    ],
)
def test_a_question_that_is_always_wrong(record, most, questions, expected):
    assert always_wrong(Tally(*record), Policy(most, questions)) == expected


@pytest.mark.parametrize(
    ("record", "now", "outcome"),
    [
        ((3, 3), (1, 2), "flaky"),
        ((3, 3), (1, 7), "flaky"),
        ((30, 30), (1, 2), "flaky"),
        ((30, 30), (1, 5), "regression"),
    ],
)
def test_a_pass_clears_a_flip_unless_a_long_record_says_otherwise(record, now, outcome):
    assert weigh(Tally(*record), Tally(*now), 1, Policy(10, 60)).outcome == outcome


@pytest.mark.parametrize(("failures", "outcome"), [(11, "flaky"), (20, "regression")])
def test_enough_repeats_outweigh_a_poor_record(failures, outcome):
    assert weigh(Tally(2, 3), Tally(0, failures), 0, Policy(10, 20)).outcome == outcome


def test_the_exact_test_gives_the_textbook_chance():
    assert chance_of_so_few(Tally(3, 4), Tally(1, 4)) == Fraction(17, 70)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [([(1, 1), (0, 0), (3, 3)], (4, 4)), ([(1, 1), (0, 6), (1, 1)], (1, 1)), ([(0, 1), (1, 2)], (1, 3))],
)
def test_earlier_failures_count_only_for_a_question_seen_to_vary(runs, expected):
    assert earlier_tally(Tally(1, 1), [Tally(*each) for each in runs]) == Tally(*expected)
