import pytest

from tests.project import RECORDED


@pytest.fixture
def regraded(project):
    """Production's run fails a and b, and is regraded by env/x, where a passes."""
    project.questions(a=1, b=2)
    project.answers(a=8, b=9)
    project.commit()
    project.git("switch", "-c", "env/x")
    project.questions(a=8, b=2)
    project.commit()
    project.git("switch", "main")
    project("run")
    assert (
        project("regrade", "latest", "--env", "x", "--min-pass-rate", "0", "--json").verdicts["a"] == "pass"
    )
    return project


def test_an_override_and_the_score_rest_on_the_runs_own_branch(regraded):
    done = regraded("override", "latest", "b", "pass", "--reason", "Right", "--json")
    assert (done.code, done.verdicts) == (1, {"a": "fail", "b": "pass"})
    assert regraded("runs", "show", "latest", "--json").verdicts == done.verdicts
    assert "1/2" in regraded("env", "list").out
    assert regraded("regrade", "latest", "--env", "x", "--json").verdicts == {"a": "pass", "b": "pass"}


def test_so_do_a_baseline_and_a_later_regrade(regraded):
    assert regraded("runs", "show", "latest", "--grading", "2", "--json").verdicts["a"] == "pass"
    regraded.ok("runs", "baseline", "latest")
    assert regraded("run", "--baseline", "production", "--json").json["comparison"]["regressions"] == []
    regraded("regrade", "latest", "--env", "x", "--min-pass-rate", "0")
    regraded.replace("evaluations/sales.yaml", "What is a?", "And a?")
    done = regraded("regrade", "latest", "--json")
    assert (done.json["gate"]["passed"], done.verdicts["a"]) == (False, "fail")


def test_rows_that_another_branch_read_stay_there(project):
    project.settings(RECORDED + "warehouse: {files: n.csv}\n")
    project.write("n.csv", "n\n1\n")
    project.questions(a="{sql: from n}")
    project.answers(a=9)
    project.commit()
    project("run")
    project.git("switch", "-c", "env/x")
    project.write("n.csv", "n\n9\n")
    project.commit()
    project.ok("regrade", "latest", "--env", "x", "--refresh")
    assert [project("regrade", "latest", *flags).code for flags in ((), ("--env", "x"))] == [1, 0]
