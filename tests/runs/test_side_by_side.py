from dataclasses import replace

import pytest

import evalrepo
from evalrepo.app.project import Project
from evalrepo.app.results import load_run
from evalrepo.grading.comparison import wilson_interval
from evalrepo.runs.side_by_side import clustered_interval, side_by_side


def run(project, *options, **answers):
    project.answers(**answers)
    return project("run", "--json", *options).run["id"]


def paid(answer, cost):
    return {"answer": str(answer), "usage": {"input_tokens": 100, "output_tokens": 20, "cost": cost}}


@pytest.fixture
def three(project):
    project.questions(a=1, b=2)
    return [
        run(project, a=paid(1, 0.5), b=paid(2, 1.5)),
        run(project, "--repeat", 3, a=paid(1, 0.25), b=paid(7, 0.25)),
        run(project, a=paid(1, 0.5), b=2),
    ]


def test_each_run_has_its_figures_and_an_unknown_cost_is_not_zero(project, three):
    shown = project.ok("compare", *three, "--json").json
    names = ("asks", "accuracy", "cost", "cost_per_ask", "cost_per_right_answer", "input_tokens_per_ask")
    assert [[each[name] for name in names] for each in shown["figures"]["runs"]] == [
        [2, 100, 2, 1, 1, 100],
        [6, 50, 1.5, 0.25, 0.5, 100],
        [2, 100, None, None, None, None],
    ]
    assert [(each["id"], each["right"], each["asks"]) for each in shown["figures"]["differences"]] == [
        ("b", [1, 0, 1], [1, 3, 1])
    ]
    assert "| 2 | unknown | unknown | unknown |" in project.ok("compare", *three, "--markdown").out
    page = project.ok("compare", *three, "--html").out
    assert page.count("<circle") == 2
    assert "cost is unknown: production (3)" in page
    found = evalrepo.compare(*three, root=project.root)
    assert (bool(found), found.differences, found.runs[1].accuracy) == (True, ("sales/b",), 50)


def test_two_runs_keep_their_flips_and_exit_code(project, three):
    done = project("compare", *three[:2], "--json")
    assert (done.code, len(done.json["comparison"]["regressions"]), done.json["figures"]["shared"]) == (
        1,
        1,
        2,
    )
    assert "two runs or more" in project("compare", three[0]).err


def test_only_questions_that_all_measured_alike_count(project):
    project.questions(a=1, b=2, c=3)
    first, outage, gap = run(project, a=1, b=2, c=3), run(project, z=0), run(project, a=7, c=3)
    (project.root / "evaluations/sales.yaml").unlink()
    project.questions("moved", a=1, b=2, c=4)
    done = project("compare", first, outage, gap, run(project, a=1, b=2, c=4), "--json")
    figures = done.json["figures"]
    assert (done.code, figures["shared"], figures["left_out"]) == (2, 1, 2)
    assert [each["accuracy"] for each in figures["runs"]] == [100, None, 0, 100]


def test_an_override_is_named_and_counts(project):
    project.questions(a=1)
    first, second = run(project, "--repeat", 3, a=7), run(project, "--repeat", 3, a=7)
    project.ok("override", second, "sales/a", "pass", "--reason", "Both are right")
    for pair in ((first, second), (second, first)):
        assert project("compare", *pair, "--json").json["comparison"]["flips"][0]["moved"] == ["override"]
        text = project("compare", *pair).out
        assert "overridden by Analyst <analyst@example.com>: Both are right" in text
        assert "the agent's answer" not in text
    assert [each.accuracy for each in evalrepo.compare(first, second, root=project.root).runs] == [0, 100]


def test_latency_is_over_every_ask(project):
    project.questions(a=1)
    stored = load_run(Project(project.root), run(project, "--repeat", 5, a=1))
    (result,) = stored.results
    attempts = [
        replace(each, exchanges=(replace(each.exchanges[0], seconds=seconds),))
        for each, seconds in zip(result.attempts, (9, 1, 3, 2, 4), strict=True)
    ]
    (figures,) = side_by_side([replace(stored, results=(replace(result, attempts=attempts),))]).runs
    assert (figures.median_seconds, figures.p95_seconds) == (3, 9)


@pytest.mark.parametrize(
    ("shares", "asks", "alike"),
    [
        ([1] * 8 + [0] * 2, 10, (8, 10)),
        ([1] * 8 + [0] * 2, 50, (8, 10)),  # repeats that always agree tell nothing more
        ([1] * 10, 50, (10, 10)),
        ([0.8] * 10, 50, (40, 50)),
        ([1, 0.5, 0.5, 0], 16, (4, 8)),
    ],
)
def test_the_interval_is_clustered_by_question(shares, asks, alike):
    assert clustered_interval(shares, asks) == wilson_interval(*alike)
