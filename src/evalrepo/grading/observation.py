"""Find the one value that a response gives. Nothing here sees the expected one."""

from dataclasses import dataclass

from evalrepo.grading.evidence import Exchange, QueryResult
from evalrepo.grading.unmeasured import Unmeasured
from evalrepo.values.reader import read_answer, read_field
from evalrepo.values.table import NUMERIC, Table
from evalrepo.values.types import Asked, Reading


@dataclass(frozen=True, slots=True)
class Observation:
    reading: Reading
    source: str
    words: str | None = None
    remark: str | None = None  # why there is no value, where the reading does not say


def observe(exchange: Exchange, asked: Asked) -> Observation | Unmeasured:
    """`value`; else the prose; else, where the prose holds no value, a one-cell table; else the agent's SQL."""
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
    if unmeasured := unrun_sql(ran):
        return unmeasured
    remark = (
        f"the agent's SQL failed: {ran.error}"
        if ran.table is None
        else "the agent's SQL gives no single value"
    )
    if cell := _one_cell(ran.table, asked, "sql"):
        return cell
    return prose if reading.outcome == "value" else Observation(reading, "sql", remark=remark)


def unrun_sql(ran: QueryResult) -> Unmeasured | None:
    """SQL that the database refused is the agent's fault. An outage or a time-out is not known to be."""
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
