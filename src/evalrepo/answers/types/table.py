"""Tables."""

from dataclasses import replace
from typing import TYPE_CHECKING

from evalrepo.answers import markdown
from evalrepo.answers.reader import read_answer
from evalrepo.answers.refusal import declines
from evalrepo.answers.table import Table, TableDifference
from evalrepo.answers.tables.cells import TableRules, plain_name
from evalrepo.answers.tables.compare import compare_tables
from evalrepo.answers.values import (
    DEFAULT_TOLERANCE,
    NOTHING,
    Asked,
    Given,
    Match,
    Number,
    Reading,
    Trusted,
    UnreadableValue,
)
from evalrepo.names import did_you_mean

if TYPE_CHECKING:
    from evalrepo.answers.answer import Answer

SINGLE = False
_TOTALS = ("total", "totals", "grandtotal", "overall")


def recognises(given: Given) -> bool:
    return given.several


def parse(given: Given) -> Trusted:
    rows = given.rows
    for key in given.keys or () if rows.rows else ():
        if plain_name(key) not in map(plain_name, rows.columns):
            fix = did_you_mean(key, rows.columns, "columns")
            raise UnreadableValue(f"`keys` names {key!r}, which is no column of the trusted rows", fix)
    asked = Asked(given.question, "table", given.unit, given.scale, given.locale, detail=rows.columns)
    return Trusted(rows, rows.shape, asked, given.tolerance or DEFAULT_TOLERANCE, rules=given)


def read_value(text: str, asked: Asked, *, is_number: bool) -> Reading:
    return NOTHING


def read_table(table: Table, asked: Asked) -> Reading:
    return Reading("value", table)


def read_marked(answer: "Answer", asked: Asked) -> Reading:
    written = _without_asides(list(dict.fromkeys(markdown.tables(answer.text))), Table(asked.detail, ()))
    if not any(table.rows for table in written) and declines(answer.text):
        return Reading("refusal")
    if len(written) > 1:
        return Reading("unsure", rivals=(f"{len(written)} tables",))
    return Reading("value", written[0]) if written else NOTHING


def read_sentences(answer: "Answer", asked: Asked) -> Reading:
    count = read_answer(answer.text, Asked(asked.question, "count", locale=asked.locale)).value
    return Reading("value", Table((), ())) if isinstance(count, Number) and not count.amount else NOTHING


def compare(observed: Table, trusted: Trusted) -> Match:
    given: Given = trusted.rules
    observed = observed if observed.kinds else _without_total(observed, given.rows)
    rules = TableRules(
        trusted.tolerance, given.keys, given.locale, given.unit, given.scale, "float" in observed.kinds
    )
    order = (given.query().sorted_by or range(len(given.rows.columns))) if given.ordered else None
    difference = compare_tables(observed, given.rows, rules, order)
    if difference.outcome == "undecided":
        raise UnreadableValue(
            "the rows are too alike to pair within the tolerance",
            "Narrow it, or name exact columns in `keys`.",
        )
    failure = None if difference.outcome == "same" else difference.outcome
    partial = bool(difference.missing_count) and not (difference.extra_count or difference.differing_count)
    return Match(failure, observed.shape, message=_message(difference), table=difference, partial=partial)


def follow_up(asked: Asked) -> str:
    return "Please give your final answer as one Markdown table, with nothing else."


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
