"""The `openai` kind against a real model, which `make model` serves."""

import os

import pytest

from tests.agents.support import failure, opened, request

URL = os.environ.get("EVALREPO_TEST_MODEL_URL")
MODEL = {"url": URL, "model": "HuggingFaceTB/SmolLM2-135M-Instruct", "temperature": 0}
pytestmark = pytest.mark.skipif(not URL, reason="EVALREPO_TEST_MODEL_URL is not set: run `make model`")


@pytest.mark.parametrize("stream", [False, True])
def test_it_answers(stream):
    with opened("openai", stream=stream, **MODEL) as agent:
        response = agent.ask(request("What is the capital of France? Answer in one word."))
    assert "Paris" in response.answer
    assert response.usage.output_tokens > 0
    assert (response.first_token_seconds is not None) is stream


def test_a_reply_that_is_cut_off_is_an_error():
    with opened("openai", max_tokens=2, **MODEL) as agent:
        assert "finish_reason: length" in str(failure(agent, request("What is the capital of France?")))
