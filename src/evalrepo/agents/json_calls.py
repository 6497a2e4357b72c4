"""Calls to a service that speaks JSON in a known form."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from evalrepo.agents.client import Service
from evalrepo.agents.protocol import AgentFailure
from evalrepo.agents.trees import json_text, parse_json

_POLL_TRIES = 5


def parsed(text: str) -> Any:
    try:
        return parse_json(text)
    except json.JSONDecodeError as error:
        raise AgentFailure(f"the reply is not valid JSON, or is cut short ({error}): {text}") from None


@contextmanager
def reading(tree: Any) -> Iterator[None]:
    """Inside, take the documented form for granted: any other becomes a failure that quotes the reply."""
    try:
        yield
    except (LookupError, TypeError, AttributeError):
        raise AgentFailure(
            f"the reply is not in the form that this kind of service sends: {json_text(tree)}"
        ) from None


def call_json(service: Service, method: str, path: str, started: float, body: Any = None) -> Any:
    content = None if body is None else json.dumps(body).encode()
    with service.call(method, content, path=path, started=started) as reply:
        reply.check()
        return parsed(reply.text())


def poll_json(service: Service, path: str, started: float, pause: float) -> Any:
    """A GET that outlasts a short outage, since giving up would mean asking the question again."""
    for _ in range(_POLL_TRIES - 1):
        try:
            return call_json(service, "GET", path, started)
        except AgentFailure as failure:
            if not failure.retry:
                raise
            service.pause(pause if failure.wait is None else failure.wait, started)
    return call_json(service, "GET", path, started)
