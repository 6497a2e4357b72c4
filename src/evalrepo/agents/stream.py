"""One response out of a stream of events: pieces of the answer join, and other fields take the last."""

import json
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from evalrepo.agents.events import Event, cut_off
from evalrepo.agents.fields import answer_text, read_fields
from evalrepo.agents.protocol import AgentFailure
from evalrepo.agents.response import HOW_TO_MAP, OPENS_JSON, Paths, find_fields, says_something
from evalrepo.agents.trees import parse_json
from evalrepo.grading.evidence import Response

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
