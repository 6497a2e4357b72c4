"""Lists and structs in a cell, as JSON, Python, DuckDB or PostgreSQL spells them."""

import re
from collections.abc import Callable, Hashable

_TOKEN = re.compile(
    r"""\s*+(?:([][{},:])|"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)'|((?:[^][{},:]|(?<=\d):(?=\d))++))"""
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
_DEEPEST = 20


def is_nested(cell: str) -> bool:
    return cell[:1] + cell[-1:] in ("[]", "{}")


def nested_value(cell: str, leaf: Callable[[str], Hashable]) -> Hashable:
    """A list as a tuple, and a struct as a set of pairs. Text with no brackets is a list's members."""
    levels: list[list[Hashable]] = [[]]
    for token in _TOKEN.finditer(cell if is_nested(cell) else f"[{cell}]"):
        mark, double, single, bare = token.groups()
        if mark in ("[", "{"):
            if len(levels) > _DEEPEST:
                return cell
            levels.append([])
        elif mark in ("]", "}"):
            if len(levels) == 1:
                return cell
            items = levels.pop()
            is_struct = items and items[1::3] == [...] * (len(items) // 3) and len(items) % 3 == 0
            levels[-1].append(
                frozenset(zip(items[::3], items[2::3], strict=True)) if is_struct else tuple(items)
            )
        elif mark == ":":
            levels[-1].append(...)
        elif bare:
            levels[-1].append(None if bare.strip().lower() in ("null", "none") else leaf(bare.strip()))
        elif not mark:
            levels[-1].append(leaf(_ESCAPE.sub(_unescaped, double or single or "")))
    return levels[0][0] if len(levels) == len(levels[0]) == 1 else cell


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else {"n": "\n", "t": "\t"}.get(escape[2], escape[2])
