import re

import pytest


@pytest.mark.parametrize(
    ("second", "answers", "flags", "code"),
    [
        ("2", {"a": 1, "b": 2}, (), 0),
        ("2", {"a": 1, "b": 9}, (), 1),
        ("2", {"a": 1, "b": 9}, ("--json",), 1),
        ("2", {"a": 1, "b": 9}, ("--output", "out/r.json"), 1),
        ("2", {"a": 1, "b": 9}, ("--junit", "r.xml"), 1),
        ("2", {"a": 1, "b": 9}, ("--min-pass-rate", "50"), 0),
        ("2", {"a": 1, "b": 9}, ("--min-pass-rate", "50.1%"), 1),
        ("2", {"a": 1, "b": 2}, ("--min-pass-rate", "0.95"), 2),
        ("2", {"a": 9}, (), 2),
        ("2", {"a": 1}, ("--min-pass-rate", "0"), 2),
        ("2\nstatus: golden", {"a": 1, "b": 9}, ("--min-pass-rate", "0"), 1),
        ("2\nstatus: trial", {"a": 1, "b": 9}, (), 0),
        ("2\nstatus: trial", {"a": 1}, (), 0),
        ("2\nstatus: trial", {"b": 9}, ("--status", "trial"), 0),
        ("2\nstatus: trial", {"a": 1}, ("--status", "trial"), 2),
        ("2\nstatus: rejected", {"a": 1}, (), 0),
        ("[2", {"a": 1, "b": 2}, (), 2),
    ],
)
def test_exit_codes(project, second, answers, flags, code):
    project.questions(a=1, b=second)
    project.answers(**answers)
    assert project("run", *flags).code == code


def test_errors_stay_in_the_total(project):
    project.write("agent.py", "def answer(request):\n    return {'a': '1'}[request['id']]\n")
    project.settings("agent: {kind: python, function: agent.py:answer}\n")
    project.questions(a=1, b=2, c=3)
    done = project("run", "--min-pass-rate", "30%", "--json")
    assert done.run["summary"]["official"] == {"total": 3, "passed": 1, "failed": 0, "errors": 2}
    assert (done.code, done.run["status"], done.json["gate"]["passed"]) == (2, "degraded", False)
    printed = project("run", "--min-pass-rate", "30%", "--report-dir", "reports").text
    reports = [
        path.read_text("utf-8")
        for path in (project.root / "reports").rglob("*.*")
        if path.suffix in (".md", ".html")
    ]
    assert len(reports) == 2
    for text in (printed, project("runs", "show", "latest").out, *reports):
        assert "100%" not in re.sub(r"(?s)<style.*?</style>", "", text)


def test_the_environments_gate_applies(project):
    project.settings("agent: {kind: recorded, path: answers.jsonl}\ngate: {min_pass_rate: 50%}\n")
    project.questions(a=1, b=2)
    project.answers(a=1, b=9)
    assert (project("run").code, project("run", "--min-pass-rate", "100").code) == (0, 1)
