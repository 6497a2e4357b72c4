"""Find the tables that an answer writes out: Markdown, a terminal's or a dataframe's output, CSV and JSON."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from evalrepo.answers import markdown
from evalrepo.answers.answer import Answer
from evalrepo.answers.table import Table

_DATA_LANGUAGES = ("", "text", "txt", "plaintext", "csv", "tsv", "json", "jsonl", "md", "markdown", "output")
_STRETCH = re.compile(r"^[ \t]*+\S.*+(?:\n[ \t]*+\S.*+)*+", re.MULTILINE)  # lines with no blank among them
_BAR = re.compile(r"[|│┃║┆]")
_RULE = re.compile(r"(?=.*?(?:[-=─━═╌]{2}|-:?\|))[-=+|:\s\u2500-\u257f]++")
_GAP = re.compile(r" {2,}+|\t")
_FOOTER = re.compile(r"[(\[]?\d+ rows?\b.*|(?:Name|dtype|shape): .*")
_SERIES_END = re.compile(r"\n(?:Freq: \S+, )?(?:Name: (.{1,100}?), )?(?:Length: \d+, )?dtype: \S+\s*$")
_TYPE_NAME = re.compile(
    r"varchar|str|date|timestamp.*|bool(?:ean)?|double|float|decimal.*|u?int\d+|[iuf]\d\d|---"
)
_CAPTION_LENGTH = 300


class WrittenTable(NamedTuple):
    """A table and where it stands. Its cells are text, and only JSON's have kinds."""

    table: Table
    span: tuple[int, int]
    caption: str = ""  # the line above it


@lru_cache(maxsize=1)  # each rung of the ladder asks for the same answer's
def written_tables(answer: Answer) -> list[WrittenTable]:
    """The answer's tables in order, with every row as wide as its header."""
    text, at = answer.text, 0
    found: list[tuple[Table | None, int, int]] = []
    for block in answer.blocks:
        if isinstance(block, markdown.TableBlock | markdown.Code):
            found += _in_plain_text(text, at, block.start, fenced=False)
            at = block.end
        if isinstance(block, markdown.TableBlock):
            rows = [[cell.plain.replace("\\|", "|") for cell in row] for row in (block.header, *block.rows)]
            found.append((_table(rows), block.start, block.end))
        elif isinstance(block, markdown.Code) and block.language in _DATA_LANGUAGES:
            inside = _in_plain_text(text, block.text.start, block.text.end, fenced=True)
            found += ((table, block.start, block.end) for table, _, _ in inside)
    found += _in_plain_text(text, at, len(text), fenced=False)
    return [
        WrittenTable(table, (start, end), _line_above(text, start)) for table, start, end in found if table
    ]


def _line_above(text: str, start: int) -> str:
    return text[max(0, start - _CAPTION_LENGTH) : start].rstrip().rpartition("\n")[2]


def _table(rows: Sequence[Sequence[str]]) -> Table | None:
    """The first row is the header. None where so many cells are missing that padding would take quadratic time."""
    if not rows or not (width := len(rows[0])) or width * len(rows) > 10 * sum(map(len, rows)):
        return None
    # A cell too many is kept with the last one, where a renderer would drop it unseen.
    header, *body = (
        (*row[: width - 1], *[""] * (width - 1 - len(row)), " | ".join(row[width - 1 :])) for row in rows
    )
    return Table(header, tuple(body))


def _in_plain_text(
    text: str, start: int, end: int, *, fenced: bool
) -> Iterator[tuple[Table | None, int, int]]:
    for stretch in _STRETCH.finditer(text[start:end]):
        at = start + stretch.start()
        if table := json_table(stretch[0]) or _series(stretch[0]):
            yield table, at, start + stretch.end()
            continue
        # A sentence may stand straight above or below a table.
        for is_row, group in groupby(stretch[0].split("\n"), _is_row):
            lines = list(group)
            length = sum(map(len, lines)) + len(lines)
            if is_row and len(lines) > 1:
                yield _from_lines([line.strip(" \r") for line in lines], fenced=fenced), at, at + length - 1
            at += length


def _is_row(line: str) -> bool:
    line = line.strip()
    if line.endswith(":") or _FOOTER.fullmatch(line):
        return False
    return bool(_BAR.search(line) or _GAP.search(line) or re.search("[,;]", line) or " " not in line)


def _from_lines(lines: list[str], *, fenced: bool) -> Table | None:
    rows = [line for line in lines if not _RULE.fullmatch(line)]
    is_ruled = len(rows) < len(lines)
    if not rows:
        return None
    if all(map(_BAR.search, rows)):
        return _barred(rows) if is_ruled or fenced else None
    if all("\t" in row for row in rows):
        return _separated(rows, "\t")
    for separator in ",;":
        is_tight = len(rows) > 2 and f"{separator} " not in rows[0] and not re.search(r"\d", rows[0])
        if separator in rows[0] and (fenced or is_tight) and (table := _separated(rows, separator)):
            return table
    if is_ruled and _RULE.fullmatch(lines[1]) and fenced and not any(map(_GAP.search, rows)):
        return _table([[row] for row in rows])
    return _aligned(rows) if fenced or is_ruled else None


