"""Dot: a chat for each question, with the follow-up in the same chat."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote
from uuid import uuid4

from evalrepo.agents.fields import read_fields
from evalrepo.agents.json_calls import call_json, poll_json, reading
from evalrepo.agents.protocol import Agent, AgentFailure, Request
from evalrepo.agents.response import says_something
from evalrepo.agents.service import Service, Unsuccessful
from evalrepo.agents.trees import json_text
from evalrepo.definitions.agent_settings import DotAgent
from evalrepo.grading.evidence import Response

_POLL_SECONDS = 2
_GATEWAY_TIMEOUTS = (504, 524)


class Dot:
    def __init__(self, settings: DotAgent) -> None:
        headers = {"X-API-KEY": settings.api_key, "X-Response-Format": "cli"}
        if settings.environment:
            headers["X-Dot-Environment"] = settings.environment
        self._mode = settings.mode
        self._service = Service(settings.url, headers | settings.headers, settings.timeout)

    def ask(self, request: Request) -> Response:
        started = time.monotonic()
        chat = request.conversation_id or str(uuid4())
        turns = request.tree()["messages"]
        path, body = "/api/agentic", {"messages": turns}
        if request.conversation_id:
            path, body = "/api/agentic_with_history", {"new_message": turns[-1]}
        try:
            sent = body | {"chat_id": chat, "mode": self._mode}
            messages = call_json(self._service, "POST", self._service.under(path), started, sent)
        except AgentFailure as failure:
            outlasted = (
                failure.status in _GATEWAY_TIMEOUTS if isinstance(failure, Unsuccessful) else failure.retry
            )
            asked = sum(turn["role"] == "user" for turn in turns)
            if not (outlasted and self._has_heard(chat, asked, started)):
                raise
            messages = self._wait_for_answer(chat, started)
        with reading(messages):
            response = read_fields(_fields(_last_turn(messages)) | {"conversation_id": chat})
        if not says_something(response):
            raise AgentFailure(f"the chat ends without an answer: {json_text(messages)}")
        return response

    def probe(self) -> str:
        return self._service.reach("GET", self._chat_path(str(uuid4())))

    def close(self) -> None:
        self._service.close()

    def _chat_path(self, chat: str) -> str:
        return self._service.under(f"/api/c2/{quote(chat, safe='')}")

    def _has_heard(self, chat: str, asked: int, started: float) -> bool:
        with suppress(AgentFailure):
            tree = call_json(self._service, "GET", self._chat_path(chat), started)
            with reading(tree):
                return sum(each.get("role") == "user" for each in tree["messages"]) >= asked
        return False

    def _wait_for_answer(self, chat: str, started: float) -> Any:
        while True:
            tree = poll_json(self._service, self._chat_path(chat), started, _POLL_SECONDS)
            with reading(tree):
                # Plain content may be a step on the way, so only a formatted result ends the wait.
                if any(_data(each).get("formatted_result") for each in _last_turn(tree["messages"])):
                    return tree["messages"]
            self._service.pause(_POLL_SECONDS, started)


def _data(message: Any) -> Any:
    return message.get("additional_data") or {}


def _last_turn(messages: Any) -> Any:
    """What follows the last question, so that a follow-up never takes the answer before it."""
    questions = [index for index, each in enumerate(messages) if each.get("role") == "user"]
    return messages[max(questions, default=-1) + 1 :]


def _fields(turn: Any) -> dict[str, Any]:
    link = next(filter(None, (_data(each).get("dot_url") for each in reversed(turn))), None)
    data = next((_data(each) for each in reversed(turn) if _data(each).get("formatted_result")), None)
    if data is None:
        said = turn[-1].get("content") if turn and turn[-1].get("role") == "assistant" else None
        return {"answer": None if said == "success" else said, "url": link}
    parts, assets = data["formatted_result"], data.get("assets") or {}
    frames = [assets.get(part["data"]) or {} for part in parts if part["type"] == "dataframe"]
    return {
        "answer": [part["data"] for part in parts if part["type"] == "text"],
        "sql": frames[-1].get("sql_query") if frames else None,
        "url": link,
    }


def open_agent(settings: DotAgent, root: Path) -> Agent:
    return Dot(settings)
