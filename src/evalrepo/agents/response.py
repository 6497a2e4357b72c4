"""The one place where what an agent sent becomes a Response, or a failure that says what came."""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from evalrepo import limits
from evalrepo.agents.fields import read_fields
from evalrepo.agents.protocol import AgentFailure, too_large
from evalrepo.agents.trees import json_text, parse_json, whole_characters, without_styles
from evalrepo.grading.evidence import Response

Paths = Mapping[str, Callable[[Any], Any]]  # for each mapped field, what finds it in a reply

HOW_TO_MAP = 'Send {"answer": ...}, or give an http agent the path, as in `response: {answer: data.text}`'
OPENS_JSON = re.compile(r'\s*(\[\s*)?\{\s*("|$)')
_MAY_BE_JSON = re.compile(r'\s*([{\["]|null\s*$)')
_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)?<(!doctype\s+html|html|head|body)\b", re.I | re.S)
_ENDS_IN_RESPONSE = re.compile(r'^\{\s*"(answer|value|table|sql)"\s*:', re.M)


def decode(data: bytes, charset: str | None = None) -> str:
    if len(data) > limits.ANSWER_BYTES:
        raise too_large()
    try:
        return data.decode(charset or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise AgentFailure(f"the reply is not valid {charset or 'UTF-8'} text: {error}") from None


def from_text(text: str, *, is_json: bool = False, paths: Paths | None = None) -> Response:
    """Read a whole reply, which is JSON or prose. `is_json` says that it was declared to be JSON."""
    text = without_styles(text)
    if not text.strip():
        raise AgentFailure("the reply is empty")
    if _PAGE.match(text):
        raise AgentFailure(f"the reply is an HTML page, not an answer. Check the address and sign-in: {text}")
    is_json = is_json or "answer" in (paths or {})
    if is_json or _MAY_BE_JSON.match(text):
        try:
            return from_tree(parse_json(text), paths)
        except json.JSONDecodeError as error:
            if is_json or OPENS_JSON.match(text):
                raise AgentFailure(
                    f"the reply is not valid JSON, or is cut short ({error}): {text}"
                ) from None
    _refuse_logs_before_json(text)
    return Response(answer=whole_characters(text.strip()))


def _refuse_logs_before_json(text: str) -> None:
    # Read as prose, the numbers in a log line could be taken for the answer.
    if found := _ENDS_IN_RESPONSE.search(text):
        with suppress(json.JSONDecodeError):
            parse_json(text[found.start() :])
            raise AgentFailure(f"the reply has other text before its JSON. Send logs to stderr: {text}")


def from_tree(tree: Any, paths: Paths | None = None) -> Response:
    """Read a reply that `parse_json` gave."""
    if isinstance(tree, str) and not tree.strip():
        raise AgentFailure("the reply is empty")
    found = find_fields(tree, paths)
    response = read_fields(found)
    # SQL that merely came along must not hide a path to the answer that finds nothing.
    missed = paths is not None and "answer" in paths and "sql" not in paths and "answer" not in found
    if says_something(response, count_sql=not missed):
        return response
    if isinstance(tree, dict) and tree.get("error"):
        raise AgentFailure(f"the agent reported an error: {json_text(tree)}")
    if found.keys() & {"answer", "chunks", "tool_calls"} and not missed:
        return response  # empty on purpose, and graded as such
    cause = (
        "the paths under `response:` find no answer" if paths else f"the reply has no answer. {HOW_TO_MAP}"
    )
    raise AgentFailure(f"{cause}. It was: {json_text(tree)}")


def find_fields(tree: Any, paths: Paths | None) -> dict[str, Any]:
    """What a reply supplies: each field at its path, or else under its own name."""
    found = dict(tree) if isinstance(tree, dict) else {}
    if isinstance(tree, str | int | Decimal) and not isinstance(tree, bool):
        found["answer"] = tree
    found.update((name, find(tree)) for name, find in (paths or {}).items())
    return {name: value for name, value in found.items() if value is not None}


def says_something(response: Response, *, count_sql: bool = True) -> bool:
    return bool(
        response.answer.strip()
        or response.value is not None
        or response.table
        or (response.sql and count_sql)
        or response.refused
        or response.chunks
        or response.tool_calls
    )
