import json

import pytest

from evalrepo.runs.score import same_version


@pytest.mark.parametrize(
    ("expected", "actual", "same"),
    [
        ("abcdef1", "ABCDEF1234", True),
        ("abcdef1234", "abcdef1", True),
        ("abcdef", "abcdef1234", False),
        ("release-1", "release-12", False),
        ("v2", "v2", True),
    ],
)
def test_matches(expected, actual, same):
    assert same_version(expected, actual) is same


def test_the_setting_is_checked_before_asking(project, http_agent):
    server = http_agent(lambda request: {"answer": "1"}, "version: abcdef1234")
    project.questions(a=1)
    assert (project("run", "--expect-commit", "1234567").code, server.requests) == (2, [])
    project.ok("run", "--expect-commit", "abcdef1")


def test_a_responses_version_is_checked_after(project, http_agent):
    http_agent(lambda request: {"answer": "1", "version": "abcdef1234"})
    project.questions(a=1)
    done = project("run", "--expect-commit", project.commit(), "--output", "report.json")
    gate = json.loads(project.read("report.json"))["gate"]
    assert (done.code, gate["passed"], len(project.run_refs())) == (2, False, 1)
    assert "version is abcdef1234" in gate["reasons"][0]
    assert "--resume" not in done.text
    assert project("regrade", "latest").code == 2
    assert "cannot be a baseline" in project("run", "--baseline", "report.json").err
    project.ok("run", "--expect-commit", "abcdef1")


def test_with_no_version_the_commit_under_test_counts(project):
    project.questions(a=1)
    project.answers(a=1)
    production = project.commit()
    project.git("switch", "--quiet", "--create", "work")
    work = project.commit()
    project.ok("run", "--expect-commit", work[:7])
    assert project("run", "--expect-commit", production).code == 2
    project.ok("run", "--target", "production", "--expect-commit", production)
