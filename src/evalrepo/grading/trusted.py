"""The trusted answer to a question: as it was typed, or from the result of its query."""

from evalrepo.answers.table import Table
from evalrepo.answers.trusted import UnreadableValue, trusted_from_cell, trusted_from_text
from evalrepo.answers.types import Trusted
from evalrepo.evaluations.case import Case
from evalrepo.grading.evidence import Reference
from evalrepo.grading.results import Unmeasured


def trusted_answer(case: Case, reference: Reference | None) -> Trusted | Table | Unmeasured | None:
    """The value or table to compare with, or why it cannot be had. None if the question has none."""
    expect = case.expect
    if not expect.has_trusted_answer:
        return None
    if isinstance(expect.value, str):
        return trusted_from_text(expect.value, expect.type, expect.unit, expect.scale)
    if expect.value is not None:
        return expect.typed_rows
    if reference is None:
        return Unmeasured("the run stopped before the trusted query ran")
    result, table = reference.result, reference.result.table
    if table is None:
        return Unmeasured(
            f"the trusted query failed: {result.error}", "timeout" if result.status == "timeout" else "error"
        )
    if not table.rows:
        fix = "Check its filters. To expect no rows, write `type: table` and `value: []`."
        return Unmeasured(f"the trusted query returned no rows. {fix}")
    if expect.type == "table":
        return table
    if len(table.rows) > 1 or len(table.columns) != 1:
        return Unmeasured(
            f"the trusted query returned {shape(table)}, not one value. "
            "Make it return one, or add `type: table` to compare rows."
        )
    if (cell := table.rows[0][0]) is None:
        return Unmeasured(
            "the trusted query returned NULL. Check its filters, or use coalesce(..., 0) to mean zero."
        )
    try:
        return trusted_from_cell(cell, table.kinds[0], expect.type, expect.unit, expect.scale)
    except UnreadableValue as error:
        return Unmeasured(f"the trusted query's result cannot be used: {error}. {error.fix or ''}".strip())


def shape(table: Table) -> str:
    """Word a table's size, as in `3 rows of 2 columns`."""
    rows, columns = len(table.rows), len(table.columns)
    return f"{rows:,} row{'' if rows == 1 else 's'} of {columns} column{'' if columns == 1 else 's'}"
