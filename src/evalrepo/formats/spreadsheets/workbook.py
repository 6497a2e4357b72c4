"""Read and write xlsx files."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from openpyxl import Workbook, load_workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.utils import range_boundaries

from evalrepo import limits
from evalrepo.answers.exact import brief, shift
from evalrepo.answers.values import CODES, SCALE_WORDS, SIGNS
from evalrepo.errors import EvalrepoError, Location
from evalrepo.formats.delimited import Rows
from evalrepo.formats.spreadsheets.grid import SCALE_HINT, BrokenCell, TypedCell, UnclearScale
from evalrepo.names import did_you_mean

_MEASURES = ("m", "mm", "t", "b", "B")  # metres, tonnes or bytes as readily as scales
_LAST_ROW = 1_048_576
_LONGEST_CELL = 32_767
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+[0-9]+:[A-Z]+[0-9]+)""")
_CURRENCY = re.compile("|".join([*map(re.escape, SIGNS), *sorted(CODES)]))


def read_workbook(data: bytes, shown: str, name: str | None) -> dict[str, Rows]:
    """Read the sheet of that name, or else all that are visible."""
    try:
        with ZipFile(BytesIO(data)) as archive:  # it never unpacks more than a member declares
            if sum(member.file_size for member in archive.infolist()) > limits.WORKBOOK_BYTES:
                raise _too_large(f"{limits.WORKBOOK_BYTES // limits.MEGABYTE} MB unpacked", shown)
        with warnings.catch_warnings(action="ignore"):  # about features that would be lost on saving
            return _WorkbookReader(data, shown).sheets(name)
    except EvalrepoError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part makes its parsers raise
        fix = "Save it as an Excel workbook (.xlsx) with no password."
        raise EvalrepoError(
            f"this is not a readable workbook: {error}", where=Location(shown), fix=fix
        ) from None


def _too_large(limit: str, shown: str) -> EvalrepoError:
    fix = "Copy the questions into a workbook of their own."
    return EvalrepoError(f"the workbook is past the limit of {limit}", where=Location(shown), fix=fix)


class _WorkbookReader:
    def __init__(self, data: bytes, shown: str) -> None:
        self.shown, self.cells = shown, 0
        # Read twice: among the values, a formula that was never calculated looks like an empty cell.
        self.values, self.formulas = (
            load_workbook(BytesIO(data), read_only=True, data_only=each, keep_links=False)
            for each in (True, False)
        )

    def sheets(self, name: str | None) -> dict[str, Rows]:
        every = self.values.worksheets
        if name is None:
            chosen = [sheet for sheet in every if sheet.sheet_state == "visible"]
        elif not (chosen := [sheet for sheet in every if sheet.title.casefold() == name.casefold()]):
            fix = did_you_mean(name, [sheet.title for sheet in every], "sheets")
            raise EvalrepoError(f"there is no sheet {name!r}", where=Location(self.shown), fix=fix)
        return {
            each.title: self._fill_merged(each, dict(self._rows(each, self.formulas[each.title])))
            for each in chosen
        }

    def _count(self, cells: int) -> None:
        self.cells += cells
        if self.cells > limits.SHEET_CELLS:
            raise _too_large(f"{limits.SHEET_CELLS:,} cells", self.shown)

    def _rows(self, values: Any, formulas: Any) -> Iterator[tuple[int, list[str]]]:
        for sheet in (values, formulas):
            sheet.reset_dimensions()  # the size that a sheet claims may be too small or enormous
        for number, (row, written) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
            if number > _LAST_ROW:
                raise _too_large(f"{_LAST_ROW:,} rows", self.shown)
            if row:
                self._count(len(row))
                if any(cells := list(map(_text, row, written))):
                    yield number, cells

    def _fill_merged(self, sheet: Any, rows: Rows) -> Rows:
        """Copy each cell that is merged downwards into its rows. Streamed sheets do not list their merges."""
        with sheet._get_source() as source:
            ranges = _MERGED.findall(source.read())
        for each in ranges:
            left, top, _, bottom = (bound or 1 for bound in range_boundaries(each.decode()))
            if first := rows.get(top, [])[left - 1 : left]:
                self._count(max(bottom - top, 0) * left)
                for row in filter(None, map(rows.get, range(top + 1, bottom + 1))):
                    row += [""] * (left - len(row))
                    row[left - 1] = first[0]
        width = max(map(len, rows.values()), default=0)
        self._count(sum(width - len(row) for row in rows.values()))
        return {number: row + [""] * (width - len(row)) for number, row in rows.items()}


def _text(cell: Any, written: Any) -> str:
    value = cell.value
    if value is None:
        uncalculated = written.data_type == "f" and cell.data_type != "str"
        return BrokenCell("a formula that was never calculated") if uncalculated else ""
    if cell.data_type == "e":
        return BrokenCell(f"the error {value}")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(value, cell.number_format)
    if isinstance(value, date):
        midnight = isinstance(value, datetime) and value.time() == time.min
        return TypedCell(str(value)[:10] if midnight else value)
    return str(value).replace("_x000D_", "").replace("\r\n", "\n").strip()


def _number(value: float, pattern: str) -> str:
    """Format a number with the unit and scale that its cell shows, to the 15 digits that Excel keeps."""
    amount = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    pattern = re.sub(r"[_*].", "", pattern.partition(";")[0])
    if "%" in re.sub(r'"[^"]*"|\\.', "", pattern):
        return TypedCell(f"{brief(shift(amount, 2))}%")
    if "%" in pattern:  # in quotes, the sign is shown and nothing is multiplied
        return TypedCell(f"{brief(amount)}%")
    if re.fullmatch("00+", pattern):
        return TypedCell(brief(amount).zfill(len(pattern)))
    shown = re.sub(r'\[\$([^\]-]*)[^\]]*\]|\[[^\]]*\]|["\\]', r"\1", pattern)
    currency, suffix = found[0] if (found := _CURRENCY.search(shown)) else "", ""
    for word in re.findall(r"[^\W\d]+", _CURRENCY.sub(" ", shown)):
        # Each comma after the digits shows the number a thousand times smaller.
        hidden = 3 * len(commas[1]) if (commas := re.search(r"[0#](,+)(?![,0#])", pattern)) else 0
        places = SCALE_WORDS.get(word.lower())
        measure = word in _MEASURES and not (currency or hidden)
        if measure or word == "T" or (not places and SCALE_HINT.fullmatch(word)):
            if not hidden:
                return UnclearScale(f"shown with {word!r}, which may be a scale")
        elif places and places != hidden:
            amount, suffix = shift(amount, -hidden), word
    minus = "-" if amount < 0 else ""
    return TypedCell(f"{minus}{currency}{brief(amount.copy_abs())}{suffix}")


def fits_a_cell(text: str) -> bool:
    return len(text) <= _LONGEST_CELL and not ILLEGAL_CHARACTERS_RE.search(text)


def write_workbook(rows: Iterable[Sequence[str]]) -> bytes:
    book, file = Workbook(), BytesIO()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Questions", "A2"
    sheet.column_dimensions["B"].width = 70
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if isinstance(text, TypedCell) and Decimal(f"{float(text):.15g}") == Decimal(text):
                sheet.cell(number, column, float(text))
            elif text:
                cell = sheet.cell(number, column, str(text))
                cell.data_type, cell.number_format = "s", "@"  # never a formula, even once it is edited
    book.save(file)
    return file.getvalue()
