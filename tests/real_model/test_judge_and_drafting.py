"""The judge and the drafting commands against a real model, which `make model` serves.

A model this small may say anything. What must hold is that nothing unreadable becomes a verdict or a question.
Run with -s to see what it did.
"""

import json
import os

import pytest

from tests.project import RECORDED

URL = os.environ.get("EVALREPO_TEST_MODEL_URL")
MODEL = {
    "kind": "openai",
    "url": URL,
    "model": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "temperature": 0,
    "max_tokens": 80,
}
pytestmark = pytest.mark.skipif(not URL, reason="EVALREPO_TEST_MODEL_URL is not set: run `make model`")


@pytest.fixture
def ready(project):
    project.settings(RECORDED + f"judge: {json.dumps(MODEL)}\ndocuments: docs\nconcurrency: 1\n")
    project.write("docs/kettle.md", "Descale the kettle every 3 months.")
    project.answers(a="The sky is blue.", b="The sky is green.")
    return project


def test_a_verdict_rests_on_a_judgment_and_anything_else_is_an_error(ready):
    ready.questions(a="{must: The sky is blue}", b="{must: The sky is blue}")
    for result in ready("run", "--json").results.values():
        print("judge:", result["verdict"] or result["error"])
        assert bool(result["attempts"][0]["judgments"]) == (result["verdict"] is not None)
        assert result["verdict"] or result["error"].startswith("the judge failed")


@pytest.mark.parametrize(
    "command", [("generate", "--from", "documents", "--count", "1"), ("promote", "latest", "a", "--save")]
)
def test_a_draft_is_pending_or_nothing_is_written(ready, command):
    ready.questions(a="{facts: blue}")
    ready.commit()
    ready.ok("run")
    done = ready(*command, "--json")
    print(command[0], done.json.get("error") or done.json["questions"])
    if done.code:
        assert ("no usable" in done.err, ready.git("status", "--porcelain")) == (True, "")
    else:
        assert {each["status"] for each in done.json["questions"]} == {"pending"}


def test_a_diagnosis_stands_without_the_models_help(ready):
    ready.questions(b="{facts: blue}")
    ready("run")
    found = ready.ok("diagnose", "latest", "--json").json
    print("diagnose:", found["fixes"][0]["advice"], found["notes"])
    assert found["fixes"][0]["by_model"] != bool(found["notes"])
