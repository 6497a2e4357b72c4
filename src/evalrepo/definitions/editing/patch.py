"""JSON merge patches (RFC 7386) as edits: a mapping changes the keys that it names, and None removes one."""

from collections.abc import Mapping
from typing import Any

from evalrepo.definitions.document import KeyPath
from evalrepo.definitions.editing.editor import Edit, Remove, Set
from evalrepo.definitions.editing.tree import same


class Whole(dict[str, Any]):
    """In a patch, a mapping that replaces whatever was there."""


def patch_edits(patch: Mapping[str, Any], here: KeyPath = ()) -> list[Edit]:
    edits: list[Edit] = []
    for key, value in patch.items():
        if isinstance(value, Mapping) and not isinstance(value, Whole):
            edits += patch_edits(value, (*here, key))
        else:
            edits.append(Remove((*here, key)) if value is None else Set((*here, key), value))
    return edits


def patch_between(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The least that turns one into the other."""
    patch: dict[str, Any] = {}
    for key in {**old, **new}:
        before, after = old.get(key), new.get(key)
        if isinstance(before, Mapping) and isinstance(after, Mapping):
            patch |= {key: inner} if (inner := patch_between(before, after)) else {}
        elif not same(before, after):
            patch[key] = Whole(after) if isinstance(after, Mapping) else after
    return patch
