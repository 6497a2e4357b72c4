import json

import pytest

MEASURES = {
    "planned": {"path": "extra.plan"},
    "cjk": {"pattern": r"\p{Han}"},
    "absent": {"path": "extra.nothing"},
}


def searches(count):
    return [{"name": "search"}] * count


@pytest.fixture
def assess(project):
    project.answers(
        a={"answer": "1", "tool_calls": searches(2), "finish_reason": "stop", "extra": {"plan": ["x", "y"]}},
        b={"answer": "2 好", "tool_calls": searches(1), "finish_reason": "stop", "extra": {"plan": "odd"}},
        c={"answer": "I cannot answer that.", "tool_calls": []},
    )
    expects = {"a": 1, "b": 2, "c": {"refusal": True}}

    def run(criterion, *flags, command=("run",)):
        questions = [{"id": name, "question": "What?", "expect": each} for name, each in expects.items()]
        data = {"measures": MEASURES, "criteria": [{"name": "N", **criterion}], "questions": questions}
        project.write("evaluations/sales.yaml", json.dumps(data))
        return project(*command, "--json", *flags)

    return run


@pytest.mark.parametrize(
    ("criterion", "status", "value", "code"),
    [
        ({"check": "share(calls('search') >= 2) >= 0.5"}, "fail", "0.333333", 1),
        ({"check": "share(calls('search') >= 2) >= 0.5", "blocking": False}, "fail", "0.333333", 0),
        ({"check": "max(calls('search')) = 0", "where": "should_refuse"}, "pass", "0", 0),
        ({"check": "sum(cjk) = 0"}, "fail", "1", 1),
        ({"check": "avg(planned) = 2"}, "pass", "2", 0),
        ({"check": "every(finish_reason = 'stop')"}, "fail", "2 of 3", 1),
        ({"check": "coalesce(max(absent), 0) = 0"}, "error", None, 2),
        ({"check": "max(top_score) < 1"}, "error", None, 2),
        ({"check": "median(latency_ms) - baseline(median(latency_ms)) <= 600"}, "error", None, 2),
        ({"check": "baseline(count(*)) > 0", "blocking": False}, "skipped", None, 0),
    ],
)
def test_criteria(assess, criterion, status, value, code):
    done = assess(criterion)
    (outcome,) = done.run["criteria"]
    assert (outcome["status"], outcome["value"], done.code) == (status, value, code)


def test_a_criterion_against_the_baseline_also_over_shards(project, assess):
    criterion = {"check": "abs(avg(answer_length) / baseline(avg(answer_length)) - 1) <= 0.1"}
    assess(criterion, "--output", "base.json")
    project.replace("answers.jsonl", '"1"', '"After much thought, the answer is 1."')
    whole = assess(criterion, "--baseline", "base.json")
    assert [assess(criterion, "--shard", f"{n}/2", "--output", f"{n}.json").code for n in (1, 2)] == [0, 0]
    joined = project("runs", "import", "1.json", "2.json", "--baseline", "base.json", "--json")
    assert (whole.code, joined.code, joined.run["criteria"]) == (1, 1, whole.run["criteria"])


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("avg(lenght) > 1", "the columns are"),
        ("answer_length > 1", "every("),
        ("avg(answer_length)", "not true or false"),
        ("true; drop table results", "one condition"),
        ("(select count(*) from read_text('answers.jsonl')) > 0", "disabled"),
        ("sum(", "cannot be used"),
    ],
)
def test_validate_checks_criteria(assess, check, words):
    done = assess({"check": check}, command=("validate",))
    assert done.code == 2
    assert words in done.json["problems"][0]["message"]


def test_dropping_a_criterion_weakens(project, assess):
    assess({"check": "sum(cjk) = 0"})
    project.commit()
    assert (
        "weakened"
        in assess({"check": "sum(cjk) = 0", "blocking": False}, "--base", "main").json["gate"]["reasons"][0]
    )


def test_a_measure_that_times_out_is_no_zero(project, monkeypatch):
    monkeypatch.setattr("evalrepo.limits.PATTERN_SECONDS", 0.1)
    project.questions(a="{facts: x}", b="{facts: x}")
    more = "measures: {n: {pattern: '(a|aa)+$'}}\ncriteria: [{name: N, check: sum(n) = 0}]\n"
    project.write("evaluations/sales.yaml", project.read("evaluations/sales.yaml") + more)
    project.answers(a="x", b=f"x {'a' * 100}! aa")
    assert project("run", "--json").run["criteria"][0]["status"] == "error"
