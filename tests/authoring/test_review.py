import pytest

from evalrepo.runs import run as runs

FILE = "evaluations/sales.yaml"


def ids(project, *flags):
    return "".join(each["id"] for each in project.ok("list", *flags, "--json").json["questions"])


def test_only_the_status_line_changes(project):
    text = "\ufeff# Head\r\nquestions:\r\n\r\n    - id: q1   # one\r\n      question: 'A?'\r\n      expect: $1\r\n"
    text += f'    - id: q2\r\n      question: "{"long " * 60}"\r\n      status: trial\r\n      expect: $2\r\n'
    project.write(FILE, text.encode())
    project.ok("review", "sales/q2", "--to", "golden")
    assert project.read(FILE) == text.replace("status: trial", "status: golden")


@pytest.mark.parametrize("names", [("--status", "pending"), ("sales/a", "sales/nope"), ()])
def test_a_bulk_change_happens_wholly_or_not_at_all(project, names):
    project.questions(a="1\nstatus: pending")
    project.questions("vague", b="\nstatus: pending")
    project.commit()
    assert (project("review", *names, "--to", "approved").code, project.git("status", "--porcelain")) == (
        2,
        "",
    )


def test_filters_and_sorts(project):
    project.questions(
        a="1\ndifficulty: hard\nsource: Board deck",
        b="2\ndifficulty: easy\ncategory: spec\ntags: x",
        c="3\nstatus: pending",
    )
    project.answers(a=1, b=9)
    project("run")
    assert [ids(project, "--sort", by) for by in ("difficulty", "result", "status")] == ["bac", "bac", "cab"]
    chosen = (
        ("--source", "board"),
        ("--category", "spec"),
        ("--tag", "x"),
        ("--result", "none"),
        ("--difficulty", "hard"),
    )
    assert [ids(project, *flags) for flags in chosen] == ["a", "b", "b", "c", "a"]


def test_passes_under_another_definition_do_not_make_a_question_ready(project):
    project.questions(a="1\nstatus: trial")
    project.answers(a=1)
    for _ in range(3):
        project.ok("run")
    assert ids(project, "--flag", "ready") == "a"
    project.replace(FILE, "expect: 1", "expect: 2")
    assert ids(project, "--flag", "ready") == ""


def test_a_week_in_trial_is_stale_by_the_runs_or_by_git(project, monkeypatch):
    project.questions(a="1\nstatus: trial")
    with monkeypatch.context() as past:
        past.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
        project.commit()
    project.questions(a="1\nstatus: trial", b="2\nstatus: trial")
    project.answers(b=2)
    with monkeypatch.context() as past:
        past.setattr("evalrepo.runs.plan.new_id", lambda: "20200101" + runs.new_id()[8:])
        project.ok("run", "--question", "b")
    project.questions(a="1\nstatus: trial", b="2\nstatus: trial", c="3\nstatus: trial")
    assert ids(project, "--flag", "stale") == "ab"


def test_coverage(project):
    project.settings(project.read("environments/production.yaml") + "documents: docs\n")
    for path in ("docs/a.md", "docs/b.md", "metrics/unused.yaml"):
        project.write(path, "table: t\nmeasure: sum(n)\n")
    project.questions(a="1\ntags: [bu:x, topic:t]\nsource: a.md", b="2\ntags: [bu:x, topic:t]", c=3)
    project.answers(a=1, b=9, c=3)
    project("run")
    found = project.ok("coverage", "--json").json
    assert {"bu": "x", "topic": "t", "questions": 2, "passed": 1, "measured": 2} in found["cells"]
    assert (found["uncovered_metrics"], found["uncovered_documents"]) == (["unused"], ["docs/b.md"])
    assert "2 · 50%" in project.ok("coverage").out
