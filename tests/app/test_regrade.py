import pytest

FILE = "evaluations/sales.yaml"


@pytest.fixture
def failed(project):
    project.questions(a=100, b=2)
    project.answers(a=104, b=2)
    project.commit()
    assert project("run").code == 1
    return project


def test_a_wider_tolerance_passes_with_no_call_and_the_first_grading_stays(project, http_agent):
    server = http_agent(lambda request: "It was 104.")
    project.questions(q=100)
    assert project("run").code == 1
    project.replace(FILE, "tolerance: 0", "tolerance: 5%")
    done = project.ok("regrade", "latest", "--json")
    assert (done.verdicts, done.run["grading"], len(server.requests)) == ({"q": "pass"}, 2, 1)
    assert project("runs", "show", "latest", "--grading", "1", "--json").verdicts == {"q": "fail"}
    assert project("runs", "show", "latest", "--json").verdicts == {"q": "pass"}
    assert project("runs", "show", "latest", "--grading", "3").code == 2


def test_a_regrade_only_adds_files(failed):
    failed("regrade", "latest")
    (ref,) = failed.run_refs()
    assert {line[0] for line in failed.git("diff", "--name-status", f"{ref}^", ref).splitlines()} == {"A"}
    assert failed.git("rev-list", "--count", ref) == "2"


def test_a_frozen_run_can_only_be_previewed(failed):
    assert failed.ok("runs", "freeze", "latest", "--json").run["kind"] == "frozen"
    failed.replace(FILE, "100", "104")
    refused = failed("regrade", "latest")
    assert (refused.code, "frozen" in refused.err) == (2, True)
    assert "sales/a: fail → pass" in failed.ok("regrade", "latest", "--dry-run").out
    assert failed("runs", "show", "latest", "--json").run["gradings"] == 1
    assert failed("run", "--frozen", "--json").run["kind"] == "frozen"


@pytest.mark.parametrize(
    ("old", "new", "mark"),
    [("What is a?", "What was a?", "question_changed"), ("id: a", "id: z", "question_removed")],
)
def test_a_changed_or_removed_question_keeps_its_grade(failed, old, new, mark):
    failed.replace(FILE, old, new)
    failed.replace(FILE, "100", "104")
    done = failed("regrade", "latest", "--json")
    assert (done.code, done.verdicts, done.results["a"]["marks"]) == (2, {"a": "fail", "b": "pass"}, [mark])


def test_the_definitions_come_from_the_runs_own_branch(failed):
    failed.git("switch", "-c", "env/wide")
    failed.replace(FILE, "100", "104")
    failed.commit()
    assert failed("regrade", "latest").code == 1
    assert failed("regrade", "latest", "--env", "wide").code == 0


def test_a_pass_rate_given_for_the_run_is_kept(failed):
    failed.ok("run", "--min-pass-rate", "50")
    failed.ok("regrade", "latest")


def test_stored_references_are_kept_until_the_query_changes_or_refresh(project):
    project.settings("agent: {kind: recorded, path: answers.jsonl}\nwarehouse: {files: n.csv}\n")
    project.write("n.csv", "n\n1\n2\n")
    project.questions(q="{sql: select sum(n) from n}")
    project.answers(q=3)
    project.ok("run")

    def regraded(*flags):
        result = project("regrade", "latest", "--json", *flags).results["q"]
        return result["expected"], result["marks"]

    (project.root / "n.csv").unlink()
    assert regraded() == ("3", [])
    project.write("n.csv", "n\n1\n5\n")
    project.replace(FILE, "sum", "summ")
    assert regraded()[0] is None
    project.replace(FILE, "summ", "sum")
    assert regraded() == ("3", [])
    assert regraded("--refresh") == ("6", ["reference_late"])
    project.replace(FILE, "sum", "max")
    assert regraded() == ("5", ["reference_late"])


def test_a_regrade_on_uncommitted_definitions_says_so(failed):
    failed.replace(FILE, "100", "104")
    assert "regraded on main" in failed.ok("regrade", "latest").out
    assert "dirty" in failed.ok("runs", "list").out
