import json
import sys

import pytest

from tests.project import RECORDED

PYTHON = json.dumps(sys.executable)


@pytest.mark.parametrize(
    ("agent", "path", "code"),
    [
        ("{kind: recorded, path: %s.jsonl}", "%s.jsonl", '{"id": "a", "answer": "%s"}'),
        ("{kind: python, function: '%s.py:ask'}", "%s.py", "def ask(request): return '%s'"),
        (f"{{kind: command, command: [{PYTHON}, -B, -m, %s]}}", "%s.py", "print(%s)"),
    ],
    ids=["recorded", "python", "command"],
)
def test_an_environments_own_agent_cannot_hide_that_productions_is_broken(project, agent, path, code):
    project.questions(a=1)
    project.settings(f"agent: {agent % 'live'}\n")
    project.write(path % "live", code % 1)
    before = project.commit()
    project.git("switch", "-c", "env/x")
    project.settings(f"agent: {agent % 'good'}\n", "x")
    project.write(path % "good", code % 1)
    project.write(path % "live", code % 77)
    project.commit()
    project.ok("run")
    done = project("env", "merge", "x", "--json")
    assert (done.json["outcome"], project.git("rev-parse", "main")) == ("gate_failed", before)
    assert "environments/production.yaml" in done.json["agent"]
    assert project("run", "--base", "main").code == 1


def test_nor_can_its_own_copy_of_the_data(project):
    project.settings(RECORDED + "warehouse: {files: n.csv}\n")
    project.write("n.csv", "n\n1\n")
    project.questions(a="{sql: from n}")
    project.answers(a=1)
    project.commit()
    project.git("switch", "-c", "env/x")
    project.settings("warehouse: {files: copy/n.csv}\n", "x")
    project.write("copy/n.csv", "n\n9\n")
    project.answers(a=9)
    project.commit()
    assert project("env", "merge", "x", "--json").json["outcome"] == "gate_failed"
