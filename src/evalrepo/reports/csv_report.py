"""A run's results for a spreadsheet: one row for each question."""

from evalrepo.formats.delimited import write_delimited
from evalrepo.grading.results import Result
from evalrepo.reports.run_blocks import headline, verdict_word
from evalrepo.runs.run import Run

COLUMNS = (
    "run", "evaluation", "id", "question", "status", "verdict", "failure", "expected", "observed",
    "difference", "tolerance", "type", "unit", "reason", "explanations", "marks", "tags", "answer", "sql", "url",
)  # fmt: skip

_LONGEST_CELL = 32_000  # Excel spills a cell of over 32,767 characters into new rows, unguarded


def csv_report(run: Run) -> bytes:
    return write_delimited([COLUMNS, *(_row(run, result) for result in run.results)])


def csv_without_run() -> bytes:
    """A CSV file with no rows, so that an earlier run's file is not taken for this one's."""
    return write_delimited([COLUMNS])


def _row(run: Run, result: Result) -> list[str]:
    question, grade, response = result.case.question, result.grade, result.response
    check = next((each for each in grade.outcome.checks if each.name in ("value", "table")), None)
    cells = (
        run.header.id,
        result.case.evaluation,
        question.id,
        question.question,
        question.status,
        verdict_word(result),
        grade.outcome.failure,
        grade.expected,
        result.observed,
        *((check.difference, check.tolerance, check.type, check.unit) if check else [None] * 4),
        None if result.verdict == "pass" else headline(result),
        "\n".join(grade.explanations),
        ", ".join(grade.marks),
        ", ".join(question.tags),
        *((response.answer or response.value, response.sql) if response else [None] * 2),
        result.url,
    )
    return [_cut(cell or "") for cell in cells]


def _cut(text: str) -> str:
    """Cut text to fit a cell in Excel, which counts in UTF-16."""
    units = text[: _LONGEST_CELL + 1].encode("utf-16-le", "backslashreplace")
    if len(units) <= 2 * _LONGEST_CELL:
        return text
    return units[: 2 * _LONGEST_CELL].decode("utf-16-le", "ignore") + "…"
