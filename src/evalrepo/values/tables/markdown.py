"""The Markdown tables in an answer."""

import re
from collections.abc import Iterator

from evalrepo.values.table import Table

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")
_EMPHASIS = re.compile(r"(\*\*|__|\*|`)(.+)\1")
_ESCAPE = re.compile(r"\\([|\\*_$])")


def markdown_tables(text: str) -> Iterator[Table]:
    lines = text.split("\n") if "|" in text else []
    at = 1
    while at < len(lines):
        rule = _cells(lines[at]) if "|" in lines[at] and "|" in lines[at - 1] else []
        if not (
            rule and all(map(_RULE.fullmatch, rule)) and len(heading := _cells(lines[at - 1])) == len(rule)
        ):
            at += 1
            continue
        rows = []
        while (at := at + 1) < len(lines) and "|" in lines[at]:
            # A cell too many is kept with the last one, where a renderer would drop it unseen.
            cells = _cells(lines[at])
            cells[len(heading) - 1 :] = [" | ".join(cells[len(heading) - 1 :])]
            rows.append(tuple(cells + [""] * (len(heading) - len(cells))))
        yield Table(tuple(heading), tuple(rows))


def _cells(line: str) -> list[str]:
    cells = [cell.strip() for cell in _BAR.split(line.strip())]
    cells = cells[not cells[0] : len(cells) - (not cells[-1])]
    return [_ESCAPE.sub(r"\1", match[2] if (match := _EMPHASIS.fullmatch(cell)) else cell) for cell in cells]
