"""An agent behind an HTTP API that answers with JSON, plain text or server-sent events."""

import json
import re
import time
from collections.abc import Callable
from pathlib import Path

from evalrepo.agents.events import read_events
from evalrepo.agents.protocol import Agent, AgentFailure, Request
from evalrepo.agents.response import Paths, from_text
from evalrepo.agents.service import Service
from evalrepo.agents.stream import from_events
from evalrepo.definitions.agent_settings import HttpAgent
from evalrepo.grading.evidence import Response

_EVENTS = re.compile(r"(data|event):.*\n\s*^data:", re.M)


class Http:
    def __init__(self, settings: HttpAgent) -> None:
        self._stream_end = settings.stream_end
        self._body: Callable[[Request], bytes] = lambda request: json.dumps(request.tree()).encode()
        self._paths: Paths = {}
        if settings.body is not None:
            from evalrepo.agents.body import Body

            self._body = Body(settings.body).render
        if settings.response:
            from evalrepo.agents.paths import finder

            self._paths = {name: finder(name, path) for name, path in settings.response.items()}
        self._service = Service(settings.url, settings.headers, settings.timeout)

    def ask(self, request: Request) -> Response:
        started = time.monotonic()
        with self._service.call("POST", self._body(request)) as reply:
            reply.check()
            if reply.media_type == "text/event-stream":
                return from_events(read_events(reply.chunks()), self._paths, self._stream_end, started)
            text = reply.text()
        if reply.status == 202:
            raise AgentFailure(f"HTTP 202: the agent accepted the question and has not answered it: {text}")
        if _EVENTS.match(text):
            raise AgentFailure(f"the reply holds events, but its type is not text/event-stream: {text}")
        # Some frameworks call all text HTML, so the type alone does not make a page.
        if reply.media_type == "text/html" and text.lstrip().startswith("<"):
            raise AgentFailure(f"the reply is an HTML page, not an answer: {text}")
        return from_text(text, is_json=reply.media_type.endswith(("/json", "+json")), paths=self._paths)

    def probe(self) -> str:
        return self._service.reach("HEAD")

    def close(self) -> None:
        self._service.close()


def open_agent(settings: HttpAgent, root: Path) -> Agent:
    return Http(settings)
