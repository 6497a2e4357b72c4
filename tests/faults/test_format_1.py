"""Every build must read what the first release stored. If a test here fails, mend the code, never the fixture."""

import json
import shutil
from pathlib import Path

import pytest

from tests.clones import refs
from tests.faults.make_format_1 import answer
from tests.loopback import serve
from tests.project import Project

KEPT = Path(__file__).with_name("format_1")
REPORTS = json.loads((KEPT / "reports.json").read_bytes())
IDS = {name: report["run"]["id"] for name, report in REPORTS.items()}


@pytest.fixture
def old(tmp_path):
    """No variable names an agent or a judge, so whatever is graded comes from storage."""
    project = Project(tmp_path)
    project.git("init", "--quiet")
    project.git("fetch", "--quiet", "--update-head-ok", KEPT / "repository.bundle", "refs/*:refs/*")
    project.git("reset", "--quiet", "--hard")
    return project


def known(new, kept):
    """Later releases may add fields."""
    if isinstance(new, dict) and isinstance(kept, dict):
        return {name: known(value, kept[name]) for name, value in new.items() if name in kept}
    if isinstance(new, list) and isinstance(kept, list) and len(new) == len(kept):
        return list(map(known, new, kept))
    return new


def not_passed(done):
    return {name: verdict for name, verdict in done.verdicts.items() if verdict != "pass"}


def test_its_runs_are_listed_and_shown_as_they_were(old):
    before = refs(old)
    assert [run["id"] for run in old.ok("runs", "list", "--json").json["runs"]] == [*reversed(IDS.values())]
    for name, report in REPORTS.items():
        assert known(old.ok("runs", "show", IDS[name], "--json").json, report) == report
    gradings = [old.ok("runs", "show", IDS["graded"], "--grading", n, "--json") for n in (1, 2, 3)]
    assert [[*not_passed(each)] for each in gradings] == [
        ["shipping", "target", "forecast"],
        ["target", "forecast"],
        ["forecast"],
    ]
    assert "Let me look that up." in old.ok("runs", "show", IDS["graded"], "sales/headcount").out
    assert refs(old) == before


@pytest.mark.parametrize(
    ("name", "code", "wrong"),
    [
        ("graded", 0, {"forecast": "fail"}),
        ("regressed", 1, {"shipping": "fail", "net": "fail", "forecast": "fail"}),
        ("degraded", 2, {"net": None, "forecast": "fail"}),
        ("frozen", 0, {"forecast": "fail"}),
        ("suite", 1, {"target": "fail"}),
        ("dev", 0, {"shipping": "fail"}),
    ],
)
def test_its_evidence_gives_the_same_verdicts(old, name, code, wrong):
    shutil.rmtree(old.root / "data")
    done = old("regrade", IDS[name], "--dry-run", "--json")
    assert (done.code, not_passed(done)) == (code, wrong)
    assert len(done.verdicts) == len(REPORTS[name]["run"]["results"])


def test_a_regrade_adds_to_an_old_run(old):
    ref = f"refs/evalrepo/runs/{IDS['graded']}"
    tip = old.git("rev-parse", ref)
    old.replace("evaluations/sales.yaml", "expect: 4", "expect: 5")
    done = old("regrade", IDS["graded"], "--json")
    assert (done.code, done.run["gradings"], [*not_passed(done)]) == (1, 4, ["orders", "forecast"])
    assert not any("reference_late" in result["marks"] for result in done.results.values())
    assert {line[0] for line in old.git("diff", "--name-status", tip, ref).splitlines()} == {"A"}
    assert "frozen" in old("regrade", IDS["frozen"]).err


def test_its_runs_and_its_baseline_compare_with_new_ones(old, monkeypatch):
    compared = old("compare", IDS["graded"], IDS["regressed"], "--json").json["comparison"]
    assert {each["id"] for each in compared["regressions"]} == {"shipping", "net"}
    with serve(lambda request: "5" if request.json["id"] == "orders" else answer(request)) as agent:
        monkeypatch.setenv("AGENT_URL", agent.url)
        monkeypatch.setenv("AGENT_TOKEN", "not-a-real-token")
        done = old("run", "sales", "--baseline", "production", "--json")
    assert (done.code, done.json["comparison"]["regressions"]) == (
        1,
        [{"evaluation": "sales", "id": "orders"}],
    )


def test_its_unfinished_run_resumes(old, monkeypatch):
    (journal,) = KEPT.glob("*.journal")
    old.write(f".git/evalrepo/journals/{journal.name}", journal.read_bytes())
    with serve(answer) as agent:
        monkeypatch.setenv("AGENT_URL", agent.url)
        monkeypatch.setenv("AGENT_TOKEN", "not-a-real-token")
        done = old.ok("run", "--resume", journal.stem, "--json")
    asked = {request.json["id"] for request in agent.requests}
    assert (done.verdicts.keys() - asked, not_passed(done)) == (
        {"orders", "net", "refund-rate"},
        {"forecast": "fail"},
    )


def test_its_reports_import(project):
    for name, report in REPORTS.items():
        project.write("report.json", json.dumps(report))
        results = project("runs", "import", "report.json", "--json").run["results"]
        assert known(results, report["run"]["results"]) == report["run"]["results"], name
