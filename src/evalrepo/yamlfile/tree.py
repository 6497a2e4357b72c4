"""A file's data as the reader gives it: mappings, lists, None, and text as it was typed."""

from datetime import date
from decimal import Decimal
from typing import Any

from evalrepo.yamlfile.model import Plain


class Day(str):
    """A date, which is written without quotes."""

    __slots__ = ()


class Items(list[Any]):
    """An edited list. `origins` gives each item's position in `old`, or None for a new one."""

    old: list[Any]
    origins: list[int | None]


def as_read(value: Any) -> Any:
    """Convert a value to what the reader will give back once it is written."""
    if isinstance(value, dict):
        return {str(key): as_read(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_read(item) for item in value]
    if isinstance(value, date):
        return Day(value.isoformat())
    if isinstance(value, int | float | Decimal):
        return Plain(format(value, "f") if isinstance(value, Decimal) else str(value).lower())
    return value


def same(one: Any, other: Any) -> bool:
    """Whether two values are equal, and neither has in quotes a number or boolean that the other has bare."""
    return one is other or (one == other and _quoted_alike(one, other))


def _quoted_alike(one: Any, other: Any) -> bool:
    if isinstance(one, dict):
        return all(same(item, other[key]) for key, item in one.items())
    if isinstance(one, list):
        return all(map(same, one, other))
    return isinstance(one, Plain) == isinstance(other, Plain)


def identity(item: Any) -> str:
    """A name by which a list's item is recognised in another version: its id, or else its content."""
    if isinstance(item, dict) and isinstance(item.get("id"), str):
        return f"id {item['id'].casefold()}"
    return repr(item)
