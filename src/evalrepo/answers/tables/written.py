"""Find the tables that an answer writes out: Markdown, a terminal's or a dataframe's output, CSV and JSON."""

import csv
import json
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from evalrepo.answers import markdown
from evalrepo.answers.answer import Answer
from evalrepo.answers.table import Table

_DATA_LANGUAGES = ("", "text", "txt", "plaintext", "csv", "tsv", "json", "jsonl", "md", "markdown", "output")
_STRETCH = re.compile(r"^[ \t]*+\S.*+(?:\n[ \t]*+\S.*+)*+", re.MULTILINE)  # lines with no blank among them
_BAR = re.compile(r"[|│┃║┆]")
_RULE = re.compile(r"(?=.*?(?:[-=─━═╌]{2}|-:?\|))[-=+|:\s\u2500-\u257f]++")
_GAP = re.compile(r" {2,}+|\t")
_INDEX_GAP = re.compile(r" {2,}+|(?<=\d) (?=\d{4}-|-\d)")  # a date or a minus takes up one space
_FOOTER = re.compile(r"[(\[]?\d+ rows?\b.*|(?:Name|dtype|shape): .*")
_SERIES_END = re.compile(r"\n(?:Freq: \S+, )?(?:Name: (.{1,100}?), )?(?:Length: \d+, )?dtype: \S+\s*$")
_TYPE_NAME = re.compile(
    r"varchar|str|date|timestamp.*|bool(?:ean)?|double|float|decimal.*|u?int\d+|[iuf]\d\d|---"
)
_FIGURE = re.compile(r"(?!20\d\d$)\W*+\d[\d.,]*+[kKMB]?\W*")  # a year may be a heading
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
        frames = [
            (table, *span)
            for lines, span in _runs(stretch[0], at, _is_output)
            if (table := _dataframe(lines))
        ]
        yield from frames or (
            (_from_lines([line.strip(" \r") for line in lines], fenced=fenced), *span)
            for lines, span in _runs(stretch[0], at, _is_row)
        )


def _runs(text: str, at: int, belongs: Callable[[str], bool]) -> Iterator[tuple[list[str], tuple[int, int]]]:
    """Each run of several lines that belong, with its span."""
    for is_wanted, group in groupby(text.split("\n"), belongs):
        lines = list(group)
        length = sum(map(len, lines)) + len(lines)
        if is_wanted and len(lines) > 1:
            yield lines, (at, at + length - 1)
        at += length


def _is_output(line: str) -> bool:
    is_sentence = line.rstrip().endswith((":", ".", "?", "!")) and not _GAP.search(line.strip())
    return not (is_sentence or line.startswith(">>>"))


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
    is_indexed = all(row.startswith(f"{at}  ") for at, row in enumerate(rows[1:]))
    return _aligned(rows) if fenced or is_ruled or is_indexed else None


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
    if len(rows) > 1 and len(rows[0]) == len(rows[1]) - 1 and separator == "\t":
        rows[0].insert(0, "")  # the tab above an index is trimmed like any indent
    return _headed(rows) if len(set(map(len, rows))) == 1 else None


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
    return _headed([header, *rows]) if len(header) == len(rows[0]) else None


def _headed(rows: list[list[str]]) -> Table | None:
    """A first row that ends in a figure is data, and gets blank headings."""
    ends = [re.fullmatch(r"\d[\d.,]*+( ?[a-z]+)", row[-1]) for row in rows[:2]]
    shares_unit = len(rows) > 1 and ends[0] and ends[1] and ends[0][1] == ends[1][1]
    return _table([[""] * len(rows[0]), *rows] if shares_unit or _FIGURE.fullmatch(rows[0][-1]) else rows)


def _dataframe(lines: list[str]) -> Table | None:
    """Columns that end where their headings do. The header is placed from the right, as its indent is often lost."""
    text = "\n".join(lines)
    if "\t" in text or _BAR.search(text) or not _GAP.search(text) or any(map(_RULE.fullmatch, lines)):
        return None
    header, *rows = map(str.rstrip, lines)
    width = len(rows[-1])
    index = rows.pop(0) if len(rows[0]) < width and not re.search(r"\d", rows[0]) else ""
    if len(header) > width or any(len(row) != width for row in rows):
        return None
    header = header.rjust(width)
    ends = [word.end() for word in re.finditer(r"\S+", header)]
    cuts = [
        end for end in ends if all(row[end - 1] != " " and not row[end : end + 1].strip() for row in rows)
    ]
    if index:  # its names stand on a line of their own, each where its labels start
        starts = [word.start() for word in re.finditer(r"\S+", f"{index} _")]
        starts[-1] = max(len(index), *(len(_GAP.split(row[starts[-2] :])[0]) + starts[-2] for row in rows))
        if header[: starts[-1]].strip():
            return None
        cuts = [at for at in starts[1:] if all(" " in row[at - 1 : at + 1] for row in rows)] + cuts
        header = index + header[len(index) :]
    names, *cells = (
        [line[slice(*span)].strip() for span in pairwise([0, *cuts])] for line in (header, *rows)
    )
    if (
        len(cuts) < 2
        or cuts[-1] < width
        or any(_GAP.search(name) or _FIGURE.fullmatch(name) for name in names)
    ):
        return None
    # An index with no name stands left of the first column.
    cells = [[*_INDEX_GAP.split(first), *rest] for first, *rest in cells]
    count = max(map(len, cells))
    table = [[""] * (count - len(row)) + row for row in (names, *cells)]
    is_numbered = not table[0][0] and all(row[0].isdigit() and len(row[0]) < 4 for row in table[1:])
    return _table([row[1:] for row in table] if is_numbered else table)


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
