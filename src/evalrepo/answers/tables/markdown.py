"""The Markdown tables in an answer."""

import re
from collections.abc import Iterator

from evalrepo.answers.table import Table

_BAR = re.compile(r"(?<!\\)\|")
_RULE = re.compile(r":?-+:?")
_EMPHASIS = re.compile(r"(\*\*|__|\*|`)(.+)\1")
_LINK = re.compile(r"\[([^][]+)\]\([^()]*\)")
_ESCAPE = re.compile(r"\\([|\\*_$])")


def markdown_tables(text: str) -> Iterator[Table]:
    lines = (
        [line.lstrip("> \t") if line.startswith(">") else line for line in text.split("\n")]
        if "|" in text
        else []
    )
    at = 1
    while at < len(lines):
        rule = _cells(lines[at]) if "|" in lines[at] and "|" in lines[at - 1] else []
        if not (rule and all(map(_RULE.fullmatch, rule)) and (heading := _cells(lines[at - 1]))):
            at += 1
            continue
        rows = []
        while (at := at + 1) < len(lines) and "|" in lines[at]:
            cells = _cells(lines[at])
            if all("---" in cell and _RULE.fullmatch(cell) for cell in cells):
                continue
            # A cell too many is kept with the last one, where a renderer would drop it unseen.
            cells[len(heading) - 1 :] = [" | ".join(cells[len(heading) - 1 :])]
            rows.append(tuple(cells + [""] * (len(heading) - len(cells))))
        yield Table(tuple(heading), tuple(rows))


def _cells(line: str) -> list[str]:
    cells = [cell.strip() for cell in _BAR.split(line.strip())]
    cells = cells[not cells[0] : len(cells) - (not cells[-1])]
    return list(map(_plain, cells))


def _plain(cell: str) -> str:
    for wrapper in (_EMPHASIS, _LINK):
        if match := wrapper.fullmatch(cell):
            cell = match.groups()[-1]
    return _ESCAPE.sub(r"\1", cell) if "\\" in cell else cell
