import pytest

from evalrepo.grading.comparison import mcnemar, wilson_interval


@pytest.mark.parametrize(
    ("passed", "total", "interval"), [(50, 100, (40.4, 59.6)), (30, 30, (88.6, 100.0)), (0, 30, (0.0, 11.4))]
)
def test_wilson_interval(passed, total, interval):
    assert wilson_interval(passed, total) == interval


@pytest.mark.parametrize(
    ("worse", "better", "p"), [(0, 0, 1), (3, 3, 1), (6, 0, 2 / 64), (1, 9, 22 / 1024), (5000, 0, 0)]
)
def test_the_paired_test_is_the_binomial_tail(worse, better, p):
    assert mcnemar(worse, better) == p
