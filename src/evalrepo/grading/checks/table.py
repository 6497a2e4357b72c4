"""Check the table in an answer against the trusted rows."""

from dataclasses import replace

from evalrepo.answers import markdown
from evalrepo.answers.reader import declines, read_answer
from evalrepo.answers.table import Table, TableDifference
from evalrepo.answers.tables.cells import TableRules, plain_name
from evalrepo.answers.tables.compare import compare_tables
from evalrepo.answers.values import Asked, Number
from evalrepo.evaluations.case import Case
from evalrepo.grading.checks.value import shape, sql_outage
from evalrepo.grading.evidence import Exchange, QueryResult
from evalrepo.grading.results import Check, Unmeasured
from evalrepo.names import did_you_mean

_TOTALS = ("total", "totals", "grandtotal", "overall")


def check_table(
    case: Case, trusted: Table, query: QueryResult | None, exchange: Exchange
) -> Check | Unmeasured:
    expect = case.expect
    for key in expect.keys or () if trusted.rows else ():
        if plain_name(key) not in map(plain_name, trusted.columns):
            fix = did_you_mean(key, trusted.columns, "columns")
            return Unmeasured(f"`keys` names {key!r}, which is no column of the trusted rows. {fix}")
    check = Check("table", "fail", expected=shape(trusted), tolerance=str(case.tolerance), type="table")
    seen = _observe(case, trusted, exchange)
    if isinstance(seen, Unmeasured):
        return seen
    source, observed = seen
    if isinstance(observed, str):
        return replace(check, failure=source, message=observed)

    rules = TableRules(
        case.tolerance,
        expect.keys,
        case.locale,
        expect.unit,
        expect.scale,
        float_noise=source == "sql" and "float" in observed.kinds,
    )
    difference = compare_tables(observed, trusted, rules, _order(trusted, query) if expect.ordered else None)
    if difference.outcome == "undecided":
        return Unmeasured(
            "the rows are too alike to pair within the tolerance. Narrow it, or name exact columns in `keys`."
        )
    check = replace(
        check, observed=shape(observed), source=source, table=difference, message=_message(difference)
    )
    if difference.outcome == "same":
        return replace(check, verdict="pass")
    return replace(check, failure=difference.outcome)


def _observe(case: Case, trusted: Table, exchange: Exchange) -> tuple[str, Table | str] | Unmeasured:
    """Find the answer's table. Gives its source and the table, or else a kind of failure and its message."""
    response, ran = exchange.response, exchange.sql_result
    written = list(dict.fromkeys(markdown.tables(response.answer)))
    # Beside rows, "I have no data for ..." is a caveat.
    gives_rows = any(table and table.rows for table in (response.table, *written))
    if response.refused or (not gives_rows and declines(response.answer)):
        return "no_value", "the agent declined, or failed to answer"
    if response.table is not None:
        return "table", response.table
    written = _without_asides(written, trusted)
    if len(written) == 1:
        return "markdown", _without_total(written[0], trusted)
    if written:
        return "ambiguous", f"the answer holds {len(written)} tables"
    if ran and ran.table:
        return "sql", ran.table
    if ran:
        return sql_outage(ran) or ("no_value", f"the agent's SQL failed: {ran.error}")
    count = read_answer(response.answer, Asked(case.question.question, "count", locale=case.locale)).value
    if isinstance(count, Number) and not count.amount:
        return "prose", Table((), ())  # "There were no such orders."
    return "no_value", "the answer holds no table"


def _without_asides(written: list[Table], trusted: Table) -> list[Table]:
    """Drop tables that share no trusted heading, if one table has them all. Values play no part."""
    wanted = set(map(plain_name, trusted.columns)) - {""}
    related = [table for table in written if wanted.intersection(map(plain_name, table.columns))]
    return related if len(related) == 1 and wanted.issubset(map(plain_name, related[0].columns)) else written


def _without_total(table: Table, trusted: Table) -> Table:
    """Drop a closing row of totals, unless the trusted rows have one too."""
    label = plain_name(next(filter(None, table.rows[-1]), "")) if len(table.rows) > 1 else ""
    if label in _TOTALS and not any(plain_name(cell or "") == label for row in trusted.rows for cell in row):
        return replace(table, rows=table.rows[:-1])
    return table


def _order(trusted: Table, query: QueryResult | None) -> list[int]:
    """The columns that the rows must be ordered by: the query's sort, or all of them if that is not known."""
    everything = list(range(len(trusted.columns)))
    if query is None:
        return everything
    from evalrepo.grading.sql import sort_columns

    return sort_columns(query.sql, query.dialect, trusted.columns) or everything


def _message(difference: TableDifference) -> str | None:
    counts = {
        "missing": difference.missing_count,
        "extra": difference.extra_count,
        "differing": difference.differing_count,
    }
    parts = [f"{count:,} {what} row{'s' if count > 1 else ''}" for what, count in counts.items() if count]
    if difference.outcome == "wrong_order":
        parts.append("the rows are right, but in another order")
    if difference.missing_columns:
        parts.append(f"no column for {', '.join(difference.missing_columns)}")
    if difference.extra_columns:
        parts.append(f"extra columns, which are allowed: {', '.join(difference.extra_columns)}")
    return "; ".join(parts) or None
