"""Edit a definition file as a careful person would: only the lines that are meant."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from evalrepo.errors import EvalrepoError, Location, located
from evalrepo.evaluations.evaluation import Evaluation, Question
from evalrepo.evaluations.expect import Expect
from evalrepo.names import did_you_mean
from evalrepo.yamlfile.document import KeyPath
from evalrepo.yamlfile.layout import Entry, Layout, Splice, shifted
from evalrepo.yamlfile.splicing import rewrite
from evalrepo.yamlfile.tree import SHORT_FOR, Items, as_read, identity, same


@dataclass(frozen=True)
class Set:
    """Replace a value, or add a key and any mappings that lead to it."""

    path: KeyPath
    value: Any


@dataclass(frozen=True)
class Remove:
    """An item goes with the comment above it. A key that is not there is no fault."""

    path: KeyPath


@dataclass(frozen=True)
class Append:
    """Add an item to a list, which need not exist yet."""

    path: KeyPath
    value: Any


Edit = Set | Remove | Append

_GONE = object()


def edit(data: bytes, path: str, edits: Sequence[Edit]) -> bytes:
    """Positions in the paths are those of `data`: removing an item does not shift the later ones."""
    layout = Layout(data, path)
    with located(Location(path)):
        wanted = _edited(layout.root.data, edits, ())
    return rewrite(layout, wanted)


def _edited(data: Any, edits: Sequence[Edit], here: tuple[str | int, ...]) -> Any:
    appended: list[Any] = []
    deeper: dict[str | int, list[Edit]] = {}
    for each in edits:
        if len(each.path) > len(here):
            deeper.setdefault(each.path[len(here)], []).append(each)
        elif isinstance(each, Append):
            appended.append(as_read(each.value))
        else:
            data, appended, deeper = as_read(each.value) if isinstance(each, Set) else _GONE, [], {}
    if appended or any(isinstance(step, int) for step in deeper):
        return _edited_list(data, deeper, appended, here)
    return _edited_mapping(data, deeper, here) if deeper else data


def _edited_list(
    data: Any, deeper: dict[str | int, list[Edit]], appended: list[Any], here: tuple[str | int, ...]
) -> Any:
    old = [] if data is None or data is _GONE else [data] if isinstance(data, str) else data
    if not isinstance(old, list):
        raise EvalrepoError(f"{_named(here)} is not a list")
    items = [*old, *appended]
    for step, edits in deeper.items():
        if not isinstance(step, int) or not 0 <= step < len(items):
            raise EvalrepoError(f"there is no {_named((*here, step))}")
        items[step] = _edited(items[step], edits, (*here, step))
    edited = Items(item for item in items if item is not _GONE)
    edited.old = old
    edited.origins = [
        index if index < len(old) else None for index, item in enumerate(items) if item is not _GONE
    ]
    return edited


def _edited_mapping(data: Any, deeper: dict[str | int, list[Edit]], here: tuple[str | int, ...]) -> Any:
    short = SHORT_FOR.get(str(here[-1])) if here and isinstance(data, str | list) else None
    old = {short: data} if short else {} if data is None or data is _GONE else data
    if not isinstance(old, dict):
        raise EvalrepoError(f"{_named(here)} is not a mapping of keys")
    keys, values = list(old), dict(old)
    for key, edits in deeper.items():
        values[key] = _edited(old.get(key, _GONE), edits, (*here, key))
        if key not in old:
            keys.insert(_place(keys, str(key), here), key)
    edited = {key: values[key] for key in keys if values[key] is not _GONE}
    return edited[short] if short and list(edited) == [short] else edited if edited or old else data


def _place(keys: list[Any], key: str, here: tuple[str | int, ...]) -> int:
    """After the keys that the documentation lists before it."""
    model = Evaluation if not here else Question if len(here) == 2 else Expect
    usual = list(model.__pydantic_fields__)
    if key not in usual or not set(keys) & set(usual):
        return len(keys)
    return max((keys.index(each) + 1 for each in usual[: usual.index(key)] if each in keys), default=0)


def _named(path: KeyPath) -> str:
    return f"`{'.'.join(map(str, path))}`" if path else "the file"


def transplant_question(into: bytes, source: bytes, question_id: str, path: str) -> bytes:
    """Bring one question's lines from an older version: over today's, or after its old neighbour."""
    today, older = Layout(into, path), Layout(source, path)
    name = identity({"id": question_id})
    old_names, names = ([identity(item) for item in _questions(each)] for each in (older, today))
    if name not in old_names:
        ids = {str(item["id"]) for item in _questions(older) if isinstance(item, dict) and "id" in item}
        fix = did_you_mean(question_id, ids, "questions")
        raise EvalrepoError(f"that version has no question {question_id!r}", where=Location(path), fix=fix)
    if not isinstance(today.root.data, dict):
        raise EvalrepoError("the file is not a mapping of keys", where=Location(path))
    origin, places = old_names.index(name), {each: index for index, each in enumerate(names)}
    after = next((places[each] + 1 for each in reversed(old_names[:origin]) if each in places), 0)
    place, questions = places.get(name, after), list(_questions(today))
    questions[place : place + (name in places)] = [_questions(older)[origin]]
    wanted = today.root.data | {"questions": questions}
    if name not in places:
        today = Layout(rewrite(today, wanted), path)
    # The exact lines do not do where they use an anchor, or one file is JSON and the other is not.
    with suppress(EvalrepoError, IndexError):
        exact = Layout(today.spliced([_exact_lines(today, place, older, origin)]), path)
        if same(exact.root.data, wanted):
            return exact.data
    return rewrite(today, wanted)


def _questions(layout: Layout) -> list[Any]:
    listed = layout.root.data.get("questions") if isinstance(layout.root.data, dict) else None
    return listed if isinstance(listed, list) else []


def _exact_lines(today: Layout, place: int, older: Layout, origin: int) -> Splice:
    def span(layout: Layout, index: int) -> tuple[Entry, int, int]:
        [listed] = (entry.node for entry in layout.entries(layout.root) if entry.key == "questions")
        entry = layout.entries(listed)[index]
        if listed.style == "[":
            return entry, entry.head, entry.end
        return entry, layout.top(entry), layout.bottom(entry)

    (new, start, end), (old, old_start, old_end) = span(today, place), span(older, origin)
    lines = shifted(older.text[old_start:old_end], today.column(new.head) - older.column(old.head))
    return Splice(start, end, lines if start == today.line_start(start) else lines.lstrip(" "))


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
