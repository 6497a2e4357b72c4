import json

import jsonschema
import pytest

from tests.project import Project


@pytest.fixture
def ready(project):
    project.questions(a=1)
    project.answers(a=1)
    project.commit()
    return project


def test_a_run_is_a_parentless_commit_and_touches_nothing_else(ready):
    head = ready.git("rev-parse", "HEAD")
    run = ready.ok("run", "--json").run
    (ref,) = ready.run_refs()
    assert ref == f"refs/evalrepo/runs/{run['id']}"
    assert ready.git("rev-list", "--count", ref) == "1"
    assert json.loads(ready.git("show", f"{ref}:run.json"))["format"] == 1
    assert (run["commit"], ready.git("rev-parse", "HEAD"), ready.git("status", "--porcelain")) == (
        head,
        head,
        "",
    )
    ready.git("fsck", "--strict")


def test_a_stored_run_reports_exactly_what_it_first_did(quick_demo):
    first = quick_demo.ok("run", "--json").json
    assert quick_demo.ok("runs", "show", "latest", "--json").json == first
    jsonschema.validate(first, quick_demo.ok("schema", "report").json)


def test_runs_are_named_by_id_prefix_or_latest(ready):
    first, second = (ready.ok("run", "--json").run["id"] for _ in range(2))
    assert [run["id"] for run in ready.ok("runs", "list", "--json").json["runs"]] == [second, first]
    assert ready.ok("runs", "show", first[:-2], "--json").run["id"] == first
    assert ready.ok("runs", "show", "latest", "--json").run["id"] == second
    assert [ready("runs", "show", name).code for name in ("2", "nope", "", "../x")] == [2, 2, 2, 2]


def test_each_root_lists_its_own_runs(ready):
    other = Project(ready.root / "team")
    other.questions(b=2)
    other.answers(b=2)
    other.settings(ready.read("environments/production.yaml"))
    ours, theirs = ready.ok("run", "--json").run, other.ok("run", "--json").run
    assert (ours["root"], theirs["root"]) == (".", "team")
    assert [run["id"] for run in ready.ok("runs", "list", "--json").json["runs"]] == [ours["id"]]
    assert ready.ok("runs", "show", "latest", "--json").run["id"] == ours["id"]


def test_a_newer_format_is_refused_by_name(ready, tmp_path):
    ready.ok("run")
    (ref,) = ready.run_refs()
    ready.git("worktree", "add", "--detach", tmp_path / "run", ref)
    stored = Project(tmp_path / "run")
    stored.replace("run.json", '"format":1', '"format":2')
    ready.git("update-ref", ref, stored.commit())
    assert "newer format" in ready("runs", "show", "latest").err


def test_a_run_needs_no_commit_and_no_identity(project, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", "/dev/null")
    project.questions(a=1)
    project.answers(a=1)
    run = project.ok("run", "--json").run
    assert (run["commit"], run["dirty"]) == (None, True)
