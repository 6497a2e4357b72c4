"""CSV and TSV, in and out."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from evalrepo.errors import EvalrepoError, Location
from evalrepo.formats.spreadsheets.grid import ROWS_SEARCHED, Rows, header_row

# Apostrophes count too, so that taking one off always gives the text back.
_LIKE_A_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[-=+@])")
_NEGATIVE = re.compile(r"-[0-9]+(?:\.[0-9]+)?%?")


def read_delimited(data: bytes, shown: str, encoding: str | None) -> Rows:
    try:
        text = data.decode(encoding or json.detect_encoding(data)).removeprefix("\ufeff")
    except LookupError:
        raise EvalrepoError(
            f"--encoding: {encoding!r} is not known", fix="Name one such as cp1252."
        ) from None
    except UnicodeError as error:
        start = getattr(error, "start", 0)
        raise EvalrepoError(
            f"the file is not {encoding or 'UTF-8'} text, at {data[start : start + 12]!r}",
            where=Location(shown, data.count(b"\n", 0, start) + 1),
            fix="Save it as CSV UTF-8, or name its encoding, as in --encoding cp1252.",
        ) from None
    stated = re.match(r'(?i)"?sep=([^\w"\r\n])', text)
    for delimiter in stated[1] if stated else ",;\t|":
        with suppress(EvalrepoError):  # under the wrong delimiter, quotes stand in the wrong places
            start_of_file: Rows = dict(islice(_rows(text, delimiter, shown, strict=False), ROWS_SEARCHED))
            if header_row(start_of_file):
                break
    else:
        return {}
    return dict(_rows(text, delimiter, shown, strict=True))


def _rows(text: str, delimiter: str, shown: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
    lines, number = io.StringIO(text, newline=None), 0
    try:
        for number, cells in enumerate(
            csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), 1
        ):
            if any(cell.strip() for cell in cells):
                yield number, [_unguarded(cell).strip() for cell in cells]
    except csv.Error as error:
        fix = "Close each quoted cell, and double any quote inside it."
        raise EvalrepoError(
            f"the row cannot be read: {error}", where=Location(shown, number + 1), fix=fix
        ) from None


def write_delimited(rows: Iterable[Sequence[str]], delimiter: str = ",") -> bytes:
    """With the byte order mark by which Excel knows UTF-8, and no cell that it would run."""
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(map(_guarded, row) for row in rows)
    return text.getvalue().encode("utf-8-sig", "backslashreplace")


def _guarded(cell: str) -> str:
    return f"'{cell}" if _LIKE_A_FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _LIKE_A_FORMULA.match(cell) else cell
