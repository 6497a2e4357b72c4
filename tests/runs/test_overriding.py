import pytest

FILE = "evaluations/sales.yaml"


@pytest.fixture
def failed(project):
    project.questions(a=1, b=2, c="3\nstatus: trial")
    project.answers(a=1, b=9)
    project("run")
    return project


def test_an_override_is_a_revision_beside_the_original(failed, tmp_path):
    done = failed.ok(
        "override", "latest", "sales/b", "pass", "--reason", "Restated", "--json", "--output", "r.json"
    )
    result = done.results["b"]
    assert (result["verdict"], result["original_verdict"], done.run["summary"]["official"]["passed"]) == (
        "pass",
        "fail",
        2,
    )
    assert [(each["reason"], each["by"]) for each in result["overrides"]] == [
        ("Restated", "Analyst <analyst@example.com>")
    ]
    assert failed("runs", "show", "latest", "--grading", "1", "--json").verdicts["b"] == "fail"
    assert "which was fail, to pass" in failed.ok("runs", "show", "latest", "b").out
    failed.ok("compare", "r.json", "latest")
    assert failed("override", "latest", "b", "fail", "--reason", "No, it was not").code == 1


def test_it_holds_through_regrades_until_that_expectation_changes(failed):
    failed.ok("override", "latest", "b", "pass", "--reason", "Restated")
    failed.replace(FILE, "expect: 1", "expect: {value: 1, tolerance: 1%}")
    failed.ok("regrade", "latest")
    failed.replace(FILE, "expect: 2", "expect: 4")
    done = failed("regrade", "latest", "--json")
    assert (done.code, done.results["b"]["overrides"]) == (1, [])


@pytest.mark.parametrize(
    "words",
    [
        ("c", "pass", "--reason", "x"),
        ("z", "pass", "--reason", "x"),
        ("b", "pass"),
        ("b", "pass", "--reason", "x", "--claim", "1"),
    ],
)
def test_what_cannot_be_overridden(failed, words):
    assert failed("override", "latest", *words).code == 2
    assert failed("runs", "show", "latest", "--json").run["gradings"] == 1
