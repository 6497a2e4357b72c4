"""The whole command on other people's data, which is kept outside the repository."""

from pathlib import Path

import pytest

from benchmarks.acme import run_gold_queries, run_predictions
from benchmarks.answers import grade_answers

DATA = Path(__file__).parents[2] / "shared" / "data"

pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the data sets are not in ../shared/data")


def test_gold_queries_are_graded_or_told_to_declare_a_table():
    outcome = run_gold_queries(DATA)
    assert len(outcome.asked) == 44
    assert len(outcome.one_value) == 3
    assert outcome.graded == outcome.passed == outcome.one_value
    assert outcome.told_to_use_table == outcome.asked - outcome.one_value


def test_published_verdicts_on_generated_sql_are_reproduced():
    verdicts = run_predictions(DATA)
    assert verdicts.total == 637
    assert len(verdicts.disagreements) <= verdicts.total // 100, verdicts.disagreements


# The bounds catch a reader that has got worse; `python -m benchmarks.answers` gives today's figures.
@pytest.mark.parametrize(
    ("name", "total", "least_agreed", "most_false_passes"),
    [("financebench-dev.jsonl", 352, 340, 3), ("analyst-answers.jsonl", 60, 59, 0)],
)
def test_recorded_answers_are_all_graded_and_mostly_as_labelled(name, total, least_agreed, most_false_passes):
    agreement = grade_answers(DATA / name)
    assert agreement.errors == []
    assert len(agreement.agreed + agreement.false_passes + agreement.false_failures) == total
    assert len(agreement.agreed) >= least_agreed
    assert len(agreement.false_passes) <= most_false_passes
