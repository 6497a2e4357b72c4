"""Find the secrets that settings name, and keep them out of all that is written."""

import base64
import json
import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import is_dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

from evalrepo.definitions import variables
from evalrepo.errors import EvalrepoError, Problem

T = TypeVar("T")

MASK = "[secret]"
SHORTEST = 6  # scrubbing a shorter value, such as 3, would ruin the evidence

_WORDS = (
    r"(?:passw(?:or)?d|pwd|passphrase|token(?!s)|secret(?!s$)|key(?![a-z])|authorization|cookie|credential)"
)
_SECRET_KEY = re.compile(_WORDS, re.I)
_SECRET_VARIABLE = re.compile(r"PASSWORD|TOKEN(?!S)|SECRET|(API|ACCESS|PRIVATE)_?KEY", re.I)
_URL_LOGIN = re.compile(r"://(?P<user>[^:/@\s]*):(?P<password>[^\s]*)@")
_ASSIGNED = re.compile(rf"(?:^|[?&; ])[\w-]{{0,40}}?{_WORDS}=([^&;\s]+)", re.I)
_SCHEME = re.compile(r"^(bearer|basic|token)\s+", re.I)


class Secrets:
    def __init__(self, *settings: dict[str, Any]) -> None:
        values = {value.strip() for tree in settings for value in _secret_values(tree)}
        values |= {line.strip() for value in values for line in value.splitlines()}
        spellings = {each for value in values if len(value) >= SHORTEST for each in _spellings(value)}
        longest_first = sorted(spellings, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first))) if spellings else None

    def scrub(self, item: T) -> T:
        """Text, or any tree of dataclasses, mappings and sequences, with the secrets masked."""
        return item if self._pattern is None else _scrub(item, self._pattern)

    def for_storing(self, settings: dict[str, Any]) -> Any:
        """Unexpanded settings, less the secrets that were typed straight into them."""

        def mask(text: str) -> str:
            login = _URL_LOGIN.search(text)
            if login and "${" not in login["password"]:
                text = text[: login.start("password")] + MASK + text[login.end("password") :]
            return self.scrub(text)

        return variables.map_strings(settings, mask)

    @contextmanager
    def guarding(self) -> Iterator[None]:
        """Libraries quote what they were given, so scrub whatever is raised."""
        try:
            yield
        except EvalrepoError as error:
            first, *rest = (
                Problem(self.scrub(each.message), each.where, self.scrub(each.fix), each.severity)
                for each in (error.problem, *error.problems)
            )
            raise EvalrepoError(first.message, where=first.where, fix=first.fix, problems=rest) from None
        except Exception:
            trace = traceback.format_exc()
            if self.scrub(trace) == trace:
                raise
            raise RuntimeError(self.scrub(trace)) from None


def _secret_values(settings: dict[str, Any]) -> Iterator[str]:
    for _, name in variables.strings(settings.get("secrets")):
        yield os.environ.get(name.strip("${}"), "")
    previous = ""
    for path, text in variables.strings(settings):
        after_flag = isinstance(path[-1], int) and previous.startswith("-") and "=" not in previous
        named = _SECRET_KEY.search(previous if after_flag else str(path[-1])) and "response" not in path
        expanded = variables.expand(text)
        for use in variables.uses(text):
            if named or "headers" in path or _SECRET_VARIABLE.search(use["name"]):
                yield (value := variables.value_of(use) or "")
                yield _SCHEME.sub("", value)
        if named and not variables.uses(text):
            yield _SCHEME.sub("", text)
        if login := _URL_LOGIN.search(expanded):
            yield from (login["password"], unquote(login["password"]))
            yield base64.b64encode(
                unquote(f"{login['user']}:{login['password']}").encode(errors="replace")
            ).decode()
        for value in _ASSIGNED.findall(expanded):
            yield from (value, unquote(value))
        previous = text


def _spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    return {value, json.dumps(value)[1:-1], repr(raw)[2:-1], quote(raw, safe=""), quote_plus(raw)}


def _scrub(item: Any, pattern: re.Pattern[str]) -> Any:
    if isinstance(item, str):
        return pattern.sub(MASK, item)
    if item is None or isinstance(item, bool | float):
        return item
    if isinstance(item, int):
        return MASK if pattern.search(str(item)) else item
    if isinstance(item, list | tuple):
        return type(item)(_scrub(each, pattern) for each in item)
    if isinstance(item, dict):
        return {_scrub(key, pattern): _scrub(each, pattern) for key, each in item.items()}
    if is_dataclass(item) and not isinstance(item, type):
        changed = {
            name: clean
            for name in item.__dataclass_fields__
            if not isinstance(held := getattr(item, name), int | None)
            and (clean := _scrub(held, pattern)) != held
        }
        return replace(item, **changed) if changed else item
    return item
