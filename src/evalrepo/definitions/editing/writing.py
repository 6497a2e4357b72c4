"""Write new values in the style of the file that they go into."""

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from evalrepo.definitions.document import Node
from evalrepo.definitions.editing.layout import BLOCK, BLOCK_TEXT, Entry, Layout, shifted
from evalrepo.definitions.editing.tree import Day
from evalrepo.definitions.model import Plain

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
# Also what YAML 1.1 misreads, since other programs read these files too.
_TYPED = re.compile(
    r"null|true|false|yes|no|on|off|y|n|[-+]?\.(inf|nan)|0[xob][\da-f_]+"
    r"|[-+]?[\d.][\d_.:]*(e[-+]?\d+)?|\d{4}-\d\d?-\d\d?([t ]\d.*)?",
    re.I,
)
_SYNTAX = re.compile(r"^[^\w$€£(/.]|^\.\.\.|: | #|[ :]$")
_FLOW_SYNTAX = re.compile(r"[,\[\]{}?]|:\W|\W:")
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]")


class Writer:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        root = layout.root
        self.is_json = root.style == "{" and all(key.style == '"' for key, _ in root.pairs())

    @cached_property
    def _indents(self) -> dict[str, int]:
        """How far the file's first list (`-`) and first mapping (`:`) stand in from their keys."""
        found: dict[str, int] = {}
        for entry in self._nested(self.layout.root):
            inner = self.layout.entries(entry.node)[0]
            found.setdefault(
                entry.node.style, self.layout.column(inner.head) - self.layout.column(entry.head)
            )
            if len(found) == len(BLOCK):
                break
        step = found.get(":") or found.get("-") or 2
        return {":": step, "-": found.get("-", step)}

    def _nested(self, node: Node) -> Iterator[Entry]:
        for entry in self.layout.entries(node):
            if entry.node.style in BLOCK:
                if entry.key is not None:
                    yield entry
                yield from self._nested(entry.node)

    def scalar(self, value: str | None, *, in_flow: bool, old: Node | None = None) -> str:
        if value is None or isinstance(value, Plain):
            return value or "null"
        quote = '"' if self.is_json else old.style if old else ""
        if _UNPRINTABLE.search(value) or "\n" in value or "\t" in value or quote == '"':
            return _double_quoted(value)
        if quote == "'":
            return "'" + value.replace("'", "''") + "'"
        if isinstance(value, Day) or (old and _DAY.fullmatch(value) and _DAY.fullmatch(str(old.data))):
            return value
        misread = not value or _TYPED.fullmatch(value) or _SYNTAX.search(value)
        return _double_quoted(value) if misread or (in_flow and _FLOW_SYNTAX.search(value)) else value

    def flow(self, value: Any, key: str | None = None, *, old: Node | None = None, step: int = 0) -> str:
        """With a step, a collection is spread over lines, as in most JSON."""
        name = "" if key is None else f"{self.scalar(key, in_flow=True)}: "
        if not isinstance(value, dict | list):
            return name + self.scalar(value, in_flow=True, old=old)
        parts = [self.flow(item, inner, step=step) for inner, item in keyed(value)]
        inside = "\n" + shifted(",\n".join(parts), step) + "\n" if step and parts else ", ".join(parts)
        return name + ("{" + inside + "}" if isinstance(value, dict) else f"[{inside}]")

    def block(self, value: Any, key: str | None, *, like: Entry | None = None) -> str:
        """A key with its value, or an item like its neighbour: from column 0, with no last line end."""
        if key is not None:
            return f"{self.scalar(key, in_flow=False)}:{self.after_mark(value, keyed_by=key)}"
        if like and like.node.style == "{":
            return f"- {self.flow(value)}"
        if like and like.node.style == ":" and isinstance(value, dict) and value:
            gap = max(
                2, self.layout.column(self.layout.entries(like.node)[0].head) - self.layout.column(like.head)
            )
            return "-" + shifted(self.lines(value), gap)[1:]
        return "-" + self.after_mark(value, keyed_by=None)

    def lines(self, value: dict[str, Any] | list[Any]) -> str:
        return "\n".join(self.block(item, key) for key, item in keyed(value))

    def after_mark(self, value: Any, *, keyed_by: str | None, old: Node | None = None) -> str:
        """What follows a colon or a dash in column 0."""
        if isinstance(value, dict | list):
            simple = isinstance(value, list) and not any(isinstance(item, dict | list) for item in value)
            if not value or simple:
                return " " + self.flow(value)
            if keyed_by is None:
                return shifted(self.lines(value), 2)[1:]
            return "\n" + shifted(self.lines(value), self._indents[":" if isinstance(value, dict) else "-"])
        if _fits_a_block(value) and ("\n" in value or (old and old.style in BLOCK_TEXT)):
            sign = ">" if old and old.style == ">" and "\n" not in value.rstrip("\n") else "|"
            chomp = "" if value.endswith("\n") else "-"
            return f" {sign}{chomp}\n" + shifted(value.removesuffix("\n"), self._indents[":"])
        return " " + self.scalar(value, in_flow=False, old=old)


def keyed(value: dict[str, Any] | list[Any]) -> list[tuple[str | None, Any]]:
    return list(value.items()) if isinstance(value, dict) else [(None, item) for item in value]


def _fits_a_block(value: str | None) -> bool:
    if not value or isinstance(value, Plain) or _UNPRINTABLE.search(value):
        return False
    return not value[0].isspace() and bool(value.removesuffix("\n").rpartition("\n")[2].strip())


def _double_quoted(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(text, ensure_ascii=False))
