"""Check the value in an answer against the trusted one."""

from dataclasses import dataclass, replace

from evalrepo.answers.compare import Tolerance, compare
from evalrepo.answers.exact import shift
from evalrepo.answers.reader import read_answer, read_field
from evalrepo.answers.table import NUMERIC, Table
from evalrepo.answers.trusted import UnreadableValue, trusted_from_cell, trusted_from_text, trusted_text
from evalrepo.answers.values import Asked, Match, Number, Reading, Trusted, Value
from evalrepo.evaluations.case import Case
from evalrepo.grading.evidence import Exchange, QueryResult, Reference
from evalrepo.grading.results import Check, Unmeasured
from evalrepo.settings.secrets import MASK

UNREAD = ("no_value", "ambiguous")
_LONGEST_WORDS = 1000
_WORDS_AROUND_A_VALUE = 2  # as in "It was EMEA"


@dataclass(frozen=True, slots=True)
class Observation:
    reading: Reading
    source: str
    words: str | None = None
    remark: str | None = None  # why there is no value, where the reading does not say


def observe(exchange: Exchange, asked: Asked) -> Observation | Unmeasured:
    """Find the answer's value: in `value`, else the prose, else a one-cell table, else the agent's SQL."""
    response = exchange.response
    if response.refused:
        return Observation(Reading("refusal"), "prose")
    if response.value is not None and response.value.strip():
        return Observation(
            read_field(response.value, asked, is_number=response.value_is_number), "value", response.value
        )

    reading = read_answer(response.answer, asked)
    prose = Observation(reading, "prose", response.answer[slice(*reading.span)] if reading.span else None)
    # Any words at all read as text, so for text a table says more than the prose around it.
    if reading.outcome != "none" and not (asked.type == "text" and reading.outcome == "value"):
        return prose
    if cell := _one_cell(response.table, asked, "table"):
        return cell
    if (ran := exchange.sql_result) is None:
        return prose
    if unmeasured := sql_outage(ran):
        return unmeasured
    if cell := _one_cell(ran.table, asked, "sql"):
        return cell
    if reading.outcome == "value":
        return prose
    why = f"failed: {ran.error}" if ran.table is None else "gives no single value"
    return Observation(reading, "sql", remark=f"the agent's SQL {why}")


def sql_outage(ran: QueryResult) -> Unmeasured | None:
    """Unmeasured if an outage or a time-out stopped the agent's SQL. SQL that was refused is the agent's fault."""
    if ran.settled:
        return None
    return Unmeasured(
        f"the agent's SQL could not be run: {ran.error}", "timeout" if ran.status == "timeout" else "error"
    )


def _one_cell(table: Table | None, asked: Asked, source: str) -> Observation | None:
    if table is None or len(table.rows) != 1 or len(table.rows[0]) != 1 or (cell := table.rows[0][0]) is None:
        return None
    is_number = bool(table.kinds) and table.kinds[0] in NUMERIC
    return Observation(read_field(cell, asked, is_number=is_number), source, cell)


def check_value(case: Case, trusted: Trusted, exchange: Exchange) -> Check | Unmeasured:
    seen = observe(
        exchange, Asked(case.question.question, trusted.type, trusted.unit, trusted.scale, case.locale)
    )
    if isinstance(seen, Unmeasured):
        return seen
    if (seen.words or exchange.response.answer).strip(" .\n") == MASK:
        return Unmeasured("the answer equals one of the secrets, so it was masked and cannot be graded")
    value = seen.reading.value
    comparer = _as_in_a_suite if case.suite else compare
    match = None if value is None else comparer(value, trusted, case.tolerance)
    check = Check(
        "value",
        "pass" if match and not match.failure else "fail",
        failure=match.failure if match else None,
        expected=trusted_text(trusted),
        observed=match.observed[:_LONGEST_WORDS] if match else None,
        difference=match.difference if match else None,
        relative_difference=match.relative_difference if match else None,
        tolerance="exact" if trusted.type in ("date", "text") else str(case.tolerance),
        type=trusted.type,
        unit=trusted.unit,
        source=seen.source,
        words=seen.words and seen.words[:_LONGEST_WORDS],
        span=seen.reading.span if seen.source == "prose" else None,
    )
    if match is None:
        failure = "ambiguous" if seen.reading.outcome == "ambiguous" else "no_value"
        return replace(check, failure=failure, message=_why_unread(seen))
    if match.failure == "wrong_unit" and isinstance(value, Number):
        return replace(
            check, message=f"the answer is in {value.currency or '%'}, not {trusted.unit or trusted.type}"
        )
    if match.failure and seen.source == "prose" and _is_sentence(value, trusted):
        message = "text is compared whole, and the answer is a sentence; `facts` checks for containment"
        return replace(check, failure="no_value", message=message, observed=None, words=None, span=None)
    return check


def _as_in_a_suite(value: Value, trusted: Trusted, tolerance: Tolerance) -> Match:
    """Compare by Dot's rules: a bare 0.25 may be 25%, and anything but zero is 100% away from zero."""
    match = compare(value, trusted, tolerance)
    if not isinstance(value, Number) or match.failure == "wrong_unit":
        return match
    if trusted.value == 0:
        failure = None if tolerance.relative >= 1 else match.failure
        return replace(match, failure=failure, relative_difference="100" if value.amount else "0")
    if match.failure and trusted.type == "percent" and not (value.percent or value.scaled):
        as_fraction = compare(Number(shift(value.amount, 2), percent=True), trusted, tolerance)
        if not as_fraction.failure or value.amount.copy_abs() <= 1:
            return as_fraction
    return match


def _is_sentence(value: object, trusted: Trusted) -> bool:
    if not (isinstance(value, str) and isinstance(trusted.value, str)):
        return False
    return len(value.split()) >= len(trusted.value.split()) + _WORDS_AROUND_A_VALUE


def _why_unread(seen: Observation) -> str:
    if seen.reading.outcome == "refusal":
        return "the agent declined, or failed to answer"
    if seen.reading.outcome == "ambiguous":
        rivals = " / ".join(seen.reading.rivals[:5])
        return f"the answer commits to no single value: {rivals}".removesuffix(": ")
    return seen.remark or "no value could be read from the answer"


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
