import json

import pytest

from tests.loopback import Reply, serve
from tests.runs.test_judging import asked, completion

SETTINGS = "environments/production.yaml"
UNCLEAR = (
    "Lovely question. I went through it all with care and in the end it's what they call zorp, you know."
)
QUOTE = json.dumps({"passages": ["zorp"]})


@pytest.fixture
def judge(project, http_agent):
    """A judge that sends its `replies` in turn, beside an agent that says `first`, and `second` to a follow-up."""
    with serve(lambda _: server.replies.pop(0)) as server:
        server.first, server.second, server.replies = UNCLEAR, UNCLEAR, []
        server.agent = http_agent(lambda r: server.second if len(r.json["messages"]) > 1 else server.first)
        block = f"\njudge:\n  kind: openai\n  url: {server.url}\n  model: small\n  retries: 0\n"
        project.settings((project.root / SETTINGS).read_text() + block)
        project.questions(q="{value: blick, among: [frell]}")
        yield server


def outcome(done):
    result = done.results["q"]
    return result["failure"] or result["verdict"], next((each["rung"] for each in result["checks"]), None)


@pytest.mark.parametrize(
    "reply",
    [QUOTE, f'<think>{{"passages": []}}</think>{QUOTE}', f"Let me see {{this}}.\n```json\n{QUOTE}\n```"],
)
def test_the_quote_decides_before_a_follow_up_and_is_kept(project, judge, reply):
    judge.first, judge.replies = f"<think>Hidden.</think>{UNCLEAR}", [completion(reply)]
    done = project("run", "--json", "--output", "r.json")
    assert outcome(done) == ("wrong_value", "judge")
    assert asked(judge.requests[0])["answer"] == UNCLEAR
    assert not any(word in json.dumps(judge.requests[0].json) for word in ("blick", "frell"))
    assert outcome(project("regrade", "latest", "--json")) == ("wrong_value", "judge")
    project("run", "--resume", "latest")
    project.replace("evaluations/sales.yaml", "blick", "zorp")
    assert outcome(project("regrade", "latest", "--json"))[0] == "pass"
    assert (len(judge.requests), len(judge.agent.requests)) == (1, 1)


@pytest.mark.parametrize(
    ("replies", "second", "expected"),
    [
        (['{"passages": ["blick"]}'] * 2, UNCLEAR, ("no_value", None)),
        (['{"passages": []}'], "blick", ("pass", "follow_up")),
        (['{"passages": []}', QUOTE], UNCLEAR, ("wrong_value", "follow_up")),
        ([500], "blick", ("pass", "follow_up")),
        ([500, QUOTE], UNCLEAR, ("wrong_value", "follow_up")),
        ([500, '{"passages": []}'], UNCLEAR, (None, None)),
        (["It is zorp.", '{"passages": "zorp"}'], UNCLEAR, (None, None)),
    ],
)
def test_what_the_judge_cannot_settle_goes_down_a_rung(project, judge, replies, second, expected):
    judge.second = second
    judge.replies = [Reply(status=each) if each == 500 else completion(each) for each in replies]
    done = project("run", "--json")
    assert (outcome(done), done.code == 2) == (expected, expected[0] is None)
    assert outcome(project("regrade", "latest", "--json")) == expected
    assert (len(judge.requests), len(judge.agent.requests)) == (len(replies), 2)


def test_resuming_asks_only_for_the_quote_that_failed(project, judge):
    judge.replies = [Reply(status=500), completion('{"passages": []}'), completion(QUOTE)]
    assert project("run").code == 2
    assert outcome(project("run", "--resume", "latest", "--json")) == ("wrong_value", "judge")
    assert (len(judge.requests), len(judge.agent.requests)) == (3, 2)


def test_a_judge_that_is_not_asked_needs_no_key_and_parts_no_runs(project, judge):
    judge.first = "blick"
    project.ok("run")
    project.replace(SETTINGS, "model: small", "model: large\n  api_key: ${NO_SUCH_KEY}")
    assert project.ok("run", "--baseline", "latest", "--json").run["judge"] is None
    judge.first = UNCLEAR
    done = project("run", "--json")
    assert (done.code, "NO_SUCH_KEY" in done.results["q"]["error"], judge.requests) == (2, True, [])


def test_reading_is_estimated_paid_for_and_held_to_the_budget(project, judge):
    project.replace(SETTINGS, "model: small", "model: small\n  prices: {input: 1000, output: 0}")
    project.questions(q="{value: blick}", r="{value: blick}")
    judge.replies = [completion(QUOTE)]
    assert "2 paid calls" in project("run").err
    done = project("run", "--yes", "--budget", "0.5", "--json")
    assert (done.code, done.run["cost"]["judge"]["cost"], len(judge.requests)) == (2, 1, 1)
