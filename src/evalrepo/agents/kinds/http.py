"""An agent behind an HTTP API that answers with JSON, plain text or server-sent events."""

import json
import re
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from decimal import Decimal
from pathlib import Path
from typing import Any

import jmespath
from jinja2 import StrictUndefined, TemplateError, Undefined
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jmespath import functions

from evalrepo.agents.client import Event, Service, cut_off
from evalrepo.agents.protocol import Agent, AgentFailure, Request
from evalrepo.agents.response import (
    HOW_TO_MAP,
    OPENS_JSON,
    Paths,
    answer_text,
    find_fields,
    from_text,
    label,
    read_fields,
    says_something,
)
from evalrepo.agents.trees import json_text, parse_json, whole_characters
from evalrepo.errors import EvalrepoError
from evalrepo.grading.evidence import Response
from evalrepo.settings.agents import HttpAgent, is_template, template_names

_ENDINGS = {"done", "end", "message_stop"}
# Text under another name, such as `status` or `ping`, is not part of the answer.
_TEXT_EVENTS = {"message", "answer", "delta", "token", "text", "chunk", "content"}


def from_events(events: Iterable[Event], paths: Paths, end: str | None, started: float) -> Response:
    pieces: list[str] = []
    found: dict[str, Any] = {}
    first_token = example = None
    for event in events:
        tree = _tree(event)
        kind = tree.get("type") if isinstance(tree, dict) else None
        if "error" in (event.name, kind) or (isinstance(tree, dict) and tree.get("error")):
            raise AgentFailure(f"the stream reported an error: {event.data}")
        marker = event.data.strip() in ("[DONE]", end)
        last = end in (event.name, kind, event.data.strip()) if end else marker or event.name in _ENDINGS
        if not event.whole and not last:
            raise cut_off("in the middle of an event")
        if not marker and (isinstance(tree, dict) or event.name in _TEXT_EVENTS):
            found |= find_fields(tree, paths)
        piece = _piece(found.pop("answer", ""))
        if piece and not (last and _repeats(piece, pieces)):
            pieces.append(piece)
            first_token = first_token or time.monotonic() - started
        if last:
            break
        example = example or event.data
    else:
        if end:
            raise cut_off(f"before its closing event, {end}")
    # With no closing event, only words count as a repeat: 1, 1, 11 may be the pieces of 1111.
    if len(pieces) > 2 and " " in pieces[-1].strip() and _repeats(pieces[-1], pieces[:-1]):
        pieces.pop()
    response = read_fields(found | {"answer": "".join(pieces)})
    if not says_something(response):
        began = f"{HOW_TO_MAP}. It began: {example}" if example else "It had no events with data"
        raise AgentFailure(f"the stream has no answer. {began}")
    return replace(response, first_token_seconds=first_token)


def _repeats(piece: str, earlier: list[str]) -> bool:
    """Many streams end by sending the whole answer again."""
    return piece.strip() == "".join(earlier).strip()


def _tree(event: Event) -> Any:
    """An object or a quoted string is JSON. The rest is text: 007 and 1.50 are pieces of a longer number."""
    if event.whole and not event.data.lstrip().startswith(("{", '"')):
        return event.data
    try:
        return parse_json(event.data)
    except json.JSONDecodeError as error:
        if OPENS_JSON.match(event.data) and ":" in event.data:
            raise cut_off(f"or is not valid JSON ({error}): {event.data}") from None
        return event.data


def _piece(answer: Any) -> str:
    # Text stays as it came until it is joined: two events may share one surrogate pair.
    return answer if isinstance(answer, str) else answer_text(answer)


_EVENTS = re.compile(r"(data|event):.*\n\s*^data:", re.M)


