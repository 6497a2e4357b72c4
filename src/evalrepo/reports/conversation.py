"""One result in full: the conversation and both queries."""

import json
from collections.abc import Iterator

from evalrepo.answers.table import Table
from evalrepo.grading.evidence import Exchange, QueryResult
from evalrepo.grading.results import Result
from evalrepo.reports.run_blocks import result_card
from evalrepo.reports.terminal import card_lines, labelled
from evalrepo.reports.text import bold, columns, dim, plural, quoted

_ROWS = 20


def conversation(result: Result) -> Iterator[str]:
    yield from card_lines(result_card(result))
    for attempt in result.attempts:
        yield ""
        yield bold("Conversation" + (f" {attempt.number}" if len(result.grade.attempts) > 1 else ""))
        for exchange in attempt.exchanges:
            yield from _exchange(exchange)
        for each in attempt.judgments:
            yield labelled("Judge", f"{each.claim or each.kind}: {each.verdict} ({each.reason})")
        if attempt.error:
            yield labelled("Error", attempt.error)
    if reference := result.reference:
        yield ""
        yield bold("Trusted query") + dim(f"  read at {reference.read_at}")
        yield quoted(reference.result.sql)
        for name, value in reference.result.parameters.items():
            yield labelled("Bound", f"{name} = {value}")
        yield from _outcome(reference.result)


def _exchange(exchange: Exchange) -> Iterator[str]:
    response = exchange.response
    yield "  User"
    yield quoted(exchange.prompt)
    tries = f", on try {exchange.tries}" if exchange.tries > 1 else ""
    yield "  Agent" + dim(f"  after {exchange.seconds:.2f} s{tries}")
    yield quoted(response.answer)
    if response.value is not None:
        yield labelled("Value", response.value)
    for chunk in response.chunks or ():
        yield labelled("Chunk", f"{chunk.id or ''} {chunk.document or ''}\n{chunk.text or ''}")
    for cited in response.citations or ():
        yield labelled("Cites", " ".join(filter(None, (cited.id, cited.document, cited.quote))))
    for call in response.tool_calls or ():
        confirmed = " (confirmed)" if call.confirmed else ""
        yield labelled("Calls", f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}{confirmed}")
    if response.table:
        yield from _table_lines(response.table)
    if response.sql:
        yield "  Agent's query"
        yield quoted(response.sql)
    if exchange.sql_result:
        yield from _outcome(exchange.sql_result)


def _outcome(result: QueryResult) -> Iterator[str]:
    if result.table:
        yield from _table_lines(result.table)
    else:
        yield labelled("Error", result.error or result.status)


def _table_lines(table: Table) -> Iterator[str]:
    rows = (["NULL" if cell is None else cell for cell in row] for row in table.rows[:_ROWS])
    yield from columns(table.columns, rows, "  │ ")
    if len(table.rows) > _ROWS or not table.rows:
        yield dim(f"  │ {plural(len(table.rows), 'row')} in all")
