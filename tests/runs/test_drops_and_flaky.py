from collections import Counter

import pytest

LENIENT = ("--min-pass-rate", "0")


@pytest.fixture
def run(project, http_agent):
    """Call it with each question's answers in turn, 1 being right, and any flags. The last answer repeats."""
    script, asked = {}, Counter()

    def reply(request):
        name = request.json["id"]
        asked[name] += 1
        return script[name][: asked[name]][-1]

    http_agent(reply)
    project.settings(project.read("environments/production.yaml") + "concurrency: 1\n")

    def call(answers, *flags):
        script.update(answers)
        asked.clear()
        return project("run", "--json", *LENIENT, *flags)

    return call


def baseline(project, run, answers, repeat):
    project.questions(**dict.fromkeys(answers, 1))
    project.commit()
    run(answers, "--repeat", repeat, "--output", "base.json")


def overall(done):
    return done.json["comparison"]["rates"][0]["difference"]


def test_a_drop_with_no_flip_fails_the_gate(project, run):
    baseline(project, run, dict.fromkeys("abcdefg", "1"), 3)
    done = run(
        dict.fromkeys("abcdefg", "101"), "--repeat", 3, "--baseline", "base.json", "--output", "now.json"
    )
    assert (done.code, done.json["comparison"]["flips"], overall(done)["points"]) == (1, [], -33.3)
    assert "right answer dropped" in done.json["gate"]["reasons"][0]
    compared = project("compare", "base.json", "now.json")
    assert (compared.code, "more than luck explains (p = 0.0078)" in compared.out) == (1, True)
    assert project("regrade", "latest", "--dry-run").code == 1


def test_an_override_counts_in_place_of_the_attempts(project, run):
    baseline(project, run, dict.fromkeys("abc", "1"), 3)
    assert overall(run(dict.fromkeys("abc", "0"), "--repeat", 3, "--baseline", "base.json"))["dropped"]
    for name in "abc":
        project("override", "latest", name, "pass", "--reason", "It is right")
    done = project("runs", "show", "latest", "--json")
    assert (done.json["gate"]["passed"], overall(done)["points"]) == (True, 0)


def test_a_small_suite_gives_its_difference_and_says_what_it_can_see(project, run):
    baseline(project, run, dict.fromkeys("abcdefgh", "1"), 3)
    assert run({}, "--baseline", "base.json").code == 0
    shown = project("runs", "show", "latest").out
    assert "+0 points (-34.6 to +34.6)" in shown
    assert "can see is about 62.5 points" in shown


def test_every_report_lists_flaky_questions_with_their_records(project, run, serve):
    baseline(project, run, {"shaky": "101", "steady": "1", "sound": "1"}, 3)
    done = run(
        {"shaky": "1", "steady": "110"}, "--repeat", 3, "--baseline", "base.json", "--report-dir", "out"
    )
    assert done.run["flaky_questions"] == done.json["comparison"]["flaky"]
    assert [(each["id"], each["began_to_vary"]) for each in done.run["flaky_questions"]] == [
        ("steady", True),
        ("shaky", False),
    ]
    assert (done.code, done.json["comparison"]["thin_baseline"]) == (0, False)
    served, name = serve(project), done.run["id"]
    before = done.json["comparison"]["baseline"]["id"]
    for text in (
        project("runs", "show", "latest").out,
        project("compare", "base.json", "latest").out,
        *(next(project.root.glob(f"out/*/report.{kind}")).read_text() for kind in ("md", "html")),
        served.get(f"/runs/{name}").text,
        served.get(f"/compare?before={before}&after={name}").text,
    ):
        assert "sales/steady: passed 2 of 3 in this run, and 3 of 3 before" in text
        assert "sales/shaky: passed 3 of 3 in this run, and 2 of 3 before" in text
        assert text.count("has begun to vary") == 1


def test_a_run_with_no_baseline_lists_them_too(project, run):
    baseline(project, run, {"a": "101"}, 3)
    assert "sales/a: passed 2 of 3 in this run\n" in project("runs", "show", "latest").out


@pytest.mark.parametrize(
    ("runs", "repeat", "answers", "thin"),
    [(1, 1, "101", True), (1, 1, "1", False), (1, 3, "101", False), (3, 1, "101", False)],
)
def test_a_baseline_of_single_asks_is_thin_for_an_agent_that_varies(
    project, run, runs, repeat, answers, thin
):
    baseline(project, run, {"a": "1", "b": "1"}, repeat)
    for _ in range(runs - 1):
        run({})
    done = run({"a": answers}, "--repeat", 3, "--baseline", "latest")
    assert done.json["comparison"]["thin_baseline"] == thin
    assert ("too thin" in project("runs", "show", "latest").out) == thin


def test_a_cleared_flip_is_a_finding_and_its_further_asks_leave_the_difference_alone(project, run):
    baseline(project, run, {"a": "1", "b": "1"}, 3)
    done = run({"a": "01"}, "--baseline", "base.json")
    (found,) = done.run["flaky_questions"]
    assert (done.code, found["after"], found["began_to_vary"]) == (0, {"passes": 1, "asks": 2}, True)
    assert overall(done)["points"] == -50
    for arguments in (("runs", "show", "latest"), ("compare", "base.json", "latest")):
        shown = project.ok(*arguments).out
        assert ("FLAKY sales/a" in shown, "REGRESSION" in shown) == (True, False)