def _barred(lines: list[str]) -> Table | None:
    is_framed = _BAR.match(lines[0])
    rows = [[cell.strip().strip("*") for cell in _BAR.split(line)] for line in lines]
    if is_framed:
        rows = [row[1:] if row[-1] else row[1:-1] for row in rows]
    # DuckDB and Polars print each column's type under its name.
    if len(rows) > 1 and all(map(_TYPE_NAME.fullmatch, rows[1])):
        del rows[1]
    return _table([row for row in rows if not (row and _FOOTER.fullmatch(row[0]) and not any(row[1:-1]))])


def _separated(lines: list[str], separator: str) -> Table | None:
    try:
        rows = [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]
    except csv.Error:
        return None
    return _table(rows) if len(set(map(len, rows))) == 1 else None


def _aligned(lines: list[str]) -> Table | None:
    """Columns set apart by spaces. A dataframe's index has no heading, or has one on a line of its own."""
    header, *rows = map(_GAP.split, lines)
    if len(rows) > 1 and len(rows[0]) == 1 and len(rows[1]) == len(header) + 1:
        header = rows.pop(0) + header
    if len(widths := set(map(len, rows))) != 1 or (width := widths.pop()) < 2:
        return None
    if len(header) < width and len(words := " ".join(header).split()) in (width, width - 1):
        header = header if len(header) == width - 1 and rows[0][0] == "0" else words
    if len(header) == width - 1:
        is_index = width > 2 and all(row[0].isdigit() and len(row[0]) < 4 for row in rows)
        header, rows = (header, [row[1:] for row in rows]) if is_index else (["", *header], rows)
    if len(header) != len(rows[0]):
        return None
    has_header = not re.fullmatch(r"\W*[\d.,]+\W*", header[-1]) or re.fullmatch(r"20\d\d", header[-1])
    return _table([header, *rows] if has_header else [[""] * width, header, *rows])


def _series(text: str) -> Table | None:
    """A pandas Series. The names of its index stand above the rows, and its own name below them."""
    if not (end := _SERIES_END.search(text)):
        return None
    rows = [_GAP.split(line.strip()) for line in text[: end.start()].split("\n")]
    rows = [row for row in rows if not (row[0].startswith(">>>") or row[-1].endswith(":"))]
    if not rows or not 1 < (width := max(map(len, rows))) < 10:
        return None
    index = rows.pop(0) if len(rows[0]) < width else []
    # An outer label is printed in its first row alone.
    return _table([[""] * (width - len(row)) + row for row in ([*index, end[1] or ""], *rows)])


def json_table(text: str) -> Table | None:
    """The rows that JSON holds: records, columns with rows, or values by their labels."""
    text = text.strip()
    if not re.match(r"[\[{]\s*[\[{\"]", text):
        return None
    try:
        return _from_json(json.loads(re.sub(r"(?<=\})\r?\n(?=\{)", ",", f"[{text}]"), parse_float=Decimal))
    except (ValueError, RecursionError, ArithmeticError):
        return None


def _from_json(data: Any) -> Table | None:
    if isinstance(data, list) and len(data) == 1 and isinstance(data[0], list | dict):
        return _from_json(data[0]) or _records(data)
    if isinstance(data, list):
        return _records(data)
    nested = {key: each for key, each in data.items() if isinstance(each, list | dict)}
    if isinstance(names := data.get("columns"), list) and len(nested) == 2:
        rows = next(each for key, each in nested.items() if key != "columns")
        fits = all(isinstance(row, list) and len(row) == len(names) for row in rows)
        return Table.of(map(str, names), list(rows)) if fits else None
    if len(nested) == 1:
        [(name, inner)] = nested.items()
        table = _from_json(inner)
        return Table(("", name), table.rows, table.kinds) if table and table.columns == ("", "") else table
    if nested and all(isinstance(each, dict) for each in data.values()):
        return _records([{"": label} | row for label, row in data.items()])
    if nested and all(isinstance(each, list) for each in data.values()):
        return Table.of(data, list(zip(*data.values(), strict=True)))
    return Table.of(("", ""), list(data.items())) if data and not nested else None


def _records(rows: list[Any]) -> Table | None:
    if rows and all(isinstance(row, dict) and row.keys() == rows[0].keys() for row in rows):
        return Table.of(rows[0], [[row[name] for name in rows[0]] for row in rows])
    if rows and all(isinstance(row, list) and len(row) == len(rows[0]) for row in rows):
        return Table.of([""] * len(rows[0]), rows)
    return None
