"""One difference in meaning between two trees of definitions, and the words for it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

Kind = Literal["added", "removed", "changed", "renamed", "invalid"]

_WIDTH = 80
_LEAD = 25


@dataclass(frozen=True)
class Change:
    path: str
    evaluation: str | None
    question: str | None
    field: str | None  # such as `status`, `expect.value` or `gate.min_pass_rate`; None for the whole
    kind: Kind
    old: Any
    new: Any
    words: str
    weakens: str | None = None  # why this is a weakened expectation


def is_unset(value: Any) -> bool:
    return value is None or value in ([], {})


def kind_of(old: Any, new: Any) -> Kind:
    return "added" if is_unset(old) else "removed" if is_unset(new) else "changed"


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if before is not after and canonical(before) != canonical(after):
            yield key, before, after


def canonical(value: Any) -> str:
    """Python takes true for 1, and a warehouse need not."""
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def from_to(name: str, old: Any, new: Any) -> str:
    """Long values are cut so that the first place where they differ shows."""
    before, after = _flat(old), _flat(new)
    shared = next(
        (index for index, (one, other) in enumerate(zip(before, after, strict=False)) if one != other),
        min(len(before), len(after)),
    )
    start = max(shared - _LEAD, 0) if max(len(before), len(after)) > _WIDTH else 0
    return f"{name} {_part(before, start)} → {_part(after, start)}"


def brief(value: Any) -> str:
    return _part(_flat(value), 0)


def _flat(value: Any) -> str:
    if value is None:
        return "(none)"
    return " ".join(value.split()) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _part(text: str, start: int) -> str:
    return "…" * bool(start) + text[start : start + _WIDTH] + "…" * (len(text) > start + _WIDTH)
