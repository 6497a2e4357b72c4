"""A file's rows as records, keyed by what their columns hold."""

import re
from collections.abc import Iterator

from evalrepo.definitions.spreadsheets.delimited import read_delimited
from evalrepo.definitions.spreadsheets.grid import Broken, Options, Rows
from evalrepo.definitions.spreadsheets.header import SCALE_HINT, header_row, key_of, unit_in
from evalrepo.errors import EvalrepoError, Location, Problem

Record = dict[str, str]  # without the empty cells


def read_records(data: bytes, shown: str, options: Options) -> tuple[dict[int, Record], list[Problem]]:
    rows, problems = _rows(data, shown, options)
    if (top := header_row(rows)) is None:
        fix = "Head the columns Question and Expected answer, or ID and a column to update."
        raise EvalrepoError("no row names the columns", where=Location(shown), fix=fix)
    header, body = rows[top], {number: row for number, row in rows.items() if number > top}
    keys = [key_of(name) for name in header]
    problems += _header_problems(header, body, Location(shown, top))
    if "value" in keys:
        problems += _scales_in_titles(rows, top, shown)
        problems += _split_numbers(data, keys, body, shown)
    records, even = {}, len({len(row) for row in body.values()}) == 1
    for number, row in body.items():
        if any(row[len(header) :]) or (len(row) > len(header) and not even):
            message = f"the row has {len(row)} cells, and the header {len(header)}"
            problems.append(Problem(message, Location(shown, number), "Quote cells that hold the separator."))
        elif row != header:
            records[number] = {key: cell for key, cell in zip(keys, row, strict=False) if key and cell}
    if unit := "".join(map(unit_in, header)):
        for record in records.values():
            if "value" in record and not isinstance(own := record.get("unit", ""), Broken):
                record["unit"] = f"{unit} {own}".strip()
    if not body:
        problems.append(Problem("there is no question below the header", Location(shown, top)))
    return records, problems


def _scales_in_titles(rows: Rows, top: int, shown: str) -> Iterator[Problem]:
    for number, row in rows.items():
        if number < top and (found := SCALE_HINT.search(" ".join(row))):
            message = f"the title says {found[0]!r}, but a title does not scale the values"
            fix = "Write the scale in a Scale column, for each row that it applies to."
            yield Problem(message, Location(shown, number), fix, severity="warning")


def _split_numbers(data: bytes, keys: list[str | None], body: Rows, shown: str) -> Iterator[Problem]:
    """An unquoted 1,250 spills into the next column, and leaves no cell over if its row was short."""
    at = keys.index("value")
    if keys[at + 1 : at + 2] in ([], ["page"], ["id"]):
        return
    # Without its zero bytes, UTF-16 spells digits and commas as UTF-8 does.
    unquoted = set(re.findall(rb"(?<!\d)(?=(\d{1,3},\d{3}))", data.replace(b"\0", b"")))
    for number, row in body.items():
        joined = ",".join(row[at : at + 2])
        found = re.fullmatch(r"[^\d,]{0,5}([1-9]\d{0,2},\d{3})(?:\.\d+)?\)?", joined)
        if found and found[1].encode() in unquoted and "," not in row[at]:
            fix = f'Write "{joined}" in quotes if it is one number, or "{row[at]}" if it is two cells.'
            yield Problem(f"{joined} may be one number, split at its comma", Location(shown, number), fix)


def _rows(data: bytes, shown: str, options: Options) -> tuple[Rows, list[Problem]]:
    if not shown.lower().endswith(".xlsx"):
        if options.sheet is not None:
            raise EvalrepoError("--sheet is for xlsx files", where=Location(shown))
        return read_delimited(data, shown, options.encoding), []
    from evalrepo.definitions.spreadsheets.workbook import read_workbook

    sheets = read_workbook(data, shown, options.sheet)
    names = [name for name, rows in sheets.items() if header_row(rows)]
    if len(names) > 1:
        message = f"several sheets hold questions: {', '.join(map(repr, names))}"
        raise EvalrepoError(message, where=Location(shown), fix="Choose one with --sheet.")
    if not names:
        return {}, []
    note = Problem(f"only the sheet {names[0]!r} was read", Location(shown), severity="warning")
    return sheets[names[0]], [note] * (len(sheets) > 1)


def _header_problems(header: list[str], body: Rows, where: Location) -> Iterator[Problem]:
    taken: dict[str, str] = {}
    unknown, used = [], {index for row in body.values() for index, cell in enumerate(row) if cell}
    for index, name in enumerate(header):
        if (key := key_of(name)) is None:
            if name or index in used:
                unknown.append(repr(name) if name else f"column {index + 1}, which has no name")
        elif key in taken:
            yield Problem(
                f"the columns {taken[key]!r} and {name!r} both give the {key}", where, "Rename one."
            )
        else:
            taken[key] = name
    if unknown:
        yield Problem(f"these columns were not read: {', '.join(unknown)}", where, severity="warning")
