"""Stored records as JSON and JSON Lines. Defaults are left out, so a default's meaning never changes."""

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter

T = TypeVar("T")

FORMAT = 1


@cache
def adapter(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_line(item: object) -> bytes:
    kind: Any = type(item)
    return adapter(kind).dump_json(item, exclude_defaults=True) + b"\n"


def to_lines(items: Iterable[object]) -> bytes:
    return b"".join(map(to_line, items))


def from_json(kind: type[T], data: bytes | str) -> T:
    key: Any = kind
    item: T = adapter(key).validate_json(data)
    return item


def from_lines(kind: type[T], data: bytes) -> list[T]:
    return [from_json(kind, line) for line in data.split(b"\n") if line]