class Http:
    def __init__(self, settings: HttpAgent) -> None:
        self._stream_end = settings.stream_end
        self._body: Callable[[Request], bytes] = lambda request: json.dumps(request.tree()).encode()
        self._paths: Paths = {}
        if settings.body is not None:
            self._body = Body(settings.body).render
        if settings.response:
            self._paths = {name: finder(name, path) for name, path in settings.response.items()}
        self._service = Service(settings.url, settings.headers, settings.timeout)

    def ask(self, request: Request) -> Response:
        started = time.monotonic()
        with self._service.call("POST", self._body(request)) as reply:
            reply.check()
            if reply.media_type == "text/event-stream":
                return from_events(reply.events(), self._paths, self._stream_end, started)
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
        return self._service.probe("HEAD")

    def close(self) -> None:
        self._service.close()


def open_agent(settings: HttpAgent, root: Path) -> Agent:
    return Http(settings)


_ONE_EXPRESSION = re.compile(r"\{\{((?:(?!\}\}).)*)\}\}", re.S)


def _defined(value: Any) -> Any:
    """Raise Jinja's own complaint, for a value that JSON cannot spell because it is undefined."""
    if isinstance(value, Undefined):
        str(value)
    raise TypeError(f"a {type(value).__name__} is not JSON; end a filter with `| list`")


def _as_text(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_defined)


_JINJA = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, finalize=_as_text, keep_trailing_newline=True
)


def _compile(tree: Any) -> Callable[[dict[str, Any]], Any]:
    if isinstance(tree, dict):
        values = {key: _compile(value) for key, value in tree.items()}
        return lambda request: {key: render(request) for key, render in values.items()}
    if isinstance(tree, list):
        items = [_compile(item) for item in tree]
        return lambda request: [render(request) for render in items]
    if not isinstance(tree, str) or not is_template(tree):
        return lambda _: tree
    if whole := _ONE_EXPRESSION.fullmatch(tree):
        return _JINJA.compile_expression(whole[1].strip("-"), undefined_to_none=False)
    return _JINJA.from_string(tree).render


class Body:
    def __init__(self, template: Any) -> None:
        try:
            names = template_names(template)
            self._render = _compile(template)
        except (TemplateError, ValueError) as error:
            raise EvalrepoError(f"the agent's `body` cannot be used: {error}") from None
        self._agent_remembers = "conversation_id" in names and "messages" not in names

    def render(self, request: Request) -> bytes:
        tree = request.tree()
        if self._agent_remembers and request.conversation_id and request.follow_up:
            tree["question"] = request.follow_up
        try:
            return json.dumps(self._render(tree), default=_defined).encode()
        except (TemplateError, TypeError, ValueError, ArithmeticError) as error:
            raise AgentFailure(f"the `body` template fails on this question: {error}") from None


# JMESPath knows its argument types by class name, and has no other way to learn one.
functions.TYPES_MAP["Decimal"] = "number"
functions.REVERSE_TYPES_MAP["number"] += ("Decimal",)


class _Exact(functions.Functions):
    """The built-in `to_number` would make 1 of Decimal("1.5"), and `to_string` would quote it."""

    @functions.signature({"types": []})
    def _func_to_number(self, item: Any) -> Decimal | None:
        try:
            number = Decimal(label(item) or "")
        except ArithmeticError:
            return None
        return number if number.is_finite() else None

    @functions.signature({"types": []})
    def _func_to_string(self, item: Any) -> str:
        return json_text(item) if (text := label(item)) is None else text


_OPTIONS = jmespath.Options(custom_functions=_Exact())


def finder(name: str, path: str) -> Callable[[Any], Any]:
    compiled = jmespath.compile(path)

    def find(tree: Any) -> Any:
        try:
            found = compiled.search(tree, _OPTIONS)
        except (ValueError, TypeError, ArithmeticError) as error:
            # A function was handed something that this reply, or this event of a stream, lacks.
            if getattr(error, "actual_type", None) == "null":
                return None
            message = f"the path of `{name}` under `response:` fails on the reply: {error}"
            raise AgentFailure(whole_characters(message)) from None
        # A filter that matches nothing gives an empty list, which is not an empty answer.
        return None if found == [] and name in ("answer", "value", "sql") else found

    return find
