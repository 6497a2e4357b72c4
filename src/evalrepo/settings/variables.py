"""`${NAME}` and `${NAME:-default}` in environment files. `$${` stands for a literal `${`."""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from evalrepo.yamlfile.document import KeyPath

VARIABLE = re.compile(r"\$\$\{|\$\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?::-(?P<default>[^}]*))?\}")


def strings(tree: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yield every string in a tree, with its path."""
    if isinstance(tree, str):
        yield path, tree
    elif isinstance(tree, dict | list):
        for step, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from strings(item, (*path, step))


def map_strings(tree: Any, change: Callable[[str], str]) -> Any:
    if isinstance(tree, dict):
        return {key: map_strings(item, change) for key, item in tree.items()}
    if isinstance(tree, list):
        return [map_strings(item, change) for item in tree]
    return change(tree) if isinstance(tree, str) else tree


def uses(text: str) -> list[re.Match[str]]:
    """Find the variables in a text."""
    return [match for match in VARIABLE.finditer(text) if match["name"]]


def value_of(use: re.Match[str]) -> str | None:
    """A variable's value, or else its default. Empty counts as unset, as CI passes a secret to a fork."""
    value = os.environ.get(use["name"], "")
    return value if value.strip() else use["default"]


def expand(text: str) -> str:
    if "${" not in text:
        return text  # the same object, so that an unquoted number is still known as one
    return VARIABLE.sub(lambda match: (value_of(match) or "") if match["name"] else "${", text)


def is_malformed(text: str) -> bool:
    return "${" in VARIABLE.sub("", text)


def leaves(tree: Any) -> Iterator[Any]:
    if isinstance(tree, dict | list):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from leaves(item)
    else:
        yield tree
