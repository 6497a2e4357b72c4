"""A file's rows as records, keyed by what their columns hold."""

from collections.abc import Iterator

from evalrepo.definitions.spreadsheets.delimited import read_delimited
from evalrepo.definitions.spreadsheets.grid import Options, Rows
from evalrepo.definitions.spreadsheets.header import header_row, key_of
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
    records, even = {}, len({len(row) for row in body.values()}) == 1
    for number, row in body.items():
        if any(row[len(header) :]) or (len(row) > len(header) and not even):
            message = f"the row has {len(row)} cells, and the header {len(header)}"
            problems.append(Problem(message, Location(shown, number), "Quote cells that hold the separator."))
        elif row != header:
            records[number] = {key: cell for key, cell in zip(keys, row, strict=False) if key and cell}
    if not body:
        problems.append(Problem("there is no question below the header", Location(shown, top)))
    return records, problems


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
