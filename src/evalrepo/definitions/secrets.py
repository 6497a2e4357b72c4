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

# A name with one of these words holds a secret, even if the value was typed straight into the file.
_SURE = (
    r"passw(or)?d|passphrase|token(?!s)|secret(?!s$)|(api|access|private)[-_]?key"
    r"|authorization|cookie|x-auth|webhook"
)
# These mark a secret only where the value comes from a variable.
_LIKELY = (
    r"(?<![a-z])(?<!sort.)(?<!partition.)(?<!primary.)(?<!foreign.)"
    r"(key|pass|pwd?|auth|pat|sig|credentials?)(?![a-z])"
)
_SURELY_SECRET = re.compile(_SURE, re.I)
_LIKELY_SECRET = re.compile(f"{_SURE}|{_LIKELY}", re.I)
_INHERITED = re.compile(r"(^|_)(PASSWORD|TOKEN|SECRET|(API|ACCESS|PRIVATE|SECRET)_?KEY)$")
_SHORTEST_INHERITED = 12
_URL_LOGIN = re.compile(r"://(?P<user>[^:/@\s]*)(:(?P<password>[^\s]*))?@")
_ASSIGNED = re.compile(r"(?:^|[?&; ])([\w-]{1,60})(?:=([^&;\s]+)|: +(.+))")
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
            if login and login["password"] and "${" not in login["password"]:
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
    # A local agent inherits these, and may print them when it fails.
    yield from (
        each
        for name, each in os.environ.items()
        if _INHERITED.search(name) and len(each) >= _SHORTEST_INHERITED
    )
    previous = ""
    for path, text in variables.strings(settings):
        after_flag = isinstance(path[-1], int) and previous.startswith("-") and "=" not in previous
        name, previous = previous if after_flag else str(path[-1]), text
        if "response" in path:
            continue
        yield from _named(name, text, header="headers" in path or name in ("-H", "--header"))
        for written in (text, variables.expand(text)):
            for key, value, header_value in _ASSIGNED.findall(written):
                yield from _named(key, unquote(value) or header_value, header=False)
        if login := _URL_LOGIN.search(variables.expand(text)):
            user, password = login["user"], login["password"] or ""
            # A web address with a name alone carries a token there; a database's carries a user.
            secret = password or (user if login.string.startswith("http") else "")
            yield from (secret, unquote(secret))
            yield base64.b64encode(unquote(f"{user}:{password}").encode(errors="replace")).decode()


def _named(name: str, text: str, *, header: bool) -> Iterator[str]:
    uses = variables.uses(text)
    if not uses and _SURELY_SECRET.search(name):
        yield _SCHEME.sub("", text)
    for use in uses:
        if header or _LIKELY_SECRET.search(name) or _LIKELY_SECRET.search(use["name"]):
            yield (value := variables.value_of(use) or "")
            yield _SCHEME.sub("", value)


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
