"""Take an answer's paragraphs, lists, tables and JSON apart into claims and rankings."""

import json
import re
from collections.abc import Iterator
from itertools import groupby, islice

from evalrepo.answers.answer import Answer
from evalrepo.answers.markdown import Code, Heading, ListItem, TableBlock, Text
from evalrepo.answers.naming.candidates import candidates
from evalrepo.answers.naming.claims import Claim, claims, visible
from evalrepo.answers.naming.question import EXTREME
from evalrepo.answers.naming.rankings import Cell, Ranking
from evalrepo.answers.naming.weighing import knows_any
from evalrepo.answers.tables.written import written_tables
from evalrepo.answers.values import Asked

_ITEM = re.compile(
    r"[^\w\n]{0,8}(?P<name>[^\n]{1,120}?)\s{0,4}(?:[:(—|]|\s[-–]\s|,\s|\s(?:with|at)\s|\s(?=[$€£])|$)"
)
_MOST_BLOCKS = 300  # an answer is given long before that, and this bounds the time
_MOST_TABLES = 20


def json_record(text: str) -> Ranking | None:
    """An answer that is one JSON object of plain values, as a table of one row."""
    body = text.strip().strip("`").removeprefix("json").lstrip()
    try:
        fields = json.loads(body) if body.startswith("{") else {}
    except (ValueError, RecursionError):
        return None
    plain = {key: value for key, value in fields.items() if not isinstance(value, dict | list)}
    if any(EXTREME.search(key.replace("_", " ")) and isinstance(plain[key], str) for key in plain):
        fields = plain  # beside a field such as `top_region`, nested ones hold only detail
    if not fields or fields != plain:
        return None
    values = list(map(str, fields.values()))[:_MOST_BLOCKS]
    return Ranking(list(fields)[:_MOST_BLOCKS], [[Cell(value, max(0, text.find(value))) for value in values]])


def claims_and_lists(answer: Answer, asked: Asked) -> Iterator[Claim | Ranking]:
    """The answer's claims and its lists of names, in order."""
    lead_in = ""
    for is_list, run in groupby(answer.blocks[:_MOST_BLOCKS], key=lambda block: isinstance(block, ListItem)):
        blocks = list(run)
        items = [block for block in blocks if isinstance(block, ListItem) and block.depth == 0]
        if is_list and (rows := _rows(answer.text, [item.text for item in items], asked)):
            yield Ranking(("", ""), rows, lead_in, is_numbered=items[0].number is not None)
            # An item may also say in words that it is the extreme.
            yield from (each for item in items for each in claims(answer.text, item.text, asked) if each.fits)
            lead_in = ""
            continue
        for block in blocks:
            if isinstance(block, TableBlock):
                yield from _bold_row(answer.text, block, asked)
            if isinstance(block, TableBlock | Code):
                lead_in = ""
                continue
            plain = block.text.plain
            if ranking := _lines(answer.text, block.text, lead_in, asked):
                yield ranking
            said = list(claims(answer.text, block.text, asked, lead_in if len(plain) < 120 else ""))
            is_title = isinstance(block, Heading) or (not lead_in and _is_bold_title(block.text, answer))
            if is_title:  # every word of a title may have a capital
                counts = asked.detail or EXTREME.search(plain.lower())
                said = [each for each in said if (counts and knows_any([each])) or ":" in plain]
            yield from said
            announces = is_title or plain.endswith(":")
            lead_in = plain.rsplit(". ", 1)[-1][-200:] if announces and not said else ""


def _is_bold_title(text: Text, answer: Answer) -> bool:
    """Whether a line that is all in bold only heads what follows, as "**Other regions**" does."""
    is_bold = any(end - start >= len(text.plain) for start, end in text.bold)
    return (
        is_bold
        and text.end < len(answer.text.rstrip())
        and bool(re.search(r"^Other| [a-z]+ [a-z]+", text.plain))
        and not (text.plain.endswith((".", "!")) or EXTREME.search(text.plain.lower()))
    )


def table_rankings(answer: Answer) -> Iterator[Ranking]:
    for table, (start, end), caption in islice(written_tables(answer), _MOST_TABLES):
        rows = []
        for row in table.rows[:_MOST_BLOCKS]:
            cells = []
            for words in row:
                start = max(start, answer.text.find(words or "", start, end))
                cells.append(Cell(words or "", start))
            rows.append(cells)
        yield Ranking(table.columns, rows, caption)


def _bold_row(source: str, table: TableBlock, asked: Asked) -> Iterator[Claim]:
    """The claim that a table makes by setting one row's name in bold."""
    rows = [row for row in table.rows if row and row[0].bold and not row[0].plain.lower().startswith("total")]
    if len(rows) == 1:
        yield from claims(source, rows[0][0], asked)


def _lines(source: str, paragraph: Text, lead_in: str, asked: Asked) -> Ranking | None:
    """A paragraph with a name and a figure on each line, as a ranking."""
    words = visible(source, paragraph)
    lines = [
        Text(paragraph.start + line.start(), paragraph.start + line.end(), line[0])
        for line in re.finditer(".+", words)
    ]
    if lines and lines[0].plain.rstrip().endswith(":"):
        lead_in = lines.pop(0).plain
    if not all(re.search(r"[:(–—-] *[$€£]?\d", line.plain) for line in lines):
        return None
    rows = _rows(" " * paragraph.start + words, lines, asked) if len(lines) > 1 else None
    return Ranking(("", ""), rows, lead_in) if rows else None


def _rows(source: str, items: list[Text], asked: Asked) -> list[list[Cell]] | None:
    """Several items as rows of a name and the rest, if each starts with a name."""
    rows = []
    for item in items[:_MOST_BLOCKS]:
        words = visible(source, item)
        found = _ITEM.match(words)
        names = candidates(found["name"], asked) if found else []
        if not found or not names:
            return None
        label, name = found["name"], found["name"][names[0].start : names[0].end]
        if len(label.split()) > len(name.split()) + 1 or EXTREME.search(label.replace(name, "").lower()):
            return None
        rows.append([Cell(label, item.start + found.start("name")), Cell(words[found.end("name") :])])
    return rows if len(rows) > 1 else None
