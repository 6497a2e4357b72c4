"""From what a client sends, which may be what it read, to what a person would have typed."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from evalrepo.evaluations.editor import Whole
from evalrepo.formats.portable import as_typed
from evalrepo.yamlfile.model import Plain
from evalrepo.yamlfile.tree import same

_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")  # so not a code such as 0042
# Reads give these numbers as strings, and quotes make no difference to them.
_AMOUNTS = {
    ("expect",),
    ("expect", "value"),
    *((*at, "tolerance", *key) for at in ((), ("expect",)) for key in ((), ("relative",), ("absolute",))),
}


def spelled(tree: Mapping[str, Any], here: tuple[str, ...] = ()) -> dict[str, Any]:
    """A question's or an evaluation's keys, with no quotes around dates and amounts."""
    typed: dict[str, Any] = Whole() if isinstance(tree, Whole) else {}
    for key, value in tree.items():
        path = (*here, key)
        if isinstance(value, dict):
            value = spelled(value, path)
        elif type(value) is str and (
            _DAY.fullmatch(value) or (path in _AMOUNTS and _DECIMAL.fullmatch(value))
        ):
            value = as_typed(value, tree.get("type"))
        typed[key] = value
    return typed


def without(tree: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in tree.items() if key not in keys}


def news(patch: Mapping[str, Any], shown: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a merge patch that differs from what a read shows, so that the rest keeps its spelling."""
    return _differing(patch, json.loads(json.dumps(shown), parse_int=Plain, parse_float=Plain))


def _differing(patch: Mapping[str, Any], shown: Mapping[str, Any]) -> dict[str, Any]:
    differing: dict[str, Any] = {}
    for key, new in patch.items():
        old = shown.get(key)
        if isinstance(new, dict) and isinstance(old, dict):
            differing |= {key: inner} if (inner := _differing(new, old)) else {}
        elif isinstance(new, dict) and old is not None:
            differing[key] = Whole(_differing(new, {}))
        elif not same(old, new):
            differing[key] = new
    return differing
