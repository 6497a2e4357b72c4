import json
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.loopback import Reply

AWKWARD = 'What do {{ 6*7 }}, {#, {% and ${HOME} mean in "C:\\new"?\nSecond line'


def test_the_agent_gets_the_question_as_typed_and_nothing_expected(project, http_agent):
    server = http_agent(lambda request: "7")
    project.write(
        "evaluations/sales.yaml",
        json.dumps({"questions": [{"id": "q", "question": AWKWARD, "expect": "987654"}]}),
    )
    project("run")
    (request,) = server.requests
    assert request.json["messages"] == [{"role": "user", "content": AWKWARD}]
    assert (request.json["question"], request.json["environment"]) == (AWKWARD, "production")
    assert b"987654" not in request.body


@pytest.mark.parametrize(
    ("replies", "settings", "asked", "status", "failure"),
    [
        (["5"], "", 1, "ok", None),
        (["6", "5"], "", 1, "ok", "wrong_value"),
        (["Quite a few.", "5"], "", 2, "ok", None),
        (["Either 5 or 6.", "Either 5 or 6.", "5"], "", 2, "ok", "ambiguous"),
        (["Quite a few.", "5"], "follow_up: false", 1, "ok", "no_value"),
        (["Quite a few.", Reply(status=400)], "", 2, "error", None),
    ],
)
def test_the_one_follow_up(project, http_agent, replies, settings, asked, status, failure):
    queue = iter(replies)
    server = http_agent(lambda request: next(queue), settings)
    project.questions(q=5)
    result = project("run", "--json").results["q"]
    assert (len(server.requests), result["status"], result["failure"]) == (asked, status, failure)
    assert result["followed_up"] is (asked == 2 and status == "ok")


def test_the_follow_up_continues_the_conversation(project, http_agent):
    server = http_agent(
        lambda request: {"answer": "Many.", "conversation_id": "c7"}, "follow_up: Digits only"
    )
    project.questions(q=5)
    project("run")
    second = server.requests[1].json
    assert second["conversation_id"] == "c7"
    assert [message["content"] for message in second["messages"]] == ["What is q?", "Many.", "Digits only"]


def test_a_rate_limit_is_retried_and_then_an_error(project, http_agent):
    limited = Reply(status=429, headers={"Retry-After": "0"})
    queue = iter([limited, "5"])
    server = http_agent(lambda request: next(queue, limited), "retries: 2")
    project.questions(q=5)
    assert project("run").code == 0
    done = project("run", "--baseline", "latest", "--json")
    assert (done.code, done.results["q"]["status"], len(server.requests)) == (2, "error", 2 + 3)
    assert (done.verdicts, done.json["comparison"]["regressions"]) == ({"q": None}, [])


def test_keep_alives_without_end_are_a_time_out(project, http_agent):
    ended = threading.Event()

    def keep_alive():
        while not ended.wait(0.02):
            yield b": still here\n\n"

    http_agent(
        lambda _: Reply(keep_alive(), headers={"Content-Type": "text/event-stream"}),
        "timeout: 0.3, retries: 0",
    )
    project.questions(q=5)
    done = project("run", "--json")
    ended.set()
    assert (done.code, done.results["q"]["status"], done.verdicts) == (2, "timeout", {"q": None})


def test_questions_are_asked_at_once(project, http_agent):
    together = threading.Barrier(4, timeout=60)
    http_agent(lambda request: str(together.wait() * 0))
    project.questions(a=0, b=0, c=0, d=0)
    project.ok("run", "--concurrency", "4")


@pytest.mark.parametrize(
    ("settings", "flags", "status"),
    [("timeout: 0.3", (), "failed"), ("", ("--timeout", "0.3"), "interrupted")],
)
def test_time_limits(project, http_agent, settings, flags, status):
    release = threading.Event()
    http_agent(lambda request: str(release.wait(30)), settings)
    project.questions(q=5)
    done = project("run", "--json", *flags)
    release.set()
    assert (done.code, done.run["status"], done.verdicts) == (2, status, {"q": None})


def test_a_dead_agent_is_not_asked_every_question(project, http_agent):
    server = http_agent(lambda request: Reply(status=503), "retries: 0")
    project.questions(**{f"q{number}": 1 for number in range(200)})
    done = project("run", "--json")
    assert (done.code, done.run["summary"]["official"]["errors"]) == (2, 200)
    assert len(server.requests) < 50


def test_one_query_runs_once_for_all_its_questions(project):
    with closing(sqlite3.connect(project.root / "shop.db")) as database:
        database.execute("create table t (n)")
    project.settings("agent: {kind: recorded, path: answers.jsonl}\nwarehouse: {url: 'sqlite:///shop.db'}\n")
    project.questions(a="{sql: select random()}", b="{sql: select random()}")
    project.questions("other", c="{sql: select random();}")
    project.answers(a=1, b=1, c=1)
    assert (
        len({result["expected"] for result in project("run", "--repeat", "2", "--json").results.values()})
        == 1
    )
